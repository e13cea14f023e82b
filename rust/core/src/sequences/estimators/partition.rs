//! Partition tree weighting (Veness et al., 2013).
//!
//! Level `j` of the partition tree has segments of `2^j` symbols, and mixes as a node of a context
//! tree does. Levels whose current segments began together have the same base model, so they are
//! one run under the tree's own rule. That leaves a model for each one bit of the time, and a new one.

use super::kt::Kt;
use crate::sequences::estimator::{Estimator, distribution_space};
use crate::support::memory::{over_cap, try_filled};
use crate::support::odds::Odds;
use crate::support::saving::{Reader, Writer, damaged};
use crate::support::undo::Undo;
use crate::tree::{Rule, Weighting};
use crate::{Error, Poll, Result};

/// The deepest partition tree.
pub const MAX_DEPTH: u32 = 62;

/// A base model, of which each segment gets a copy.
pub trait Base: Estimator {
    fn fork(&self) -> Result<Box<Self>>;
}

impl<const N: usize> Base for Kt<N> {
    fn fork(&self) -> Result<Box<Self>> {
        Ok(Box::new(self.copy()))
    }
}

impl Base for dyn Estimator {
    fn fork(&self) -> Result<Box<Self>> {
        self.try_clone()
    }
}

/// The levels whose current segments began at `start`.
#[derive(Debug)]
struct Run<B: ?Sized> {
    model: Box<B>,
    start: u64,
    odds: Odds,
}

#[derive(Debug)]
struct Mark<B: ?Sized> {
    time: u64,
    odds: Vec<Odds>,
    /// The runs that were live at `time` and have ended since, newest first.
    ended: Vec<Run<B>>,
}

#[derive(Debug)]
pub struct Partition<B: Base + ?Sized> {
    base: Box<B>,
    depth: Option<u32>,
    max_bytes: usize,
    rule: Weighting,
    time: u64,
    /// Oldest first. The last began at `time`, and has no deeper levels to mix with.
    runs: Vec<Run<B>>,
    marks: Vec<Mark<B>>,
    scratch: Vec<f64>,
}

impl<B: Base + ?Sized> Partition<B> {
    pub fn new(base: Box<B>, alphabet: u32, depth: Option<u32>, max_bytes: usize) -> Result<Self> {
        let runs = vec![Run { model: base.fork()?, start: 0, odds: Odds::ONE }];
        let (rule, scratch) =
            (Weighting::new(0.5, MAX_DEPTH + 1)?, distribution_space(alphabet, max_bytes)?);
        Ok(Self { base, depth, max_bytes, rule, time: 0, runs, marks: Vec::new(), scratch })
    }

    /// Mixes the runs' probabilities of one symbol, which `own` gives.
    #[inline(always)]
    fn mix<const LEARNS: bool>(
        &mut self,
        mut own: impl FnMut(&mut B) -> Result<f64>,
    ) -> Result<f64> {
        let Some((newest, older)) = self.runs.split_last_mut() else { return Err(damaged()) };
        let mut deeper = own(&mut newest.model)?;
        for run in older.iter_mut().rev() {
            let (own, odds) = (own(&mut run.model)?, run.odds.value());
            if LEARNS {
                run.odds.multiply(own / deeper);
            }
            deeper = blend(odds, own, deeper);
        }
        Ok(deeper)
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
            if let Some(run) = self.runs.pop() {
                self.retire(run);
            }
        }
        // The newest run left holds the levels from `restarted` to `top`, and loses the lowest.
        let last = self.runs.len() - 1;
        let run = &mut self.runs[last];
        let top = if run.start > 0 {
            run.start.trailing_zeros()
        } else {
            self.depth.unwrap_or(restarted)
        };
        let upper = (top - restarted) as u16;
        run.odds = match (restarted, upper) {
            (0, _) => self.rule.cut_leaf(run.odds, upper.max(1)),
            // Without a set depth, the tree gains a level here, whose prior odds join the old.
            (_, 0) => self.rule.cut(run.odds * self.rule.prior(2), 1, 1, &[])[0],
            _ => self.rule.cut(run.odds, upper, 1, &[])[0],
        };
        self.runs.push(Run { model, start: time, odds: Odds::ONE });
        self.time = time;
        Ok(())
    }

    /// Keeps an ended run for the open transaction, if that began while the run was live.
    #[inline(always)]
    fn retire(&mut self, run: Run<B>) {
        if let Some(mark) = self.marks.last_mut().filter(|mark| run.start <= mark.time) {
            mark.ended.push(run);
        }
    }

    fn check_cap(&self) -> Result<()> {
        if self.nbytes() > self.max_bytes { Err(over_cap(self.max_bytes)) } else { Ok(()) }
    }
}

