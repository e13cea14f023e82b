//! Positive numbers of practically unlimited range, such as the odds β of a node.

use std::hint::cold_path;
use std::ops::{Div, Mul};

use super::saving::{StateReader, StateWriter, damaged};
use crate::Result;

const BAND_BITS: u32 = 7;
const BAND: f64 = (1 << BAND_BITS) as f64;
/// 2⁻³¹⁹, where the lowest band that `value` is kept in starts.
const LOWEST: f64 = f64::from_bits((1023 - 319) << 52);

/// The number `value · 2^(128 · scale)`.
///
/// `scale` is zero unless `value` is beyond 2^±190. A weight that far from one is lost in the
/// rounding of any mixture, so mixtures read [`value`](Self::value) alone, without a branch.
#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(C, packed(4))]
pub struct Odds {
    // In this order `value` is aligned within a node, where it follows twelve bytes.
    scale: i32,
    value: f64,
}

/// Which run of 128 exponents holds `value`. Run zero is centred on one.
#[inline(always)]
fn band(value: f64) -> i64 {
    ((value.to_bits() + (64 << 52)) >> (52 + BAND_BITS)) as i64 - 8
}

impl Odds {
    /// Even odds.
    pub const ONE: Self = Self { value: 1.0, scale: 0 };

    /// `value` must be positive and normal.
    pub fn new(value: f64) -> Self {
        Self::scaled(value, 0)
    }

    #[inline(always)]
    fn scaled(value: f64, scale: i64) -> Self {
        let whole = band(value) + scale;
        let kept = whole.clamp(-2, 2);
        let bits = value.to_bits().wrapping_add_signed((kept - band(value)) << (52 + BAND_BITS));
        let scale = (whole - kept).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        Self { value: f64::from_bits(bits), scale }
    }

    /// Two to the power of `log2`.
    pub fn from_log2(log2: f64) -> Self {
        let scale = libm::round(log2 / BAND);
        Self::scaled(libm::exp2(log2 - scale * BAND), (scale as i32).into())
    }

    /// The binary logarithm.
    pub fn log2(self) -> f64 {
        libm::log2(self.value) + f64::from(self.scale) * BAND
    }

    /// The same by the platform's logarithm, which is quicker but may differ in the last bit.
    #[inline]
    pub fn quick_log2(self) -> f64 {
        self.value.log2() + f64::from(self.scale) * BAND
    }

    /// The number itself within 2^±190, and some number as far out beyond that.
    #[inline(always)]
    pub fn value(self) -> f64 {
        self.value
    }

    /// Whether the number is below 2⁻³¹⁹.
    #[inline(always)]
    pub fn is_tiny(self) -> bool {
        self.scale < 0
    }

    /// Multiplies by a factor within 2^±600.
    #[inline(always)]
    pub fn multiply(&mut self, factor: f64) {
        // A tiny number's band is known, which shortens the loops that have tested for one.
        let (old, new) = (self.value, self.value * factor);
        self.value = new;
        let has_left = if self.is_tiny() {
            new.to_bits().wrapping_sub(LOWEST.to_bits()) >= 1 << (52 + BAND_BITS)
        } else {
            band(new) != band(old)
        };
        if has_left {
            // Inline, since a call would make the loops around this spill their registers.
            cold_path();
            *self = Self::scaled(new, self.scale.into());
        }
    }

    /// One more than this number.
    pub fn plus_one(self) -> Self {
        Self::scaled(self.value + 1.0, self.scale.max(0).into())
    }

    /// A key that sorts as the numbers do.
    pub fn rank(self) -> (i32, u64) {
        (self.scale, self.value.to_bits())
    }

    /// Writes the number exactly.
    pub fn save(self, out: &mut StateWriter) {
        out.float(self.value);
        out.integer(((self.scale << 1) ^ (self.scale >> 31)) as u32);
    }

    /// Reads what [`save`](Self::save) wrote.
    pub fn load(input: &mut StateReader<'_>) -> Result<Self> {
        let value = input.float(f64::MIN_POSITIVE..=f64::MAX)?;
        let zigzag = input.integer(u32::MAX.into())? as u32;
        let odds = Self { value, scale: (zigzag >> 1) as i32 ^ -((zigzag & 1) as i32) };
        if odds == Self::scaled(value, odds.scale.into()) { Ok(odds) } else { Err(damaged()) }
    }
}

impl Mul for Odds {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::scaled(self.value * other.value, i64::from(self.scale) + i64::from(other.scale))
    }
}

impl Div for Odds {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        Self::scaled(self.value / other.value, i64::from(self.scale) - i64::from(other.scale))
    }
}

/// log₂(2^a + 2^b).
pub fn log2_sum(a: f64, b: f64) -> f64 {
    a.max(b) + libm::log1p(libm::exp2(-(a - b).abs())) * std::f64::consts::LOG2_E
}

/// log₂ of the sum of two to the power of each term, for results that no coded data depends on.
#[inline]
pub fn log2_total(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = terms.clone().fold(f64::NEG_INFINITY, f64::max);
    let shown = terms.map(|term| term - largest).filter(|&gap| gap > -60.0);
    largest + shown.map(f64::exp2).sum::<f64>().log2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comes_back_from_far_beyond_the_range_of_a_float() {
        for factor in [0.125, 8.0] {
            let mut odds = Odds::new(3.0);
            (0..1_000_000).for_each(|_| odds.multiply(factor));
            assert!((odds.log2() - 3f64.log2() - 1e6 * factor.log2()).abs() < 1e-6);
            assert!(odds.value().log2().abs() > 190.0);
            assert!(((Odds::from_log2(odds.log2()) / odds).value() - 1.0).abs() < 1e-6);
            (0..1_000_000).for_each(|_| odds.multiply(1.0 / factor));
            assert_eq!(odds, Odds::new(3.0));
        }
    }
}
