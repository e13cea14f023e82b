//! Coding single decisions, in either direction.

use std::hint::select_unpredictable;

use super::logistic::HALF;
use crate::coder::{Decoder, Encoder};
use crate::vector::{Lanes, Vector};

/// The most bytes coded between two looks at the window and the mixer's rate.
pub const STEP: usize = 256;

/// The byte that ends a message. UTF-8 never uses it.
pub const END: u8 = 0xff;

/// A byte is at most twelve decisions of 15 bits, and 40 bits about the match.
pub const MOST_BYTES_PER_BYTE: usize = 28;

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

/// Codes a nibble's four decisions, highest bit first, and returns it. `estimate` holds the centred
/// probabilities: lane 1 for the first decision, and lanes 2i and 2i + 1 after lane i.
#[inline(always)]
pub fn code_nibble<C: BitCoder, V: Vector>(coder: &mut C, estimate: V, given: u8) -> usize {
    let mut probabilities = Lanes::splat(0);
    estimate.add(V::splat(HALF)).store(&mut probabilities);
    let (mut lane, mut p_one) = (1, probabilities.0[1]);
    for shift in [3, 2, 1, 0] {
        // Fetching both successors before the bit is known shortens the decoder's wait.
        let (zero, one) = (probabilities.0[2 * lane % 16], probabilities.0[(2 * lane + 1) % 16]);
        let bit = coder.code(given >> shift & 1 == 1, u32::from(p_one as u16) << 17);
        lane = 2 * lane + usize::from(bit);
        if C::KNOWS_BYTES {
            lane = usize::from(16 + given) >> shift;
            p_one = probabilities.0[lane % 16];
        } else {
            p_one = select_unpredictable(bit, one, zero);
        }
    }
    lane % 16
}

/// A decision that learns its own probability of a one, as a moving average in units of 2⁻³².
/// That stays 2¹⁷ or more away from either end.
#[derive(Clone, Copy)]
pub struct AdaptiveBit(u32);

impl AdaptiveBit {
    pub const LIKELY: Self = Self(0xe000_0000);
    pub const EVEN: Self = Self(0x8000_0000);

    pub fn to_bytes(self) -> [u8; 4] {
        self.0.to_le_bytes()
    }

    /// Undoes [`to_bytes`](Self::to_bytes), unless no bit could have got there.
    pub fn from_bytes(bytes: [u8; 4]) -> Option<Self> {
        Some(u32::from_le_bytes(bytes)).filter(|p| (1 << 16..0xffff_0000).contains(p)).map(Self)
    }

    pub fn code(&mut self, coder: &mut impl BitCoder, bit: bool) -> bool {
        let bit = coder.code(bit, self.0);
        self.0 = self.0 - (self.0 >> 5) + if bit { 0x07ff_f000 } else { 0x1000 };
        bit
    }
}
