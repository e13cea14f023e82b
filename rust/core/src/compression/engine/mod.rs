//! The byte model behind compression: weighted context trees in a bounded arena, and a
//! longest-match predictor. It uses integers only, so every CPU computes the same probabilities.

mod arena;
mod budget;
mod chance;
mod contexts;
mod history;
mod kernel;
mod logistic;
mod matcher;
mod mixer;
mod model;
mod nibble;
mod node;
mod noise;
mod profile;
mod shape;
mod table;
mod trust;

pub use budget::MIN_MEMORY_LOG;
pub use chance::Chance;
pub use model::{Model, STEP};
pub use profile::{DEFAULT_LEVEL, Profile};

use crate::coder::{Decoder, Encoder};

/// A byte is at most eight decisions of 15 bits, and one of 21 about the match.
pub const MOST_BYTES_PER_BYTE: usize = 19;

/// Either direction of the arithmetic coder.
pub trait BitCoder {
    /// Whether this is the encoder.
    const KNOWS_BYTES: bool;

    /// An encoder codes `bit` and returns it. A decoder ignores it and returns what it reads.
    fn code(&mut self, bit: bool, p_one: u32) -> bool;
}

impl BitCoder for Encoder {
    const KNOWS_BYTES: bool = true;

    #[inline(always)]
    fn code(&mut self, bit: bool, p_one: u32) -> bool {
        self.encode(bit, p_one);
        bit
    }
}

impl BitCoder for Decoder<&[u8]> {
    const KNOWS_BYTES: bool = false;

    #[inline(always)]
    fn code(&mut self, _bit: bool, p_one: u32) -> bool {
        self.decode(p_one)
    }
}

/// A folded multiplication. A plain one is cheaper, but crowds some sets of contexts together.
#[inline(always)]
fn hash(value: u64, salt: usize) -> u64 {
    let salt = (salt as u32 + 1).wrapping_mul(0x6659_fd93) >> 1;
    let product = u128::from(value ^ u64::from(salt)) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}
