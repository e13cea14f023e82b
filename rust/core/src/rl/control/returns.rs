//! Turns streams of steps into states with their returns.

use std::collections::{BTreeMap, VecDeque};

use super::censoring::Censoring;
use crate::distributions::Space;
use crate::support::saving::{MAX_COUNT, StateReader, StateWriter, damaged};
use crate::{Error, Result};

/// Rewards are summed in units of 2⁻⁶⁴. Integer sums are exact, so equal rewards give equal
/// returns in any order, and a window slides in constant time without drifting.
const UNITS: f64 = (1u128 << 64) as f64;

/// What followed a state.
#[derive(Debug, Clone, Copy)]
pub struct Step {
    /// The action taken.
    pub action: usize,
    /// The reward for it.
    pub reward: f64,
    /// Whether the episode ended, so that no more reward can come.
    pub terminated: bool,
    /// Whether the episode was cut off, so that later rewards are unknown.
    pub truncated: bool,
    /// Which environment made the step.
    pub stream: u64,
}

/// Rounds returns to the nearest multiples of `width`.
pub fn round_returns(returns: &mut [f64], width: f64) {
    returns.iter_mut().for_each(|value| *value = (*value / width).round_ties_even() * width);
}

/// Steps whose returns are known.
#[derive(Debug, Default)]
pub struct Finished {
    pub states: Vec<u64>,
    pub actions: Vec<usize>,
    pub returns: Vec<f64>,
    pub weights: Vec<f64>,
}

#[derive(Debug, Clone, Default)]
struct Stream {
    states: VecDeque<u64>,
    /// Each step's action, and the stream's total before its reward.
    steps: VecDeque<(usize, i128)>,
    /// All rewards so far. It may wrap, since only differences count.
    total: i128,
    /// The steps of the episode so far.
    time: u64,
    /// How many leading steps are finished or dropped, and will go when the call succeeds.
    done: usize,
    /// The number of steps, the total and the time before this call, if it has touched the stream.
    savepoint: Option<(usize, i128, u64)>,
}

impl Stream {
    /// Fills `returns` with those of the waiting steps from `start` on, as far as they are known.
    fn sum(&self, start: usize, discount: f64, returns: &mut [f64]) {
        let between = |from: i128, to: i128| to.wrapping_sub(from) as f64 / UNITS;
        if discount == 1.0 {
            for (sum, &(_, before)) in returns.iter_mut().zip(self.steps.range(start..)) {
                *sum = between(before, self.total);
            }
            return;
        }
        let (mut sum, mut after) = (0.0, self.total);
        for (at, &(_, before)) in self.steps.range(start..).enumerate().rev() {
            (sum, after) = (between(before, after) + discount * sum, before);
            if let Some(out) = returns.get_mut(at) {
                *out = sum;
            }
        }
    }
}

/// The steps that wait for their returns. Each run of `push` is ended by `end_call`.
#[derive(Debug, Clone)]
pub struct Returns {
    horizon: usize,
    pub discount: f64,
    words: usize,
    streams: BTreeMap<u64, Stream>,
    touched: Vec<u64>,
    censoring: Censoring,
    /// What it was before this call, if that has ended an episode.
    censoring_before: Option<Censoring>,
}

impl Returns {
    pub fn new(horizon: usize, space: &Space) -> Self {
        Self {
            horizon,
            discount: 1.0,
            words: space.words(),
            streams: BTreeMap::new(),
            touched: Vec::new(),
            censoring: Censoring::default(),
            censoring_before: None,
        }
    }

