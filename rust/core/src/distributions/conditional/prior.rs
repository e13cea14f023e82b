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

    /// What `more` occurrences of a symbol add to log₂ Pe.
    #[inline]
    pub fn gain(&self, count: f64, total: f64, more: f64) -> PerAlpha {
        if more == 1.0 {
            return self.predict(count, total).map(f64::log2);
        }
        let mut gain = self.symbol_term(count, more);
        accumulate(&mut gain, -1.0, self.total_term(total, more));
        gain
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
