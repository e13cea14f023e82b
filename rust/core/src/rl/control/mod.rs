//! Compress and Control (Veness et al., 2015): values from densities, by Bayes' rule.

pub mod returns;

use self::returns::{Finished, Returns, Step};
use crate::distributions::{Density, Space, States, load_density};
use crate::support::memory::{check_new_cap, over_cap, try_filled};
use crate::support::polling::pace;
use crate::support::saving::{MAX_COUNT, Reader, Writer, damaged};
use crate::{Error, Poll, Result};

const MAX_ACTIONS: usize = 1 << 16;
/// Each query visits a model for every return, and rewards that are not discrete would add one
/// at every step.
const MAX_RETURNS: usize = 4096;

/// The states that visit a model together, while it is in the cache.
const GROUP: usize = 256;

/// Replaces returns with the values that stand for them.
pub type Bucket<'a> = &'a mut dyn FnMut(&mut [f64]) -> Result<()>;

/// A return that followed an action: how often, and from which states.
struct Outcome {
    value: f64,
    count: u64,
    states: Box<dyn Density>,
}

/// For each of `states`, which take `words` words each, a row with each outcome's probability.
fn posteriors(
    outcomes: &mut [Outcome],
    states: &[u64],
    words: usize,
    poll: Poll,
) -> Result<Vec<f64>> {
    let len = outcomes.len();
    let mut rows = try_filled(0.0, states.len() / words * len)?;
    for (at, outcome) in outcomes.iter_mut().enumerate() {
        poll()?;
        for (row, state) in rows.chunks_mut(len).zip(states.chunks(words)) {
            row[at] = outcome.states.log2_prob(state);
        }
    }
    for row in rows.chunks_mut(len.max(1)) {
        let best = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for (weight, outcome) in row.iter_mut().zip(&*outcomes) {
            // A state that every model rules out says nothing about the return.
            let likelihood = if best.is_finite() { libm::exp2(*weight - best) } else { 1.0 };
            *weight = likelihood * (outcome.count as f64 + 0.5);
        }
        let sum: f64 = row.iter().sum();
        row.iter_mut().for_each(|weight| *weight /= sum);
    }
    Ok(rows)
}

