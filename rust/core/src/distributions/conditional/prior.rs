//! What estimates at a node of the lattice: a mixture of Dirichlet estimators.

use crate::tree::log2_rising;

/// How many pseudo-counts a node mixes.
pub const ALPHAS: usize = 4;

/// One value for each pseudo-count.
pub type PerAlpha = [f64; ALPHAS];

/// The pseudo-counts for one alphabet, from nearly uniform outputs to nearly certain ones.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct AlphaMixture {
    pub alphabet: f64,
    pub alphas: PerAlpha,
}

impl AlphaMixture {
    pub fn new(alphabet: u64) -> Self {
        let alphabet = alphabet as f64;
        Self { alphabet, alphas: [2.0, 0.5, 0.5 / alphabet, 1.0 / (32.0 * alphabet)] }
    }

    /// The term of log₂ Pe for `more` occurrences of a symbol that had `count`.
    #[inline]
    pub fn symbol_term(&self, count: f64, more: f64) -> PerAlpha {
        self.alphas.map(|alpha| log2_rising(count + alpha, more))
    }

    /// What log₂ Pe loses when a total of `total` grows by `more`.
    #[inline]
    pub fn total_term(&self, total: f64, more: f64) -> PerAlpha {
        self.alphas.map(|alpha| log2_rising(total + alpha * self.alphabet, more))
    }

    /// Each estimator's probability of a symbol.
    #[inline(always)]
    pub fn predict(&self, count: f64, total: f64) -> PerAlpha {
        self.alphas.map(|alpha| (count + alpha) / (total + alpha * self.alphabet))
    }
}

/// Adds `sign` times `terms` to `sum`.
#[inline(always)]
pub fn accumulate(sum: &mut PerAlpha, sign: f64, terms: PerAlpha) {
    sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += sign * term);
}

/// log₂ of the sum of two to the power of each term.
#[inline]
pub fn log2_total(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = terms.clone().fold(f64::NEG_INFINITY, f64::max);
    let shown = terms.map(|term| term - largest).filter(|&gap| gap > -60.0);
    largest + shown.map(f64::exp2).sum::<f64>().log2()
}
