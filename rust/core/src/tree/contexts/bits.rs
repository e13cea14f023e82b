//! Contexts as bit strings, nearest bit first.

use crate::support::undo_vec::UndoVec;

/// The longest context, in bits.
pub const MAX_CONTEXT_BITS: u32 = u16::MAX as u32 - 1;

/// A string of bits. Bit 0 is the nearest, on which a tree splits first.
///
/// All contexts under one root have the same length. Bits past it are ignored.
#[derive(Debug, Clone, Copy)]
pub struct ContextBits<'a> {
    pub(in crate::tree) nearest: u64,
    pub(in crate::tree) len: u32,
    /// The bits past the nearest 64 are in these words or, without any, in the tree's keys, running
    /// backwards from bit `end`.
    pub(in crate::tree) words: Option<&'a [u64]>,
    pub(in crate::tree) end: u64,
}

/// The 64 bits of `keys` before bit position `end`, the last lowest. Zeros precede the first.
#[inline]
fn word_before(keys: &[u64], end: u64) -> u64 {
    let at = |index: usize| u128::from(keys.get(index).copied().unwrap_or(0));
    let index = (end / 64) as usize;
    ((at(index.wrapping_sub(1)) << 64 | at(index)) >> (64 - end % 64)) as u64
}

impl<'a> ContextBits<'a> {
    /// The low `len` bits of `bits`, for `len` up to 64.
    #[inline(always)]
    pub fn short(bits: u64, len: u32) -> Self {
        debug_assert!(len <= 64);
        Self { nearest: bits, len, words: Some(&[]), end: 0 }
    }

    /// The first `len` bits of `words`, lowest bit first, up to [`MAX_CONTEXT_BITS`].
    #[inline(always)]
    pub fn long(words: &'a [u64], len: u32) -> Self {
        debug_assert!(len <= MAX_CONTEXT_BITS);
        Self { nearest: words.first().copied().unwrap_or(0), len, words: Some(words), end: 0 }
    }

    /// A context that ends at bit `end` of a tree's keys, and whose nearest bits are `nearest`.
    #[inline(always)]
    pub fn stored(nearest: u64, end: u64, len: u32) -> Self {
        Self { nearest, len, words: None, end }
    }

    /// The nearest 64 bits. Any past the length mean nothing.
    #[inline(always)]
    pub fn nearest(&self) -> u64 {
        self.nearest
    }

    /// The length in bits.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.len
    }

    /// The context for which [`store`](Self::store) returned `key`.
    #[inline(always)]
    pub(in crate::tree) fn from_key(keys: &[u64], key: u64, len: u32) -> Self {
        Self::stored(if len <= 64 { key } else { word_before(keys, key) }, key, len)
    }

    /// Bits `64 · index` and up.
    #[inline(always)]
    pub(in crate::tree) fn word(&self, keys: &[u64], index: u32) -> u64 {
        match self.words {
            _ if index == 0 => self.nearest,
            Some(words) => words.get(index as usize).copied().unwrap_or(0),
            None => word_before(keys, self.end.saturating_sub(u64::from(index) * 64)),
        }
    }

    #[inline(always)]
    pub(in crate::tree) fn bit(&self, keys: &[u64], at: u32) -> usize {
        let word = if at < 64 { self.nearest } else { self.word(keys, at / 64) };
        (word >> (at % 64)) as usize & 1
    }

    /// How many of the nearest bits agree with the context stored as `key`: `len` or more if all
    /// do.
    #[inline(always)]
    pub(in crate::tree) fn agreement(&self, keys: &[u64], key: u64) -> u32 {
        if self.len <= 64 {
            return (self.nearest ^ key).trailing_zeros();
        }
        let other = Self::from_key(keys, key, self.len);
        for index in 0..self.len.div_ceil(64) {
            let difference = self.word(keys, index) ^ other.word(keys, index);
            if difference != 0 {
                return 64 * index + difference.trailing_zeros();
            }
        }
        self.len
    }

    /// How many words [`store`](Self::store) appends.
    pub(in crate::tree) fn words_to_store(&self) -> u32 {
        if self.len > 64 && self.words.is_some() { self.len.div_ceil(64) } else { 0 }
    }

    /// The key by which a leaf remembers this context: its bits, or where in `keys` they end.
    pub(in crate::tree) fn store(&self, keys: &mut UndoVec<u64>) -> u64 {
        match self.words {
            _ if self.len <= 64 => self.nearest & u64::MAX.unbounded_shr(64 - self.len),
            None => self.end,
            Some(_) => {
                for index in (0..self.words_to_store()).rev() {
                    keys.push(self.word(&[], index));
                }
                64 * keys.len() as u64
            }
        }
    }
}
