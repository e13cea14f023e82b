#![allow(dead_code)]
//! Tells data that has fields from the rest. It guides the encoder and is not in the format.

use super::spelling::ByteSpelling;

/// Whether a profile that knows fields will make data like `sample` smaller than a plain one does.
pub fn has_fields(sample: &[u8]) -> bool {
    let count = |test: fn(u8) -> bool| sample.iter().filter(|&&byte| test(byte)).count();
    let (text, digits) = (count(ByteSpelling::is_text), count(|byte| byte.is_ascii_digit()));
    10 * text > 9 * sample.len() && 10 * digits > sample.len()
}
