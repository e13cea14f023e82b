//! The node rule of context tree weighting.
//!
//! A node keeps β, the posterior odds that the context ends with it. For one level:
//!
//! ```text
//! β = (1 − split) · Pe / (split · Πₐ Pw(child a))      over the block so far
//! Pw(x) = (β · Pe(x) + child Pw(x)) / (β + 1)          for the next symbol x
//! β ← β · Pe(x) / child Pw(x)                          once x is observed
//! ```
//!
//! A run of `k` levels is the same with `splitᵏ` for `split`.
//!
//! Willems, Shtarkov and Tjalkens, "The context-tree weighting method: basic properties", 1995.

use std::sync::Arc;

use wide::f64x2;

use super::rule::{Likelihoods, Rule, Shares, check_split};
use crate::Result;
use crate::support::odds::Odds;
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo_vec::UndoVec;

/// Context tree weighting. A node's weight is the posterior odds of stopping within its levels.
#[derive(Debug, Clone)]
pub struct Weighting {
    /// The prior odds of stopping within 1, 2, … levels: `split^-levels - 1`.
    priors: Arc<[Odds]>,
}

impl Weighting {
    /// The rule for trees of up to `depth` context symbols.
    pub fn new(split: f64, depth: u32) -> Result<Self> {
        check_split(split)?;
        let one = Odds::new((1.0 - split) / split);
        let next = |&beta: &Odds| Some(one * (beta / Odds::new(1.0 - split)).plus_one());
        Ok(Self {
            priors: std::iter::successors(Some(one), next).take(depth as usize + 1).collect(),
        })
    }

    /// The prior odds of stopping within `levels` levels, one or more.
    #[inline]
    pub fn prior(&self, levels: u16) -> Odds {
        self.priors[usize::from(levels) - 1]
    }
}

impl Rule for Weighting {
    type Weight = Odds;

    fn fresh(&self) -> Odds {
        Odds::ONE
    }

    #[inline(always)]
    fn shares(&self, beta: Odds, _: u16, _: &[f64]) -> Shares {
        Shares { stop: beta.value(), descend: 1.0, sum: beta.value() + 1.0 }
    }

    #[inline(always)]
    fn is_negligible(&self, beta: Odds) -> bool {
        beta.is_tiny()
    }

    #[inline(always)]
    fn learn(&self, beta: &mut Odds, _: u16, _: &mut [f64], seen: Likelihoods) {
        beta.multiply(seen.numerator / (seen.denominator * seen.child_pw));
    }

    #[inline(always)]
    fn can_pair(levels: u16) -> bool {
        levels > 0
    }

    #[inline(always)]
    fn learn_pair(&self, [a, b]: [&mut Odds; 2], seen: Likelihoods<f64x2>) {
        let factors = (seen.numerator / (seen.denominator * seen.child_pw)).to_array();
        a.multiply(factors[0]);
        b.multiply(factors[1]);
    }

    #[inline(always)]
    fn cut(&self, beta: Odds, upper: u16, lower: u16, _: &[f64]) -> [Odds; 2] {
        // The ratio of the run's own block probability to its children's.
        let evidence = beta / self.prior(upper + lower);
        let below = evidence * self.prior(lower);
        [self.prior(upper) * evidence * self.prior(lower).plus_one() / below.plus_one(), below]
    }

    #[inline]
    fn cut_leaf(&self, _: Odds, upper: u16) -> Odds {
        self.prior(upper)
    }

    fn save(&self, beta: Odds, levels: Option<u16>, _: &[f64], out: &mut StateWriter) {
        if levels.is_some() {
            beta.save(out);
        }
    }

    fn load(
        &self,
        beta: &mut Odds,
        levels: Option<u16>,
        _: &mut UndoVec<f64>,
        input: &mut StateReader<'_>,
    ) -> Result<()> {
        if levels.is_some() {
            *beta = Odds::load(input)?;
        }
        Ok(())
    }
}
