//! The node rule of context tree switching.

use std::ops::Range;

use super::{Outcome, Rule, Shares, check_split};
use crate::Result;
use crate::support::arena::Arena;
use crate::support::saving::{Reader, Writer};

/// Marks a run whose levels all have the weight of the deepest, as those of a leaf do.
const ALIKE: u32 = u32::MAX;

/// The weights of a run of levels. Switching keeps them away from zero and one, and makes them
/// differ along an inner run although its counts do not.
#[derive(Debug, Clone, Copy)]
#[repr(C, packed(4))]
pub struct Run {
    /// Where the other levels' weights start in the spill, deepest first.
    others: u32,
    deepest: f64,
}

impl Run {
    #[inline(always)]
    fn at(self, level: u16, spill: &[f64]) -> f64 {
        if level == 0 || self.others == ALIKE {
            return self.deepest;
        }
        spill[self.others as usize + usize::from(level) - 1]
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
    fn switch(&self, weight: &mut f64, own: f64, deeper: f64) -> f64 {
        let stopped = *weight * own;
        let mixed = stopped + (1.0 - *weight) * deeper;
        *weight = self.rate + self.kept * stopped / mixed;
        mixed
    }
}

impl Rule for Switching {
    type Weight = Run;
    const SPILLS: bool = true;

    fn fresh(&self) -> Run {
        Run { deepest: self.first, others: ALIKE }
    }

    #[inline(always)]
    fn shares(&self, run: Run, levels: u16, spill: &[f64]) -> Shares {
        let (mut stop, mut go) = (run.deepest, 1.0 - run.deepest);
        for level in 1..levels {
            let weight = run.at(level, spill);
            stop = weight + (1.0 - weight) * stop;
            go *= 1.0 - weight;
        }
        Shares { stop, go, sum: 1.0 }
    }

    #[inline(always)]
    fn learn(&self, run: &mut Run, levels: u16, spill: &mut [f64], seen: Outcome) {
        // Both probabilities are scaled by the total, which leaves their ratio as it is.
        let mut deepest = run.deepest;
        let mut deeper = self.switch(&mut deepest, seen.own, seen.deeper * seen.total);
        run.deepest = deepest;
        for level in 1..usize::from(levels) {
            deeper = self.switch(&mut spill[run.others as usize + level - 1], seen.own, deeper);
        }
    }

    #[inline(always)]
    fn spilled(run: Run, levels: u16) -> Range<u32> {
        if run.others == ALIKE {
            0..0
        } else {
            run.others..run.others + u32::from(levels).saturating_sub(1)
        }
    }

    #[inline(always)]
    fn cut(&self, run: Run, _: u16, lower: u16, spill: &[f64]) -> [Run; 2] {
        [Run { deepest: run.at(lower, spill), others: run.others + u32::from(lower) }, run]
    }

    fn cut_leaf(&self, run: Run, _: u16) -> Run {
        run
    }

    fn save(&self, run: Run, levels: Option<u16>, spill: &[f64], out: &mut Writer) {
        (0..levels.unwrap_or(1)).for_each(|level| out.float(run.at(level, spill)));
    }

    fn load(
        &self,
        run: &mut Run,
        levels: Option<u16>,
        spill: &mut Arena<f64>,
        input: &mut Reader<'_>,
    ) -> Result<()> {
        run.deepest = input.float(0.0..=1.0)?;
        for level in 1..u32::from(levels.unwrap_or(1)) {
            *spill.edit(run.others + level - 1) = input.float(0.0..=1.0)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn learn_leaf(&self, run: &mut Run) {
        run.deepest = self.rate + self.kept * run.deepest;
    }

    fn allot(&self, run: &mut Run, levels: u16, spill: &mut Arena<f64>) {
        // A cut frees a place that nothing can use. One spare place for each run makes the memory
        // the same whatever the order of the cuts, as it is after loading.
        run.others = spill.len() as u32;
        for _ in 0..levels {
            spill.push(run.deepest);
        }
    }

    #[inline(always)]
    fn set_time(&mut self, time: u64) {
        self.rate = 1.0 / (time as f64 + 3.0);
        self.kept = 1.0 - 2.0 * self.rate;
    }
}