#[inline(always)]
fn blend(odds: f64, own: f64, deeper: f64) -> f64 {
    let unit = 1.0 / (odds + 1.0);
    odds * unit * own + unit * deeper
}

impl<B: Base + ?Sized> Estimator for Partition<B> {
    fn prob(&mut self, symbol: u32) -> f64 {
        self.mix::<false>(|model| Ok(model.prob(symbol))).unwrap_or_default()
    }

    fn predict(&mut self, out: &mut [f64]) {
        let Some((newest, older)) = self.runs.split_last_mut() else { return };
        newest.model.predict(out);
        for run in older.iter_mut().rev() {
            run.model.predict(&mut self.scratch);
            for (deeper, &own) in out.iter_mut().zip(&self.scratch) {
                *deeper = blend(run.odds.value(), own, *deeper);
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
        self.runs.iter_mut().try_for_each(|run| run.model.observe(symbol))?;
        self.check_cap()
    }

    fn nbytes(&self) -> usize {
        let runs = self.runs.iter().map(|run| size_of::<Run<B>>() + run.model.nbytes());
        self.base.nbytes() + size_of_val(&self.scratch[..]) + runs.sum::<usize>()
    }

    fn set_max_bytes(&mut self, max_bytes: usize) {
        self.max_bytes = max_bytes;
    }

    fn try_clone(&self) -> Result<Box<dyn Estimator>> {
        let fork = |run: &Run<B>| Ok(Run { model: run.model.fork()?, ..*run });
        Ok(Box::new(Self {
            base: self.base.fork()?,
            rule: self.rule.clone(),
            runs: self.runs.iter().map(fork).collect::<Result<_>>()?,
            marks: Vec::new(),
            scratch: try_filled(0.0, self.scratch.len())?,
            ..*self
        }))
    }

    fn save(&self, out: &mut Writer, poll: Poll<'_>) -> Result<()> {
        out.integer(self.time);
        self.runs.iter().try_for_each(|run| {
            run.odds.save(out);
            run.model.save(out, poll)
        })
    }

    fn load(&mut self, input: &mut Reader<'_>, poll: Poll<'_>) -> Result<()> {
        let full = 1 << self.depth.unwrap_or(MAX_DEPTH);
        self.time = input.integer(full)?;
        // Each run began at the time with some of its lowest one bits cleared.
        let newest = self.time.min(full - 1);
        let starts =
            std::iter::successors(Some(newest), |&start| Some(start & start.checked_sub(1)?));
        self.runs.clear();
        for start in Vec::from_iter(starts).into_iter().rev() {
            let (odds, mut model) = (Odds::load(input)?, self.base.fork()?);
            model.load(input, poll)?;
            self.runs.push(Run { model, start, odds });
        }
        Ok(())
    }
}

impl<B: Base + ?Sized> Undo for Partition<B> {
    fn begin(&mut self) {
        let odds = self.runs.iter().map(|run| run.odds).collect();
        self.marks.push(Mark { time: self.time, odds, ended: Vec::new() });
        self.runs.iter_mut().for_each(|run| run.model.begin());
    }

    fn commit(&mut self) {
        let Some(mark) = self.marks.pop() else { return };
        let survivors = self.runs.iter_mut().filter(|run| run.start <= mark.time);
        survivors.for_each(|run| run.model.commit());
        for mut run in mark.ended {
            run.model.commit();
            self.retire(run);
        }
    }

    fn undo(&mut self) {
        let Some(mark) = self.marks.pop() else { return };
        self.time = mark.time;
        self.runs.retain(|run| run.start <= mark.time);
        self.runs.extend(mark.ended.into_iter().rev());
        for (run, odds) in self.runs.iter_mut().zip(mark.odds) {
            run.odds = odds;
            run.model.undo();
        }
    }
}
