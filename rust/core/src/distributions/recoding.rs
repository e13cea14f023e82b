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

    /// ρ(1−ρ′)/(ρ′−ρ). A state that an occurrence makes no more probable is infinitely familiar.
    pub fn pseudo_count(self) -> f64 {
        if self.gain > 0.0 { self.miss / self.gain } else { f64::INFINITY }
    }
}
