//! Codes one byte through the trees.

use super::spelling::{ByteSpelling, ESCAPED, spelled};
use crate::compression::engine::bits::BitCoder;
use crate::compression::engine::mixing::DIVERGED;
use crate::compression::engine::nibble::{NibbleHint, NibblePrediction};
use crate::compression::engine::profiles::{CompiledProfile, MAX_ROWS, ProfileTables, each_row};
use crate::compression::engine::tree::{CompactStore, FrozenStore, LineKey, NO_NIBBLE};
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

/// Where the coding of a byte has got to.
pub struct ByteProgress {
    given: ByteSpelling,
    expected: ByteSpelling,
    above: ByteSpelling,
    prefix: usize,
    guesses: ByteGuesses,
}

impl ByteProgress {
    #[inline(always)]
    pub fn new(given: u8, guesses: ByteGuesses) -> Self {
        Self {
            given: ByteSpelling::of(given, guesses.is_binary),
            expected: ByteSpelling::of(guesses.expected, guesses.is_binary),
            above: ByteSpelling::of(guesses.above, guesses.is_binary),
            prefix: if guesses.is_binary { ESCAPED } else { 0 },
            guesses,
        }
    }

    /// Codes the byte through the trees, a nibble at a time, and has them learn it.
    #[inline(always)]
    pub fn learn<V: Vector, S: CompiledProfile>(
        mut self,
        coder: &mut impl BitCoder,
        first_keys: &[LineKey; MAX_ROWS],
        store: &mut CompactStore,
        weights: &mut [Lanes],
        rate: V,
        tables: &ProfileTables,
    ) -> u8 {
        loop {
            let keys = self.keys::<S>(first_keys);
            let prediction =
                NibblePrediction::<V, _>::predict::<S>(store, &keys, weights, self.hint(), tables);
            let nibble = prediction.code(coder, self.given.next() as u8 % 16);
            prediction.learn::<S>(nibble, store, &keys, weights, rate, tables);
            if let Some(byte) = self.advance(nibble) {
                return byte;
            }
        }
    }

    /// Codes it with a dictionary's trees alone, and learns nothing.
    #[inline(always)]
    pub fn look_up<V: Vector, S: CompiledProfile>(
        mut self,
        coder: &mut impl BitCoder,
        first_keys: &[LineKey; MAX_ROWS],
        store: &FrozenStore,
        weights: &[Lanes],
        tables: &ProfileTables,
    ) -> u8 {
        loop {
            let keys = self.keys::<S>(first_keys);
            let prediction =
                NibblePrediction::<V, _>::predict::<S>(store, &keys, weights, self.hint(), tables);
            if let Some(byte) = self.advance(prediction.code(coder, self.given.next() as u8 % 16)) {
                return byte;
            }
        }
    }

    #[inline(always)]
    fn keys<S: CompiledProfile>(&self, first: &[LineKey; MAX_ROWS]) -> [LineKey; MAX_ROWS] {
        let mut keys = *first;
        // Even steps, as a line's weights take the slot beside it.
        each_row!(row in S, {
            keys[row] = first[row].moved(2 * self.prefix);
        });
        keys
    }

    #[inline(always)]
    fn hint(&self) -> NibbleHint {
        let expected = self.expected.next();
        NibbleHint {
            prefix: self.prefix,
            recent: 0,
            expected,
            match_state: if expected == NO_NIBBLE { DIVERGED } else { self.guesses.match_state },
            above: self.above.next(),
            field_state: self.guesses.field_state,
        }
    }

    /// Moves past a nibble, and returns the byte if that was its last.
    #[inline(always)]
    fn advance(&mut self, nibble: usize) -> Option<u8> {
        self.prefix = match spelled(self.prefix, nibble) {
            Ok(byte) => return Some(byte),
            Err(prefix) => prefix,
        };
        self.given = self.given.rest();
        (self.expected, self.above) = (self.expected.after(nibble), self.above.after(nibble));
        None
    }
}
