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

use crate::support::odds::log2_total;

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

    /// A Bayesian mixture with these log₂ `weights`. `part` gives log₂ of the state's probability
    /// under one, and its recoding. It is not asked about those that are lost beside the `best`.
    pub(crate) fn of_mixture(
        weights: &[f64],
        best: usize,
        mut part: impl FnMut(usize) -> (f64, Self),
    ) -> (f64, Self) {
        let first @ (log2, Self { gain, miss }) = part(best);
        // A part adds at most its weight to the probability that the state comes twice, which is
        // ρ²·(1 + gain), and to the probability that it comes and then does not.
        let floor = weights[best] + log2 + (log2 + gain.log2()).min(miss.log2()) - 56.0;
        let others = (0..weights.len()).filter(|&at| at != best && weights[at] > floor);
        if others.clone().next().is_none() {
            return (weights[best] + log2, first.1);
        }
        let others = others.map(|at| (weights[at], part(at)));
        Self::mix(&Vec::from_iter([(weights[best], first)].into_iter().chain(others)))
    }

    /// The same, of parts that each come with their weight.
    fn mix(parts: &[(f64, (f64, Self))]) -> (f64, Self) {
        let terms = parts.iter().map(|(weight, (log2, _))| log2 + weight);
        let whole = log2_total(terms);
        // With r a part's probability over the mixture's, the mixture's gain is the mean of r²·gain,
        // plus the variance of r.
        let mut mixed = Self::default();
        for &(weight, (log2, recoding)) in parts {
            let ratio = log2 - whole;
            let spread = f64::exp_m1(-ratio.abs() * LN_2);
            mixed.gain += f64::exp2(weight + 2.0 * ratio) * recoding.gain.min(f64::MAX)
                + f64::exp2(weight + 2.0 * ratio.max(0.0)) * spread * spread;
            mixed.miss += f64::exp2(weight + ratio) * recoding.miss;
        }
        (whole, mixed)
    }

    /// The pseudo-count, or `total` in a space of one state, which alone has no gain.
    pub(crate) fn pseudo_count_or(self, total: f64) -> f64 {
        if self.gain > 0.0 { self.pseudo_count() } else { total }
    }

    /// ρ(1−ρ′)/(ρ′−ρ). A state that an occurrence makes no more probable is infinitely familiar.
    pub fn pseudo_count(self) -> f64 {
        if self.gain > 0.0 { self.miss / self.gain } else { f64::INFINITY }
    }
}