    /// Takes a step, and adds to `finished` the steps whose returns it completes.
    pub fn push(&mut self, state: &[u64], step: Step, finished: &mut Finished) -> Result<()> {
        // No memory holds 2³² waiting steps, so this keeps every return below 2⁶³.
        let limit = 9e18 / (self.horizon as f64).min(4.3e9);
        if step.reward.is_nan() || step.reward.abs() > limit {
            let why = format!("reward must be a number within ±{limit:.1e}, not {:?}", step.reward);
            return Err(Error::Argument(why));
        }
        self.touched.try_reserve(1)?;
        let stream = self.streams.entry(step.stream).or_default();
        if stream.savepoint.is_none() {
            stream.savepoint = Some((stream.steps.len(), stream.total, stream.time));
            self.touched.push(step.stream);
        }
        stream.states.try_reserve(self.words)?;
        stream.steps.try_reserve(1)?;
        stream.states.extend(state);
        stream.steps.push_back((step.action, stream.total));
        stream.total = stream.total.wrapping_add((step.reward * UNITS) as i128);

        let waiting = stream.steps.len() - stream.done;
        let ready = if step.terminated { waiting } else { usize::from(waiting >= self.horizon) };
        finished.states.try_reserve(ready * self.words)?;
        finished.actions.try_reserve(ready)?;
        finished.returns.try_reserve(ready)?;
        finished.weights.try_reserve(ready)?;
        let (start, end, first) = (stream.done, stream.done + ready, finished.returns.len());
        finished.states.extend(stream.states.range(start * self.words..end * self.words));
        finished.actions.extend(stream.steps.range(start..end).map(|&(action, _)| action));
        if ready > 0 {
            finished.returns.resize(first + ready, 0.0);
            stream.sum(start, self.discount, &mut finished.returns[first..]);
        }
        stream.time += 1;
        let began = (stream.time - waiting as u64..).take(ready);
        finished
            .weights
            .extend(began.map(|at| self.censoring.weight(at, stream.time, self.horizon)));
        stream.done = if step.truncated { stream.steps.len() } else { end };
        // With a horizon of one, no return waits, so there is no need to keep the time.
        if self.horizon == 1 {
            stream.time = 0;
        } else if step.terminated || step.truncated {
            self.censoring_before.get_or_insert_with(|| self.censoring.clone());
            self.censoring.record(std::mem::take(&mut stream.time), !step.terminated, 1);
            self.censoring.check(self.horizon)?;
        }
        Ok(())
    }

    /// Keeps the steps pushed since the last call, or forgets them.
    pub fn end_call(&mut self, keep: bool) {
        if let Some(before) = self.censoring_before.take().filter(|_| !keep) {
            self.censoring = before;
        }
        for id in self.touched.drain(..) {
            let Some(stream) = self.streams.get_mut(&id) else { continue };
            let (done, savepoint) = (std::mem::take(&mut stream.done), stream.savepoint.take());
            if keep {
                stream.steps.drain(..done);
                stream.states.drain(..done * self.words);
            } else if let Some((len, total, time)) = savepoint {
                stream.steps.truncate(len);
                stream.states.truncate(len * self.words);
                (stream.total, stream.time) = (total, time);
            }
            if stream.steps.is_empty() {
                self.streams.remove(&id);
            } else if stream.steps.capacity() > 4 * stream.steps.len() + 1024 {
                stream.steps.shrink_to_fit();
                stream.states.shrink_to_fit();
            }
        }
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.integer(self.horizon as u64);
        out.integer(self.streams.len() as u64);
        for (&id, stream) in &self.streams {
            out.integer(id);
            out.integer(stream.steps.len() as u64);
            for &(action, before) in &stream.steps {
                let so_far = stream.total.wrapping_sub(before);
                out.integer(action as u64);
                out.integer(so_far as u64);
                out.integer((so_far >> 64) as u64);
            }
            stream.states.iter().for_each(|&word| out.integer(word));
        }
    }

    /// Writes what the saved form of the first release lacks.
    pub fn save_timing(&self, out: &mut StateWriter) {
        out.float(self.discount);
        self.streams
            .values()
            .for_each(|stream| out.integer(stream.time - stream.steps.len() as u64));
        self.censoring.save(out);
    }

    pub fn load_timing(&mut self, input: &mut StateReader<'_>) -> Result<()> {
        self.discount = input.float(0.0..=1.0)?;
        for stream in self.streams.values_mut() {
            stream.time += input.integer(MAX_COUNT as u64)?;
        }
        self.censoring = Censoring::load(input)?;
        Ok(())
    }

    pub fn load(input: &mut StateReader<'_>, space: &Space, actions: usize) -> Result<Self> {
        let mut returns = Self::new(input.integer(usize::MAX as u64)? as usize, space);
        for _ in 0..input.length()? {
            let (id, len) = (input.integer(u64::MAX)?, input.length()?);
            let mut stream = Stream { time: len as u64, ..Stream::default() };
            stream.steps.try_reserve(len)?;
            for _ in 0..len {
                let action = input.integer(actions as u64 - 1)? as usize;
                let (low, high) = (input.integer(u64::MAX)?, input.integer(u64::MAX)?);
                let so_far = i128::from(high as i64) << 64 | i128::from(low);
                stream.steps.push_back((action, so_far.wrapping_neg()));
            }
            let words = (0..len * returns.words).map(|_| input.integer(u64::MAX));
            let states = space.adopt(words.collect::<Result<_>>()?).map_err(|_| damaged())?;
            stream.states = states.data.into();
            returns.streams.insert(id, stream);
        }
        Ok(returns)
    }
}
