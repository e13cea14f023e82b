//! Bit strings in words, lowest bit first.

/// A word with its lowest `len` bits set.
#[inline(always)]
pub fn low_bits(len: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - len)
}

/// The words that hold `bits` bits; at least one.
pub fn words_for(bits: u32) -> usize {
    bits.div_ceil(64).max(1) as usize
}

/// The `len` bits from position `at` up, for `len` up to 64.
#[inline(always)]
pub fn read(words: &[u64], at: u32, len: u32) -> u64 {
    let (index, offset) = (at as usize / 64, at % 64);
    let mut value = words.get(index).map_or(0, |word| word >> offset);
    if offset + len > 64 {
        value |= words[index + 1] << (64 - offset);
    }
    value & low_bits(len)
}

/// Overwrites the `len` bits from position `at` up with `value`, which must fit them.
#[inline(always)]
pub fn write(words: &mut [u64], at: u32, len: u32, value: u64) {
    let (index, offset) = (at as usize / 64, at % 64);
    if let Some(word) = words.get_mut(index) {
        *word = *word & !(low_bits(len) << offset) | value << offset;
    }
    if offset + len > 64 {
        words[index + 1] = words[index + 1] & !low_bits(offset + len - 64) | value >> (64 - offset);
    }
}
