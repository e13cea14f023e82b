//! Contexts that a caller keeps in words of its own, as `ContextBits::long` takes them.

/// Makes `symbol` the nearest of a context.
#[inline]
pub fn push_symbol(words: &mut [u64], width: u32, symbol: u32) {
    let mut carry = u64::from(symbol);
    for word in words {
        (*word, carry) = (*word << width | carry, *word >> (64 - width));
    }
}

/// Replaces `words` with the context of these symbols, the nearest first.
pub fn pack_symbols(words: &mut Vec<u64>, width: u32, symbols: impl Iterator<Item = u32>) {
    words.clear();
    for (at, symbol) in (0..).step_by(width as usize).zip(symbols) {
        words.resize((at + width as usize).div_ceil(64), 0);
        let placed = u128::from(symbol) << (at % 64);
        for (word, part) in words[at / 64..].iter_mut().zip([placed, placed >> 64]) {
            *word |= part as u64;
        }
    }
}
