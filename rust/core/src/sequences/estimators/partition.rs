//! Partition tree weighting: a mixture over the cuts of a sequence into dyadic segments.
//!
//! With Pe the base estimator, started afresh on a segment of up to 2ʲ symbols:
//!
//! ```text
//! Pw₀(segment) = Pe(segment)
//! Pwⱼ(segment) = ½ · Pe(segment) + ½ · Pwⱼ₋₁(first half) · Pwⱼ₋₁(second half)
//! ```
//!
//! So each level mixes by its odds β, as a node of a context tree does. Levels whose current
//! segments began together have the same base model, and are one run under the tree's own rule.
//! That leaves a model for each one bit of the time, and a new one.
//!
//! Veness, White, Bowling and György, "Partition tree weighting", 2013.

use std::ops::Range;

use super::kt::Kt;
use crate::sequences::estimator::{Estimator, distribution_space};
use crate::support::memory::{over_cap, try_filled};
use crate::support::odds::Odds;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::support::undo::Undo;
use crate::tree::{Rule, Weighting};
use crate::{Error, Poll, Result};

/// The deepest partition tree.
pub const MAX_PTW_DEPTH: u32 = 62;

/// A base model, of which each segment gets a copy.
pub trait BaseEstimator: Estimator {
    fn fork(&self) -> Result<Box<Self>>;
}

impl<const N: usize> BaseEstimator for Kt<N> {
    fn fork(&self) -> Result<Box<Self>> {
        Ok(Box::new(self.copy()))
    }
}

impl BaseEstimator for dyn Estimator {
    fn fork(&self) -> Result<Box<Self>> {
        self.try_clone()
    }
}

/// The levels whose current segments began at `start`.
#[derive(Debug)]
struct PartitionSegment<B: ?Sized> {
    model: Box<B>,
    start: u64,
    odds: Odds,
}

#[derive(Debug)]
struct PartitionSavepoint<B: ?Sized> {
    time: u64,
    odds: Vec<Odds>,
    /// The segments that were live at `time` and have ended since, newest first.
    ended: Vec<PartitionSegment<B>>,
}

#[derive(Debug)]
pub struct Ptw<B: BaseEstimator + ?Sized> {
    base: Box<B>,
    depth: Option<u32>,
    max_bytes: usize,
    rule: Weighting,
    time: u64,
    /// Oldest first. The last began at `time`, and has no deeper levels to mix with.
    segments: Vec<PartitionSegment<B>>,
    savepoints: Vec<PartitionSavepoint<B>>,
    scratch: Vec<f64>,
}

impl<B: BaseEstimator + ?Sized> Ptw<B> {
    pub fn new(base: Box<B>, alphabet: u32, depth: Option<u32>, max_bytes: usize) -> Result<Self> {
        let segments = vec![PartitionSegment { model: base.fork()?, start: 0, odds: Odds::ONE }];
        let (rule, scratch) =
            (Weighting::new(0.5, MAX_PTW_DEPTH + 1)?, distribution_space(alphabet, max_bytes)?);
        Ok(Self {
            base,
            depth,
            max_bytes,
            rule,
            time: 0,
            segments,
            savepoints: Vec::new(),
            scratch,
        })
    }

    /// Mixes the segments' probabilities of one symbol, which `pe` gives.
    #[inline(always)]
    fn mix<const LEARNS: bool>(
        &mut self,
        mut pe: impl FnMut(&mut B) -> Result<f64>,
    ) -> Result<f64> {
        let Some((newest, older)) = self.segments.split_last_mut() else { return Err(damaged()) };
        let mut child_pw = pe(&mut newest.model)?;
        for segment in older.iter_mut().rev() {
            let (pe, odds) = (pe(&mut segment.model)?, segment.odds.value());
            if LEARNS {
                segment.odds.multiply(pe / child_pw);
            }
            child_pw = blend(odds, pe, child_pw);
        }
        Ok(child_pw)
    }

    /// Moves on one symbol: the levels up to the lowest one bit of the new time start afresh.
    #[inline(always)]
    fn tick(&mut self) -> Result<()> {
        let time = self.time + 1;
        if self.depth.is_some_and(|depth| time == 1 << depth) {
            // No symbol can follow. Predictions are those of a segment that goes on.
            self.time = time;
            return Ok(());
        }
        let (model, restarted) = (self.base.fork()?, time.trailing_zeros());
        for _ in 0..restarted {
            if let Some(segment) = self.segments.pop() {
                self.retire(segment);
            }
        }
        // The newest segment left holds the levels from `restarted` to `top`, and loses the lowest.
        let last = self.segments.len() - 1;
        let segment = &mut self.segments[last];
        let top = if segment.start > 0 {
            segment.start.trailing_zeros()
        } else {
            self.depth.unwrap_or(restarted)
        };
        let upper = (top - restarted) as u16;
        segment.odds = match (restarted, upper) {
            (0, _) => self.rule.cut_leaf(segment.odds, upper.max(1)),
            // Without a set depth, the tree gains a level here, whose prior odds join the old.
            (_, 0) => self.rule.cut(segment.odds * self.rule.prior(2), 1, 1, &[])[0],
            _ => self.rule.cut(segment.odds, upper, 1, &[])[0],
        };
        self.segments.push(PartitionSegment { model, start: time, odds: Odds::ONE });
        self.time = time;
        Ok(())
    }

