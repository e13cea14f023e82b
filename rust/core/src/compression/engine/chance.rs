//! A lone decision that learns its own probability.

use super::BitCoder;

/// The chance of a one, in units of 2⁻³². It stays 2¹⁷ or more away from either end.
#[derive(Clone, Copy)]
pub struct Chance(u32);

impl Chance {
    pub const LIKELY: Self = Self(0xe000_0000);

    pub fn code(&mut self, coder: &mut impl BitCoder, bit: bool) -> bool {
        let bit = coder.code(bit, self.0);
        self.0 = self.0 - (self.0 >> 5) + if bit { 0x07ff_f000 } else { 0x1000 };
        bit
    }
}
