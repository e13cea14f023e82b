//! The agent: a density of states for each action and return.

use std::collections::BTreeMap;

use super::atoms::project;
use super::posterior::{ReturnModel, Tabulation, posteriors};
use super::returns::{Finished, Returns, Step};
use crate::distributions::states::weighted::check_total;
use crate::distributions::{Density, Space, States, sharing_cap};
use crate::support::memory::try_filled;
use crate::support::model::{Load, ModelState, TryClone};
use crate::support::polling::{Pacer, no_poll};
use crate::support::saving::{MAX_COUNT, StateReader, StateWriter, damaged};
use crate::{Error, Poll, Result};

/// The most actions that an agent can have.
pub const MAX_ACTIONS: usize = 1 << 16;
/// Each query visits a model for every return, and rewards that are not discrete would add one
/// at every step.
const MAX_RETURNS: usize = 4096;

/// The states that visit a model together, while it is in the cache.
const GROUP: usize = 256;

/// Replaces returns with the values that stand for them.
pub type Bucket<'a> = &'a mut dyn FnMut(&mut [f64]) -> Result<()>;

/// Learns ρ(state | return, action) and ρ(return | action), over the returns seen.
///
/// ```
/// use contextree::distributions::{Frequency, Space};
/// use contextree::rl::{CompressAndControl, Step};
/// use contextree::{DEFAULT_MAX_BYTES, no_poll};
///
/// let space = Space::new(&[3])?;
/// let density = Frequency::new(space.clone(), None, DEFAULT_MAX_BYTES)?;
/// let mut agent = CompressAndControl::new(Box::new(density), 2, 1)?;
/// let step = Step { action: 1, reward: 5.0, terminated: true, truncated: false, stream: 0 };
/// let state = space.pack(&[2])?;
/// agent.update(&state, &[step], None, &mut no_poll)?;
/// assert_eq!(agent.values(&state, &mut no_poll)?, [0.0, 5.0]);
/// # Ok::<(), contextree::Error>(())
/// ```
pub struct CompressAndControl {
    prototype: Box<dyn Density>,
    /// For each action, by rising return.
    models: Vec<Vec<ReturnModel>>,
    returns: Returns,
    /// The steps learned.
    count: u64,
    nbytes: usize,
}

impl CompressAndControl {
    /// Each state model starts as a copy of `prototype`, whose memory cap covers all of them.
    pub fn new(prototype: Box<dyn Density>, actions: usize, horizon: usize) -> Result<Self> {
        if !(1..=MAX_ACTIONS).contains(&actions) || horizon == 0 {
            return Err(Error::Argument(format!(
                "expected 1 to {MAX_ACTIONS} actions and a positive horizon, \
                 not {actions} and {horizon}"
            )));
        }
        let returns = Returns::new(horizon, prototype.space());
        let models = (0..actions).map(|_| Vec::new()).collect();
        Ok(Self { prototype, models, returns, count: 0, nbytes: 0 })
    }

    /// Makes each reward of a return count `discount` times as much as the one before it.
    pub fn with_discount(mut self, discount: f64) -> Result<Self> {
        if !(0.0..=1.0).contains(&discount) {
            return Err(Error::Argument(format!("discount must be from 0 to 1, not {discount}")));
        }
        self.returns.discount = discount;
        Ok(self)
    }

    /// The states' space.
    pub fn space(&self) -> &Space {
        self.prototype.space()
    }

    /// Takes steps in time order, one from each of `states`. A failure changes nothing.
    ///
    /// Without a `bucket`, discounted returns are shared among a few dozen values that keep their mean.
    pub fn update(
        &mut self,
        states: &States,
        steps: &[Step],
        bucket: Option<Bucket<'_>>,
        poll: Poll<'_>,
    ) -> Result<()> {
        if states.iter().len() != steps.len() {
            return Err(Error::Argument("each step needs one state".into()));
        }
        let (mut finished, mut pacer) = (Finished::default(), Pacer::new(poll));
        let projects = bucket.is_none() && self.returns.discount < 1.0;
        let result = states
            .iter()
            .zip(steps)
            .try_for_each(|(state, &step)| {
                pacer.step()?;
                self.check_action(step.action)?;
                self.returns.push(state, step, &mut finished)
            })
            .and_then(|()| bucket.map_or(Ok(()), |bucket| bucket(&mut finished.returns)))
            .and_then(|()| self.learn(&finished, projects, pacer.poll));
        self.returns.end_call(result.is_ok());
        result
    }

