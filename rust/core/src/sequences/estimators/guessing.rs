//! Guessing the symbols to come, so that a decoder can find their paths side by side.
//!
//! A guess is whatever followed the latest bits last time. It changes only the speed.

use crate::Result;
use crate::support::memory::try_filled;

const SLOT_BITS: u32 = 18;
/// The bits that a guess goes by, and those that it holds.
const KNOWN_BITS: u32 = 24;
const GUESSED_BITS: u32 = 16;
/// Guessing pays while it finds this many paths at a time, and otherwise rests for so many symbols.
const FEWEST_FOUND: f32 = 2.5;
const REST: u32 = 512;

#[derive(Debug)]
pub struct Guesses {
    table: Vec<u16>,
    latest: u64,
    width: u32,
    /// The recent mean of the paths that one guess found.
    found: f32,
    resting: u32,
}

fn slot(latest: u64) -> usize {
    (((latest as u32) << (32 - KNOWN_BITS) >> (32 - KNOWN_BITS)).wrapping_mul(0x9e37_79b1)
        >> (32 - SLOT_BITS)) as usize
}

impl Guesses {
    /// Guesses of symbols of one or two bits.
    pub fn new(width: u32) -> Result<Self> {
        let table = try_filled(0, 1 << SLOT_BITS)?;
        Ok(Self { table, latest: 0, width, found: 2.0 * FEWEST_FOUND, resting: 0 })
    }

    #[inline(always)]
    pub fn learn(&mut self, symbol: u32) {
        self.latest = self.latest << self.width | u64::from(symbol);
        self.table[slot(self.latest >> GUESSED_BITS)] = self.latest as u16;
    }

    /// The next symbols, unless guessing has not been paying. The last guess `found` so many paths.
    #[inline(always)]
    pub fn next(&mut self, found: usize) -> Option<impl Iterator<Item = u32> + use<>> {
        if self.resting > 0 {
            self.resting -= 1;
            return None;
        }
        self.found += (found as f32 - self.found) / 32.0;
        if self.found < FEWEST_FOUND {
            (self.found, self.resting) = (1.25 * FEWEST_FOUND, REST);
        }
        let (bits, width) = (u32::from(self.table[slot(self.latest)]), self.width);
        let symbol = move |at: u32| bits >> (GUESSED_BITS - width * at) & ((1 << width) - 1);
        Some((1..=GUESSED_BITS / width).map(symbol))
    }
}