    /// Keeps an ended segment for the open transaction, if that began while the segment was live.
    #[inline(always)]
    fn retire(&mut self, segment: PartitionSegment<B>) {
        if let Some(savepoint) =
            self.savepoints.last_mut().filter(|savepoint| segment.start <= savepoint.time)
        {
            savepoint.ended.push(segment);
        }
    }

    fn check_cap(&self) -> Result<()> {
        if self.nbytes() > self.max_bytes { Err(over_cap(self.max_bytes)) } else { Ok(()) }
    }
}

#[inline(always)]
fn blend(odds: f64, pe: f64, child_pw: f64) -> f64 {
    let unit = 1.0 / (odds + 1.0);
    odds * unit * pe + unit * child_pw
}

impl<B: BaseEstimator + ?Sized> Estimator for Ptw<B> {
    fn prob(&mut self, symbol: u32) -> f64 {
        self.mix::<false>(|model| Ok(model.prob(symbol))).unwrap_or_default()
    }

    fn predict(&mut self, out: &mut [f64]) {
        let Some((newest, older)) = self.segments.split_last_mut() else { return };
        newest.model.predict(out);
        for segment in older.iter_mut().rev() {
            segment.model.predict(&mut self.scratch);
            for (child_pw, &pe) in out.iter_mut().zip(&self.scratch) {
                *child_pw = blend(segment.odds.value(), pe, *child_pw);
            }
        }
    }

    fn learn(&mut self, symbol: u32) -> Result<f64> {
        if let Some(depth) = self.depth.filter(|depth| self.time >> depth > 0) {
            let why = format!(
                "PTW of depth {depth} takes {} symbols at most; raise depth or pass None",
                self.time
            );
            return Err(Error::Argument(why));
        }
        let probability = self.mix::<true>(|model| model.learn(symbol))?;
        self.tick()?;
        self.check_cap().map(|()| probability)
    }

    fn observe(&mut self, symbol: u32) -> Result<()> {
        self.segments.iter_mut().try_for_each(|segment| segment.model.observe(symbol))?;
        self.check_cap()
    }

    fn restart(&mut self) -> Result<()> {
        self.segments.iter_mut().try_for_each(|segment| segment.model.restart())?;
        self.check_cap()
    }

    fn score(&self, symbols: &[u32], span: Range<usize>, out: &mut [f64]) {
        let Some((newest, older)) = self.segments.split_last() else { return };
        let mut each = vec![0.0; out.len()];
        newest.model.score(symbols, span.clone(), out);
        for segment in older.iter().rev() {
            segment.model.score(symbols, span.clone(), &mut each);
            for (child_pw, &pe) in out.iter_mut().zip(&each) {
                *child_pw = blend(segment.odds.value(), pe, *child_pw);
            }
        }
    }

    fn nbytes(&self) -> usize {
        let segments = self
            .segments
            .iter()
            .map(|segment| size_of::<PartitionSegment<B>>() + segment.model.nbytes());
        self.base.nbytes() + size_of_val(&self.scratch[..]) + segments.sum::<usize>()
    }

    fn set_max_bytes(&mut self, max_bytes: usize) {
        self.max_bytes = max_bytes;
    }

    fn try_clone(&self) -> Result<Box<dyn Estimator>> {
        let fork = |segment: &PartitionSegment<B>| {
            Ok(PartitionSegment { model: segment.model.fork()?, ..*segment })
        };
        Ok(Box::new(Self {
            base: self.base.fork()?,
            rule: self.rule.clone(),
            segments: self.segments.iter().map(fork).collect::<Result<_>>()?,
            savepoints: Vec::new(),
            scratch: try_filled(0.0, self.scratch.len())?,
            ..*self
        }))
    }

    fn save(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        out.integer(self.time);
        self.segments.iter().try_for_each(|segment| {
            segment.odds.save(out);
            segment.model.save(out, poll)
        })
    }

    fn load(&mut self, input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<()> {
        let full = 1 << self.depth.unwrap_or(MAX_PTW_DEPTH);
        self.time = input.integer(full)?;
        // Each segment began at the time with some of its lowest one bits cleared.
        let newest = self.time.min(full - 1);
        let starts =
            std::iter::successors(Some(newest), |&start| Some(start & start.checked_sub(1)?));
        self.segments.clear();
        for start in Vec::from_iter(starts).into_iter().rev() {
            let (odds, mut model) = (Odds::load(input)?, self.base.fork()?);
            model.load(input, poll)?;
            self.segments.push(PartitionSegment { model, start, odds });
        }
        Ok(())
    }
}

impl<B: BaseEstimator + ?Sized> Undo for Ptw<B> {
    fn begin(&mut self) {
        let odds = self.segments.iter().map(|segment| segment.odds).collect();
        self.savepoints.push(PartitionSavepoint { time: self.time, odds, ended: Vec::new() });
        self.segments.iter_mut().for_each(|segment| segment.model.begin());
    }

    fn commit(&mut self) {
        let Some(savepoint) = self.savepoints.pop() else { return };
        let survivors = self.segments.iter_mut().filter(|segment| segment.start <= savepoint.time);
        survivors.for_each(|segment| segment.model.commit());
        for mut segment in savepoint.ended {
            segment.model.commit();
            self.retire(segment);
        }
    }

    fn undo(&mut self) {
        let Some(savepoint) = self.savepoints.pop() else { return };
        self.time = savepoint.time;
        self.segments.retain(|segment| segment.start <= savepoint.time);
        self.segments.extend(savepoint.ended.into_iter().rev());
        for (segment, odds) in self.segments.iter_mut().zip(savepoint.odds) {
            segment.odds = odds;
            segment.model.undo();
        }
    }
}
