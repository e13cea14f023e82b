//! What estimates at a node: Pe, from the node's counts.

use std::f64::consts::LOG2_E;
use std::fmt::Debug;

use super::counts::{CountEntry, Counts};
use crate::{Error, Result};

/// Makes a node's estimate of the next symbol `x` from its counts `n`:
///
/// ```text
/// Pe(x) = (effective_count(n[x]) + pseudo_count(n)) / denominator(n)
/// ```
///
/// It must sum to one, be uniform for no counts, and stay above 2⁻¹³⁰, which is what lets
/// mixtures ignore the scale of their [`Odds`](crate::support::odds::Odds).
pub trait NodeEstimator: Copy + Debug + Send + Sync + 'static {
    /// Whether Pe of a block follows from its counts, so that the tree can learn in bulk.
    const BY_COUNTS: bool = false;

    /// What each symbol gets, whether it has occurred or not.
    fn pseudo_count(self, counts: &impl Counts) -> f64;
    /// The sum of all symbols' numerators.
    fn denominator(self, counts: &impl Counts) -> f64;

    /// What a count is worth. Zero must stay zero.
    #[inline(always)]
    fn effective_count(self, count: f64) -> f64 {
        count
    }

    /// log₂ Pe of a block with these counts. It is called only if [`BY_COUNTS`](Self::BY_COUNTS).
    fn log2_pe(self, _: &impl Counts, _: &[CountEntry], _: &mut [RisingMemo; 2]) -> f64 {
        unreachable!("this estimate depends on more than the counts")
    }
}

/// The estimate under a symmetric Dirichlet prior: Pe(x) = (n\[x\] + α) / (Σn + α · alphabet).
///
/// With α = ½ it is that of Krichevsky and Trofimov, "The performance of universal encoding", 1981.
#[derive(Debug, Clone, Copy)]
pub struct Dirichlet {
    alpha: f64,
    /// α times the size of the alphabet.
    alpha_total: f64,
}

impl Dirichlet {
    /// The KT estimator for two symbols.
    pub const BINARY_KT: Self = Self { alpha: 0.5, alpha_total: 1.0 };

    /// The estimator that adds `alpha` to the count of each of `alphabet` symbols.
    pub fn new(alpha: f64, alphabet: u32) -> Result<Self> {
        if !(1e-20..=1e20).contains(&alpha) {
            return Err(Error::Argument(format!("alpha must be from 1e-20 to 1e20, not {alpha}")));
        }
        Ok(Self { alpha, alpha_total: alpha * f64::from(alphabet) })
    }
}

impl NodeEstimator for Dirichlet {
    const BY_COUNTS: bool = true;

    #[inline(always)]
    fn pseudo_count(self, _: &impl Counts) -> f64 {
        self.alpha
    }

    #[inline(always)]
    fn denominator(self, counts: &impl Counts) -> f64 {
        counts.total() + self.alpha_total
    }

    fn log2_pe(
        self,
        counts: &impl Counts,
        entries: &[CountEntry],
        [of_count, of_total]: &mut [RisingMemo; 2],
    ) -> f64 {
        let mut term = |count| of_count.get(self.alpha, count);
        let mut sum = 0.0;
        if counts.entries() <= 2 {
            counts.for_each(entries, &mut |_, count| sum += term(count));
        } else {
            // The order of a sum shows in its rounding, and must not depend on the order of
            // arrival.
            let mut sorted = Vec::with_capacity(counts.entries());
            counts.for_each(entries, &mut |_, count| sorted.push(count));
            sorted.sort_unstable_by(f64::total_cmp);
            sum = sorted.into_iter().map(term).sum();
        }
        sum - of_total.get(self.alpha_total, counts.total())
    }
}

/// Results of [`log2_rising`] from one start, for small whole steps. By default it keeps none.
#[derive(Debug, Default)]
pub struct RisingMemo {
    known: Vec<f64>,
    limit: usize,
}

impl RisingMemo {
    pub fn up_to(limit: usize) -> Self {
        Self { known: Vec::new(), limit }
    }

    #[inline(always)]
    fn get(&mut self, from: f64, steps: f64) -> f64 {
        let at = steps as u32 as usize;
        if at >= self.limit || at as f64 != steps {
            return log2_rising(from, steps);
        }
        if at >= self.known.len() {
            self.known.resize(at + 1, f64::NAN);
        }
        if self.known[at].is_nan() {
            self.known[at] = log2_rising(from, steps);
        }
        self.known[at]
    }
}

/// log₂ of `from · (from + 1) · … · (from + steps - 1)`.
pub fn log2_rising(from: f64, steps: f64) -> f64 {
    if steps <= 8.0 && steps == f64::from(steps as u8) {
        return libm::log2((0..steps as u8).map(|step| from + f64::from(step)).product());
    }
    if from < 1e3 {
        return (libm::lgamma(from + steps) - libm::lgamma(from)) * LOG2_E;
    }
    // Stirling's series, arranged so that the two large terms do not cancel.
    let to = from + steps;
    let tail = |x: f64| (1.0 - 1.0 / (30.0 * x * x)) / (12.0 * x);
    let main = (from - 0.5) * libm::log1p(steps / from) + steps * (libm::log(to) - 1.0);
    (main + (tail(to) - tail(from))) * LOG2_E
}
