//! Turns streams of steps into states with their returns.

use std::collections::{BTreeMap, VecDeque};

use crate::distributions::Space;
use crate::support::saving::{StateReader, StateWriter, damaged};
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
}

#[derive(Debug, Clone, Default)]
struct Stream {
    states: VecDeque<u64>,
    /// Each step's action, and the stream's total before its reward.
    steps: VecDeque<(usize, i128)>,
    /// All rewards so far. It may wrap, since only differences count.
    total: i128,
    /// How many leading steps are finished or dropped, and will go when the call succeeds.
    done: usize,
    /// The number of steps and the total before this call, if it has touched the stream.
    savepoint: Option<(usize, i128)>,
}

/// The steps that wait for their returns. Each run of `push` is ended by `end_call`.
#[derive(Debug, Clone)]
pub struct Returns {
    horizon: usize,
    words: usize,
    streams: BTreeMap<u64, Stream>,
    touched: Vec<u64>,
}

impl Returns {
    pub fn new(horizon: usize, space: &Space) -> Self {
        Self { horizon, words: space.words(), streams: BTreeMap::new(), touched: Vec::new() }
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
            stream.savepoint = Some((stream.steps.len(), stream.total));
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
        let (start, end) = (stream.done, stream.done + ready);
        finished.states.extend(stream.states.range(start * self.words..end * self.words));
        for &(action, before) in stream.steps.range(start..end) {
            finished.actions.push(action);
            finished.returns.push(stream.total.wrapping_sub(before) as f64 / UNITS);
        }
        stream.done = if step.truncated { stream.steps.len() } else { end };
        Ok(())
    }

    /// Keeps the steps pushed since the last call, or forgets them.
    pub fn end_call(&mut self, keep: bool) {
        for id in self.touched.drain(..) {
            let Some(stream) = self.streams.get_mut(&id) else { continue };
            let (done, savepoint) = (std::mem::take(&mut stream.done), stream.savepoint.take());
            if keep {
                stream.steps.drain(..done);
                stream.states.drain(..done * self.words);
            } else if let Some((len, total)) = savepoint {
                stream.steps.truncate(len);
                stream.states.truncate(len * self.words);
                stream.total = total;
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

    pub fn load(input: &mut StateReader<'_>, space: &Space, actions: usize) -> Result<Self> {
        let mut returns = Self::new(input.integer(usize::MAX as u64)? as usize, space);
        for _ in 0..input.length()? {
            let (id, len) = (input.integer(u64::MAX)?, input.length()?);
            let mut stream = Stream::default();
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
