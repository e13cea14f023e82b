//! The indices of short words that a call has met, which are quicker to find than in a dict.

use pyo3::prelude::*;
use pyo3::types::PyString;

/// The most slots, which together stay in the CPU's cache.
const MOST_SLOTS: usize = 1 << 15;
/// The bytes of a slot's key: a word, padding, and the word's length.
const KEY_BYTES: usize = 12;

/// Each slot has a key below an index. A new word takes the slot that it lands on.
pub struct RecentWords {
    slots: Vec<u128>,
}

impl RecentWords {
    /// Room for about so many different words.
    pub fn new(words: usize) -> Self {
        Self { slots: vec![0; words.min(MOST_SLOTS).next_power_of_two()] }
    }

    /// What `look_up` gives for a value, which is remembered if that is a short `str`.
    #[inline]
    pub fn index_of(
        &mut self,
        value: &Bound<'_, PyAny>,
        look_up: impl FnOnce() -> Option<u32>,
    ) -> Option<u32> {
        let text = value.cast_exact::<PyString>().ok().and_then(|word| word.to_str().ok());
        let Some(key) = text.and_then(|text| key_of(text.as_bytes())) else { return look_up() };
        let hash = (key as u64 ^ (key >> 59) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let at = (hash >> 49) as usize & (self.slots.len() - 1);
        let slot = &mut self.slots[at];
        if (*slot ^ key) << (128 - 8 * KEY_BYTES) != 0 {
            *slot = key | u128::from(look_up()?) << (8 * KEY_BYTES);
        }
        Some((*slot >> (8 * KEY_BYTES)) as u32)
    }
}

#[inline(always)]
fn key_of(word: &[u8]) -> Option<u128> {
    let last = word.len().checked_sub(1).filter(|_| word.len() < KEY_BYTES)?;
    // Repeating the last byte spares a branch on the length.
    let bytes = (0..KEY_BYTES - 1).map(|at| u128::from(word[at.min(last)]) << (8 * at));
    Some(bytes.fold((word.len() as u128) << (8 * KEY_BYTES - 8), |key, byte| key | byte))
}
