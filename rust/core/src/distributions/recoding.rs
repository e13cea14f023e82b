//! Pseudo-counts, worked out from small quantities so that nothing cancels.
//!
//! With ρ a state's probability, and ρ′ its recoding probability, after one more occurrence:
//!
//! ```text
//! pseudo-count = ρ · (1 − ρ′) / (ρ′ − ρ)
//! ```
//!
//! Bellemare, Srinivasan, Ostrovski, Schaul, Saxton and Munos, "Unifying count-based exploration
//! and intrinsic motivation", 2016.

use std::f64::consts::LN_2;

use crate::support::odds::log2_sum;

/// What one more occurrence does to a state whose probability goes from ρ to ρ′.
///
/// After 10⁸ states ρ′ and ρ agree to eight digits or more, and both may underflow or round to
/// one. These two terms stay accurate regardless. The default is a certain event.
#[derive(Debug, Clone, Copy, Default)]
pub struct Recoding {
    /// ρ′/ρ − 1.
    pub gain: f64,
    /// 1 − ρ′.
    pub miss: f64,
}

impl Recoding {
    /// Multiplies both probabilities by those of another factor.
    #[inline(always)]
    pub fn include(&mut self, factor: Self) {
        self.gain = self.gain * (1.0 + factor.gain) + factor.gain;
        self.miss += factor.miss * (1.0 - self.miss);
    }

    /// A Bayesian mixture of parts, each with log₂ of its weight and of the state's probability.
    pub(crate) fn mix(parts: &[(f64, (f64, Self))]) -> (f64, Self) {
        let terms = parts.iter().map(|(weight, (log2, _))| log2 + weight);
        let whole = terms.reduce(log2_sum).unwrap_or(0.0);
        // With r a part's probability over the mixture's, the mixture's gain is the mean of r²·gain,
        // plus the variance of r.
        let mut mixed = Self::default();
        for &(weight, (log2, recoding)) in parts {
            let ratio = log2 - whole;
            let spread = libm::expm1(-ratio.abs() * LN_2);
            mixed.gain += libm::exp2(weight + 2.0 * ratio) * recoding.gain.min(f64::MAX)
                + libm::exp2(weight + 2.0 * ratio.max(0.0)) * spread * spread;
            mixed.miss += libm::exp2(weight + ratio) * recoding.miss;
        }
        (whole, mixed)
    }

    /// ρ(1−ρ′)/(ρ′−ρ). A state that an occurrence makes no more probable is infinitely familiar.
    pub fn pseudo_count(self) -> f64 {
        if self.gain > 0.0 { self.miss / self.gain } else { f64::INFINITY }
    }
}