    /// Each finished step as its action, the value for its return, its place and its weight.
    fn shares(&self, finished: &Finished, projects: bool) -> Result<Vec<(usize, f64, usize, f64)>> {
        let (mut shares, mut atoms) = (Vec::new(), BTreeMap::new());
        shares.try_reserve_exact(finished.actions.len() * (1 + usize::from(projects)))?;
        for (at, &action) in
            finished.actions.iter().enumerate().filter(|(at, _)| finished.weights[*at] > 0.0)
        {
            let mut parts = [(finished.returns[at], 1.0), (0.0, 0.0)];
            if !parts[0].0.is_finite() {
                return Err(Error::Argument(format!(
                    "bucket must give finite numbers, not {}",
                    parts[0].0
                )));
            }
            if projects {
                let known = || self.models[action].iter().map(|model| model.value).collect();
                parts = project(atoms.entry(action).or_insert_with(known), parts[0].0);
            }
            // Adding zero turns -0 into 0.
            let parts = parts.into_iter().filter(|&(_, share)| share > 0.0);
            shares.extend(
                parts.map(|(value, share)| (action, value + 0.0, at, share * finished.weights[at])),
            );
        }
        shares.sort_unstable_by_key(|&(action, value, at, _)| (action, value.to_bits(), at));
        Ok(shares)
    }

    fn learn(&mut self, finished: &Finished, projects: bool, poll: Poll<'_>) -> Result<()> {
        let shares = self.shares(finished, projects)?;
        let (nbytes, words, mut open) = (self.nbytes, self.space().words(), Vec::new());
        let mut groups = shares.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).peekable();
        let result = std::iter::from_fn(|| Some((groups.next()?, groups.peek().is_none())))
            .try_for_each(|(group, is_last)| {
                let (action, value, ..) = group[0];
                let (mut states, mut weights) =
                    (States::zeros(words, group.len())?, try_filled(0.0, group.len())?);
                for (row, &(_, _, at, weight)) in group.iter().enumerate() {
                    states.data[row * words..][..words]
                        .copy_from_slice(&finished.states[at * words..][..words]);
                    weights[row] = weight;
                }
                let at = self.find_or_add(action, value)?;
                // Nothing can fail after the last model, so it needs no transaction from outside.
                if !is_last {
                    self.models[action][at].states.begin();
                }
                open.push((action, value, weights.iter().sum::<f64>(), is_last));
                self.learn_states((action, at), &states, &weights, is_last, poll)
            });
        for (action, value, weight, is_last) in open {
            let models = &mut self.models[action];
            let at = models.partition_point(|model| model.value < value);
            if result.is_ok() {
                if !is_last {
                    models[at].states.commit();
                }
                models[at].weight += weight;
            } else if models[at].weight == 0.0 {
                models.remove(at);
            } else if !is_last {
                models[at].states.undo();
            }
        }
        result.inspect_err(|_| self.nbytes = nbytes)?;
        self.count += finished.weights.iter().filter(|&&weight| weight > 0.0).count() as u64;
        Ok(())
    }

    fn find_or_add(&mut self, action: usize, value: f64) -> Result<usize> {
        let models = &mut self.models[action];
        let at = models.partition_point(|model| model.value < value);
        if models.get(at).is_none_or(|model| model.value != value) {
            if models.len() == MAX_RETURNS {
                return Err(Error::Argument(format!(
                    "an action has more than {MAX_RETURNS} different returns; group them with bucket"
                )));
            }
            models.insert(at, ReturnModel::new(value, 0.0, self.prototype.try_clone()?));
            self.nbytes += self.prototype.nbytes();
        }
        Ok(at)
    }

    fn learn_states(
        &mut self,
        (action, at): (usize, usize),
        states: &States,
        weights: &[f64],
        is_atomic: bool,
        poll: Poll,
    ) -> Result<()> {
        let model = self.models[action][at].changing();
        let others = self.nbytes - model.nbytes();
        check_total(model.total() + weights.iter().sum::<f64>())?;
        model.apply_cap(self.prototype.max_bytes());
        let weights = Some(weights).filter(|all| all.iter().any(|&weight| weight != 1.0));
        let result = sharing_cap(model, others, |model| {
            if is_atomic {
                model.learn_atomically(states, weights, poll)
            } else {
                model.learn(states, weights, poll)
            }
        });
        self.nbytes = others + model.nbytes();
        result.map(drop)
    }

    fn tabulation(&self) -> Option<Tabulation> {
        Tabulation::if_it_pays(self.space(), self.models.iter().map(Vec::len).sum())
    }

    fn check_action(&self, action: usize) -> Result<()> {
        if action < self.models.len() {
            return Ok(());
        }
        Err(Error::Argument(format!("there is no action {action}")))
    }

    /// The returns seen after `action` in rising order, with their probabilities in `state`.
    pub fn return_distribution(&mut self, state: &[u64], action: usize) -> Result<Vec<(f64, f64)>> {
        self.check_action(action)?;
        let (tabulation, models) = (self.tabulation(), &mut self.models[action]);
        let chances = posteriors(models, state, state.len(), &tabulation, &mut no_poll)?;
        Ok(models.iter().map(|model| model.value).zip(chances).collect())
    }

    /// For each state, each action's expected return; zero for an action not yet learned.
    pub fn values(&mut self, states: &States, poll: Poll<'_>) -> Result<Vec<f64>> {
        let (actions, tabulation) = (self.models.len(), self.tabulation());
        let mut values = try_filled(0.0, states.iter().len().saturating_mul(actions))?;
        let groups = states.data.chunks(GROUP * states.words);
        for (group, values) in groups.zip(values.chunks_mut(GROUP * actions)) {
            for (action, models) in self.models.iter_mut().enumerate() {
                let rows = posteriors(models, group, states.words, &tabulation, poll)?;
                for (row, values) in
                    rows.chunks(models.len().max(1)).zip(values.chunks_mut(actions))
                {
                    values[action] = row
                        .iter()
                        .zip(&*models)
                        .fold(0.0, |sum, (chance, model)| sum + chance * model.value);
                }
            }
        }
        Ok(values)
    }

    /// An ε-greedy action for each state, chosen by its uniform draw from [0, 1).
    ///
    /// `allowed` says for each state and action whether it may be taken.
    pub fn act(
        &mut self,
        states: &States,
        epsilon: f64,
        draws: &[f64],
        allowed: Option<&[bool]>,
        poll: Poll<'_>,
    ) -> Result<Vec<usize>> {
        if !(0.0..=1.0).contains(&epsilon) {
            return Err(Error::Argument(format!("epsilon must be from 0 to 1, not {epsilon}")));
        }
        if states.iter().len() != draws.len() {
            return Err(Error::Argument("each state needs one draw".into()));
        }
        let pick =
            |len: usize, draw: f64| ((draw * len as f64) as usize).min(len.saturating_sub(1));
        let len = self.models.len();
        if allowed.is_some_and(|all| {
            all.len() != draws.len() * len || !all.chunks(len).all(|row| row.contains(&true))
        }) {
            return Err(Error::Argument("a mask must allow an action in each state".into()));
        }
        let mut actions = try_filled(0, states.iter().len())?;
        let all_explore = draws.iter().all(|&draw| draw < epsilon);
        let values = if all_explore {
            try_filled(0.0, draws.len() * len)?
        } else {
            self.values(states, poll)?
        };
        for (row, (values, &draw)) in values.chunks(len).zip(draws).enumerate() {
            let options = (0..len).filter(|at| allowed.is_none_or(|all| all[row * len + at]));
            let best = options.clone().map(|at| values[at]).fold(f64::NEG_INFINITY, f64::max);
            let explores = draw < epsilon;
            let mut options = options.filter(|&at| explores || values[at] == best);
            let draw = if explores { draw / epsilon } else { (draw - epsilon) / (1.0 - epsilon) };
            actions[row] = options.nth(pick(options.clone().count(), draw)).unwrap_or(0);
        }
        Ok(actions)
    }
}

