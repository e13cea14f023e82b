//! Covers a run of trusted bytes with one decision.

use super::cursor::{DIGIT, KINDS};
use crate::compression::engine::bits::BitCoder;
use crate::compression::engine::matching::learn_hit;

pub const LONGEST_SPAN: usize = 128;

/// For eight bytes at once, top bits that mark those whose trust is below `least`, and then the first
/// that is `boundary`.
#[inline(always)]
fn span_ends(bytes: u64, trusts: u64, least: u8, boundary: u8) -> (u64, u64) {
    const ONES: u64 = u64::MAX / 255;
    const TOPS: u64 = ONES << 7;
    let differences = bytes ^ (ONES * u64::from(boundary));
    (
        !((trusts | TOPS) - ONES * u64::from(least)) & TOPS,
        differences.wrapping_sub(ONES) & !differences & TOPS,
    )
}

/// How many of the match's next bytes, up to `most`, have the `least` trust for a span. One that is
/// the `boundary` is the last.
#[inline(always)]
pub fn steady(source: &[u8], trusts: &[u8], most: usize, least: u8, boundary: u8) -> usize {
    let mut length = 0;
    while length < most {
        let word = |bytes: &[u8]| match bytes[length..].first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => bytes[length..].iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let (doubted, boundaries) = span_ends(word(source), word(trusts), least, boundary);
        if doubted | boundaries != 0 {
            length +=
                (doubted.trailing_zeros() / 8).min(boundaries.trailing_zeros() / 8 + 1) as usize;
            break;
        }
        length += 8;
    }
    length.min(most)
}

/// Codes how many bytes of `span` are right: all of them, or else where the first wrong one is.
#[inline(always)]
pub fn code_span<C: BitCoder>(
    coder: &mut C,
    span: &[u8],
    given: &[u8],
    p_whole: &mut u32,
) -> usize {
    let p = (*p_whole).max(1);
    let is_whole = coder.code(C::KNOWS_BYTES && given.starts_with(span), p);
    *p_whole = learn_hit(p, is_whole);
    if is_whole {
        return span.len();
    }
    // Values change at digits and where tokens begin, and seldom inside a word.
    let risk = |place: usize| match KINDS[usize::from(span[place])] {
        _ if place == 0 => 12,
        DIGIT => 8,
        0 => 2,
        _ if KINDS[usize::from(span[place - 1])] == 0 => 6,
        _ => 1,
    };
    let mut left: u32 = (0..span.len()).map(risk).sum();
    for place in 0..span.len() - 1 {
        if coder.code(given[place] != span[place], u32::MAX / left * risk(place)) {
            return place;
        }
        left -= risk(place);
    }
    span.len() - 1
}
