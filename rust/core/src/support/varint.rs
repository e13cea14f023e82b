//! Integers at seven bits to a byte, lowest first. The last byte alone is below 128.

use crate::{Error, Result};

/// The bytes of `value`.
pub fn bytes(value: u64) -> impl Iterator<Item = u8> {
    std::iter::successors(Some(value), |rest| Some(rest >> 7).filter(|&rest| rest > 0))
        .map(|rest| if rest < 0x80 { rest as u8 } else { rest as u8 | 0x80 })
}

/// Reads an integer of up to `longest` bytes off the front of `input`, unless that ends first.
#[inline]
pub(crate) fn take(
    input: &mut &[u8],
    longest: usize,
    too_long: impl FnOnce() -> Error,
) -> Result<Option<u64>> {
    let Some(last) = input.iter().take(longest).position(|&byte| byte < 0x80) else {
        return if input.len() < longest { Ok(None) } else { Err(too_long()) };
    };
    let digits = input.split_off(..=last).unwrap_or_default();
    Ok(Some(digits.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))))
}
