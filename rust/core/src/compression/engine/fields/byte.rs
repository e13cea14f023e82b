//! Codes one byte through the trees.

use super::spelling::{ByteSpelling, ESCAPED, spelled};
use crate::compression::engine::bits::BitCoder;
use crate::compression::engine::mixing::DIVERGED;
use crate::compression::engine::nibble::{NibbleHint, NibblePrediction};
use crate::compression::engine::profiles::{CompiledProfile, MAX_ROWS, ProfileTables, each_row};
use crate::compression::engine::tree::{CompactStore, LineKey, NO_NIBBLE};
use crate::vector::{Lanes, Vector};

/// What is known about a byte beside its contexts.
#[derive(Clone, Copy)]
pub struct ByteGuesses {
    pub expected: u8,
    pub above: u8,
    pub match_state: usize,
    pub field_state: usize,
    pub is_binary: bool,
}

/// Codes a byte through the trees, a nibble at a time.
#[inline(always)]
#[expect(clippy::too_many_arguments)]
pub fn code_byte<V: Vector, S: CompiledProfile, C: BitCoder>(
    coder: &mut C,
    given: u8,
    guesses: ByteGuesses,
    first_keys: &[LineKey; MAX_ROWS],
    store: &mut CompactStore,
    weights: &mut [Lanes],
    rate: V,
    tables: &ProfileTables,
) -> u8 {
    let [mut given, mut expected, mut above] = [given, guesses.expected, guesses.above]
        .map(|byte| ByteSpelling::of(byte, guesses.is_binary));
    let (mut keys, mut prefix) = (*first_keys, if guesses.is_binary { ESCAPED } else { 0 });
    loop {
        // Even steps, as a line's weights take the slot beside it.
        each_row!(row in S, {
            keys[row] = first_keys[row].moved(2 * prefix);
        });
        let hint = NibbleHint {
            prefix,
            expected: expected.next(),
            match_state: if expected.next() == NO_NIBBLE { DIVERGED } else { guesses.match_state },
            above: above.next(),
            field_state: guesses.field_state,
        };
        let prediction =
            NibblePrediction::<V, _>::predict::<S>(store, &keys, weights, hint, tables);
        let nibble = prediction.code(coder, given.next() as u8 % 16);
        prediction.learn::<S>(nibble, store, &keys, weights, rate, tables);
        prefix = match spelled(prefix, nibble) {
            Ok(byte) => return byte,
            Err(prefix) => prefix,
        };
        (given, expected, above) =
            (given.after(nibble), expected.after(nibble), above.after(nibble));
    }
}