impl TryClone for CompressAndControl {
    fn try_clone(&self) -> Result<Self> {
        let copy = |model: &ReturnModel| {
            Ok(ReturnModel::new(model.value, model.weight, model.states.try_clone()?))
        };
        let models = self.models.iter().map(|models| models.iter().map(copy).collect());
        Ok(Self {
            prototype: self.prototype.try_clone()?,
            models: models.collect::<Result<_>>()?,
            returns: self.returns.clone(),
            ..*self
        })
    }
}

impl ModelState for CompressAndControl {
    fn count(&self) -> u64 {
        self.count
    }

    fn nbytes(&self) -> usize {
        self.nbytes
    }

    fn max_bytes(&self) -> usize {
        self.prototype.max_bytes()
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        self.prototype.apply_cap(max_bytes);
    }

    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        self.prototype.write(out, poll)?;
        out.integer(self.models.len() as u64);
        for models in &self.models {
            out.integer(models.len() as u64);
            for model in models {
                out.float(model.value);
                out.integer(model.weight.ceil() as u64);
                model.states.write(out, poll)?;
            }
        }
        self.returns.save(out);
        self.returns.save_timing(out);
        out.integer(self.count);
        self.models.iter().flatten().for_each(|model| out.count(model.weight));
        Ok(())
    }
}

impl Load for CompressAndControl {
    fn read(input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<Self> {
        let (prototype, actions) = (Box::<dyn Density>::read(input, poll)?, input.length()?);
        let mut agent = Self::new(prototype, actions, 1).map_err(|_| damaged())?;
        for models in &mut agent.models {
            for _ in 0..input.integer(MAX_RETURNS as u64)? {
                let lowest = models.last().map_or(f64::MIN, |last| last.value.next_up());
                let (value, count) =
                    (input.float(lowest..=f64::MAX)?, input.integer(MAX_COUNT as u64)?);
                let states = Box::<dyn Density>::read(input, poll)?;
                if count == 0 || states.space() != agent.prototype.space() {
                    return Err(damaged());
                }
                agent.nbytes += states.nbytes();
                agent.count = agent.count.saturating_add(count).min(MAX_COUNT as u64);
                models.push(ReturnModel::new(value, count as f64, states));
            }
        }
        agent.returns = Returns::load(input, agent.space(), actions)?;
        if !input.is_at_end() {
            agent.returns.load_timing(input)?;
            agent.count = input.integer(MAX_COUNT as u64)?;
            for model in agent.models.iter_mut().flatten() {
                model.weight =
                    Some(input.count()?).filter(|&weight| weight > 0.0).ok_or_else(damaged)?;
            }
        }
        Ok(agent)
    }
}
