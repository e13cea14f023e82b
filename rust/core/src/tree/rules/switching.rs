//! The node rule of context tree switching.
//!
//! Each level keeps a weight `w` on its own estimate, which leaks back towards a half:
//!
//! ```text
//! Pw(x) = w · Pe(x) + (1 − w) · child Pw(x)
//! w ← r + (1 − 2r) · w · Pe(x) / Pw(x)      where r = 1 / (t + 3), after t symbols
//! ```
//!
//! Veness, Ng, Hutter and Bowling, "Context tree switching", 2012.

use std::ops::Range;

use wide::f64x2;

use super::rule::{Likelihoods, Rule, Shares, check_split};
use crate::Result;
use crate::support::real::Real;
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo_vec::UndoVec;

/// Marks a run whose levels all have the weight of the deepest, as those of a leaf do.
const ALIKE: u32 = u32::MAX;

/// The weights of a run of levels. Switching keeps them away from zero and one, and makes them
/// differ along an inner run although its counts do not.
#[derive(Debug, Clone, Copy)]
#[repr(C, packed(4))]
pub struct LevelWeights {
    /// Where the other levels' weights start in `level_weights`, deepest first.
    others: u32,
    deepest: f64,
}

impl LevelWeights {
    #[inline(always)]
    fn at(self, level: u16, level_weights: &[f64]) -> f64 {
        if level == 0 || self.others == ALIKE {
            return self.deepest;
        }
        level_weights[self.others as usize + usize::from(level) - 1]
    }
}

/// Context tree switching (Veness et al., 2012).
#[derive(Debug, Clone)]
pub struct Switching {
    first: f64,
    rate: f64,
    kept: f64,
}

impl Switching {
    /// The rule whose new nodes give `split` of their weight to their children.
    pub fn new(split: f64) -> Result<Self> {
        check_split(split)?;
        let mut rule = Self { first: 1.0 - split, rate: 0.0, kept: 1.0 };
        rule.set_time(0);
        Ok(rule)
    }

    /// Updates one level's weight, and returns the probability that the level gave.
    #[inline(always)]
    fn switch<F: Real>(&self, weight: &mut F, pe: F, child_pw: F) -> F {
        let stopped = *weight * pe;
        let mixed = stopped + (F::from(1.0) - *weight) * child_pw;
        *weight = F::from(self.rate) + F::from(self.kept) * stopped / mixed;
        mixed
    }
}

impl Rule for Switching {
    type Weight = LevelWeights;
    const WEIGHT_PER_LEVEL: bool = true;
    const CLIMBS_IN_PAIRS: bool = true;

    fn fresh(&self) -> LevelWeights {
        LevelWeights { deepest: self.first, others: ALIKE }
    }

    #[inline(always)]
    fn shares(&self, run: LevelWeights, levels: u16, level_weights: &[f64]) -> Shares {
        let (mut stop, mut descend) = (run.deepest, 1.0 - run.deepest);
        for level in 1..levels {
            let weight = run.at(level, level_weights);
            stop = weight + (1.0 - weight) * stop;
            descend *= 1.0 - weight;
        }
        Shares { stop, descend, sum: 1.0 }
    }

    #[inline(always)]
    fn learn(
        &self,
        run: &mut LevelWeights,
        levels: u16,
        level_weights: &mut [f64],
        seen: Likelihoods,
    ) {
        // Both probabilities are scaled by the denominator, which leaves their ratio as it is.
        let mut deepest = run.deepest;
        let mut child_pw =
            self.switch(&mut deepest, seen.numerator, seen.child_pw * seen.denominator);
        run.deepest = deepest;
        for level in 1..usize::from(levels) {
            child_pw = self.switch(
                &mut level_weights[run.others as usize + level - 1],
                seen.numerator,
                child_pw,
            );
        }
    }

    #[inline(always)]
    fn can_pair(levels: u16) -> bool {
        levels == 1
    }

    #[inline(always)]
    fn shares_of_pair(&self, [a, b]: [LevelWeights; 2]) -> Shares<f64x2> {
        let stop = f64x2::from_array([a.deepest, b.deepest]);
        Shares { stop, descend: 1.0 - stop, sum: f64x2::ONE }
    }

    #[inline(always)]
    fn learn_pair(&self, [a, b]: [&mut LevelWeights; 2], seen: Likelihoods<f64x2>) {
        let mut weights = f64x2::from_array([a.deepest, b.deepest]);
        self.switch(&mut weights, seen.numerator, seen.child_pw * seen.denominator);
        [a.deepest, b.deepest] = weights.to_array();
    }

    #[inline(always)]
    fn level_range(run: LevelWeights, levels: u16) -> Range<u32> {
        if run.others == ALIKE {
            0..0
        } else {
            run.others..run.others + u32::from(levels).saturating_sub(1)
        }
    }

    #[inline(always)]
    fn cut(
        &self,
        run: LevelWeights,
        _: u16,
        lower: u16,
        level_weights: &[f64],
    ) -> [LevelWeights; 2] {
        [
            LevelWeights {
                deepest: run.at(lower, level_weights),
                others: run.others + u32::from(lower),
            },
            run,
        ]
    }

    fn cut_leaf(&self, run: LevelWeights, _: u16) -> LevelWeights {
        run
    }

    fn save(
        &self,
        run: LevelWeights,
        levels: Option<u16>,
        level_weights: &[f64],
        out: &mut StateWriter,
    ) {
        (0..levels.unwrap_or(1)).for_each(|level| out.float(run.at(level, level_weights)));
    }

    fn load(
        &self,
        run: &mut LevelWeights,
        levels: Option<u16>,
        level_weights: &mut UndoVec<f64>,
        input: &mut StateReader<'_>,
    ) -> Result<()> {
        run.deepest = input.float(0.0..=1.0)?;
        for level in 1..u32::from(levels.unwrap_or(1)) {
            *level_weights.edit(run.others + level - 1) = input.float(0.0..=1.0)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn learn_leaf(&self, run: &mut LevelWeights) {
        run.deepest = self.rate + self.kept * run.deepest;
    }

    fn allocate(&self, run: &mut LevelWeights, levels: u16, level_weights: &mut UndoVec<f64>) {
        // A cut frees a place that nothing can use. One spare place for each run makes the memory
        // the same whatever the order of the cuts, as it is after loading.
        run.others = level_weights.len() as u32;
        for _ in 0..levels {
            level_weights.push(run.deepest);
        }
    }

    #[inline(always)]
    fn set_time(&mut self, time: u64) {
        self.rate = 1.0 / (time as f64 + 3.0);
        self.kept = 1.0 - 2.0 * self.rate;
    }
}