/// Learns ρ(state | return, action) and ρ(return | action), over the returns seen.
pub struct CompressAndControl {
    prototype: Box<dyn Density>,
    /// For each action, by rising return.
    outcomes: Vec<Vec<Outcome>>,
    returns: Returns,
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
        let outcomes = (0..actions).map(|_| Vec::new()).collect();
        Ok(Self { prototype, outcomes, returns, nbytes: 0 })
    }

    /// The states' space.
    pub fn space(&self) -> &Space {
        self.prototype.space()
    }

    /// How many steps' returns have been learned.
    pub fn count(&self) -> u64 {
        self.outcomes.iter().flatten().fold(0, |sum, outcome| sum.saturating_add(outcome.count))
    }

    /// The bytes that the state models take.
    pub fn nbytes(&self) -> usize {
        self.nbytes
    }

    /// The cap on [`nbytes`](Self::nbytes).
    pub fn max_bytes(&self) -> usize {
        self.prototype.max_bytes()
    }

    /// Moves the cap, but not below the memory in use.
    pub fn move_cap(&mut self, max_bytes: usize) -> Result<()> {
        check_new_cap(max_bytes, self.nbytes).and_then(|()| self.prototype.move_cap(max_bytes))
    }

    /// Takes steps in time order, one from each of `states`. A failure changes nothing.
    pub fn update(
        &mut self,
        states: &States,
        steps: &[Step],
        bucket: Bucket<'_>,
        poll: Poll<'_>,
    ) -> Result<()> {
        if states.iter().len() != steps.len() {
            return Err(Error::Argument("each step needs one state".into()));
        }
        let mut finished = Finished::default();
        let result = states
            .iter()
            .zip(steps)
            .enumerate()
            .try_for_each(|(turn, (state, &step))| {
                pace(turn, poll)?;
                self.check_action(step.action)?;
                self.returns.push(state, step, &mut finished)
            })
            .and_then(|()| bucket(&mut finished.returns))
            .and_then(|()| self.learn(&finished, poll));
        self.returns.settle(result.is_ok());
        result
    }

    fn learn(&mut self, finished: &Finished, poll: Poll<'_>) -> Result<()> {
        if let Some(value) = finished.returns.iter().find(|value| !value.is_finite()) {
            return Err(Error::Argument(format!("bucket must give finite numbers, not {value}")));
        }
        // Adding zero turns -0 into 0.
        let key = |&at: &usize| (finished.actions[at], finished.returns[at] + 0.0);
        let mut order = Vec::new();
        order.try_reserve_exact(finished.actions.len())?;
        order.extend(0..finished.actions.len());
        order.sort_unstable_by_key(|at| (key(at).0, key(at).1.to_bits()));

        let (nbytes, words, mut open) = (self.nbytes, self.space().words(), Vec::new());
        let result = order.chunk_by(|a, b| key(a) == key(b)).try_for_each(|group| {
            let (action, value) = key(&group[0]);
            let mut states = States::zeros(words, group.len())?;
            for (state, at) in states.data.chunks_exact_mut(words).zip(group) {
                state.copy_from_slice(&finished.states[at * words..][..words]);
            }
            let at = self.find_or_add(action, value)?;
            self.outcomes[action][at].states.begin();
            open.push((action, value, group.len() as u64));
            self.learn_states(action, at, &states, poll)
        });
        for (action, value, count) in open {
            let outcomes = &mut self.outcomes[action];
            let at = outcomes.partition_point(|outcome| outcome.value < value);
            if result.is_ok() {
                outcomes[at].states.commit();
                outcomes[at].count += count;
            } else if outcomes[at].count == 0 {
                outcomes.remove(at);
            } else {
                outcomes[at].states.undo();
            }
        }
        result.inspect_err(|_| self.nbytes = nbytes)
    }

    fn find_or_add(&mut self, action: usize, value: f64) -> Result<usize> {
        let outcomes = &mut self.outcomes[action];
        let at = outcomes.partition_point(|outcome| outcome.value < value);
        if outcomes.get(at).is_none_or(|outcome| outcome.value != value) {
            if outcomes.len() == MAX_RETURNS {
                return Err(Error::Argument(format!(
                    "an action has more than {MAX_RETURNS} different returns; group them with bucket"
                )));
            }
            outcomes.insert(at, Outcome { value, count: 0, states: self.prototype.try_clone()? });
            self.nbytes += self.prototype.nbytes();
        }
        Ok(at)
    }

    fn learn_states(
        &mut self,
        action: usize,
        at: usize,
        states: &States,
        poll: Poll,
    ) -> Result<()> {
        let (model, cap) = (&mut *self.outcomes[action][at].states, self.prototype.max_bytes());
        let (others, total) = (self.nbytes - model.nbytes(), states.iter().len() as u64);
        let room = cap.checked_sub(self.nbytes).ok_or_else(|| over_cap(cap))? + model.nbytes();
        model.check_room(total)?;
        model.set_max_bytes(room);
        let result = model.learn(states, None, total, poll);
        model.set_max_bytes(cap);
        self.nbytes = others + model.nbytes();
        result
            .map(drop)
            .map_err(|error| if error == over_cap(room) { over_cap(cap) } else { error })
    }

    fn check_action(&self, action: usize) -> Result<()> {
        if action < self.outcomes.len() {
            return Ok(());
        }
        Err(Error::Argument(format!("there is no action {action}")))
    }

    /// The returns seen after `action` in rising order, with their probabilities in `state`.
    pub fn return_distribution(&mut self, state: &[u64], action: usize) -> Result<Vec<(f64, f64)>> {
        self.check_action(action)?;
        let outcomes = &mut self.outcomes[action];
        let chances = posteriors(outcomes, state, state.len(), &mut || Ok(()))?;
        Ok(outcomes.iter().map(|outcome| outcome.value).zip(chances).collect())
    }

    /// For each state, each action's expected return; zero for an action not yet learned.
    pub fn values(&mut self, states: &States, poll: Poll<'_>) -> Result<Vec<f64>> {
        let actions = self.outcomes.len();
        let mut values = try_filled(0.0, states.iter().len().saturating_mul(actions))?;
        let groups = states.data.chunks(GROUP * states.words);
        for (group, values) in groups.zip(values.chunks_mut(GROUP * actions)) {
            for (action, outcomes) in self.outcomes.iter_mut().enumerate() {
                let rows = posteriors(outcomes, group, states.words, poll)?;
                for (row, values) in
                    rows.chunks(outcomes.len().max(1)).zip(values.chunks_mut(actions))
                {
                    values[action] = row
                        .iter()
                        .zip(&*outcomes)
                        .fold(0.0, |sum, (chance, outcome)| sum + chance * outcome.value);
                }
            }
        }
        Ok(values)
    }

    /// An ε-greedy action for each state, chosen by its uniform draw from [0, 1).
    pub fn act(
        &mut self,
        states: &States,
        epsilon: f64,
        draws: &[f64],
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
        let mut actions = try_filled(0, states.iter().len())?;
        let values = self.values(states, poll)?;
        for ((action, values), &draw) in
            actions.iter_mut().zip(values.chunks(self.outcomes.len())).zip(draws)
        {
            let best = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let mut ties = (0..values.len()).filter(|&at| values[at] == best);
            *action = if draw < epsilon {
                pick(values.len(), draw / epsilon)
            } else {
                ties.nth(pick(ties.clone().count(), (draw - epsilon) / (1.0 - epsilon)))
                    .unwrap_or(0)
            };
        }
        Ok(actions)
    }

    /// An independent copy.
    pub fn try_clone(&self) -> Result<Self> {
        let copy =
            |outcome: &Outcome| Ok(Outcome { states: outcome.states.try_clone()?, ..*outcome });
        let outcomes = self.outcomes.iter().map(|outcomes| outcomes.iter().map(copy).collect());
        Ok(Self {
            prototype: self.prototype.try_clone()?,
            outcomes: outcomes.collect::<Result<_>>()?,
            returns: self.returns.clone(),
            nbytes: self.nbytes,
        })
    }

    /// Writes what [`load`](Self::load) reads.
    pub fn save(&self, out: &mut Writer, poll: Poll<'_>) -> Result<()> {
        self.prototype.save(out, poll)?;
        out.integer(self.outcomes.len() as u64);
        for outcomes in &self.outcomes {
            out.integer(outcomes.len() as u64);
            for outcome in outcomes {
                out.float(outcome.value);
                out.integer(outcome.count);
                outcome.states.save(out, poll)?;
            }
        }
        self.returns.save(out);
        Ok(())
    }

    /// Reads what [`save`](Self::save) wrote.
    pub fn load(input: &mut Reader<'_>, poll: Poll<'_>) -> Result<Self> {
        let (prototype, actions) = (load_density(input, poll)?, input.length()?);
        let mut agent = Self::new(prototype, actions, 1).map_err(|_| damaged())?;
        for outcomes in &mut agent.outcomes {
            for _ in 0..input.integer(MAX_RETURNS as u64)? {
                let lowest = outcomes.last().map_or(f64::MIN, |last| last.value.next_up());
                let (value, count) =
                    (input.float(lowest..=f64::MAX)?, input.integer(MAX_COUNT as u64)?);
                let states = load_density(input, poll)?;
                if count == 0 || states.space() != agent.prototype.space() {
                    return Err(damaged());
                }
                agent.nbytes += states.nbytes();
                outcomes.push(Outcome { value, count, states });
            }
        }
        agent.returns = Returns::load(input, agent.space(), actions)?;
        Ok(agent)
    }
}
