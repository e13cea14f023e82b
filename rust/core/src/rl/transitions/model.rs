//! The logged steps, and the factors that are fitted to them when a query needs them.

use super::factor::{Factors, Spelling, StepColumns, StepFactor, Target};
use super::graph::{self, TransitionGraph};
use super::rewards::RewardSymbols;
use super::variables::Variables;
use crate::distributions::conditional::estimator::GROWTH_TO_CHOOSE;
use crate::distributions::states::weighted::{WeightedStates, check_total, total_weight};
use crate::distributions::{Space, States};
use crate::rl::control::agent::MAX_ACTIONS;
use crate::support::key_set::KeySet;
use crate::support::memory::{append, over_cap, try_filled};
use crate::support::model::{Load, ModelState, TryClone};
use crate::support::polling::Pacer;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::support::undo::atomically;
use crate::{Error, Poll, Result};

/// The most fields in a state of a [`TransitionModel`]. Fitting takes time in their square.
pub const MAX_TRANSITION_FIELDS: usize = 512;
/// The most values of one field.
const MAX_FIELD_SIZE: u64 = 1 << 30;

/// How a step ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The episode went on from the next state.
    Continued,
    /// It terminated in the next state.
    Terminated,
    /// It terminated, and the next state means nothing.
    TerminatedNowhere,
}

/// Steps, with one entry for each in every column.
#[derive(Debug, Clone, Copy)]
pub struct Transitions<'a> {
    /// Where each step began.
    pub states: &'a States,
    /// The action taken.
    pub actions: &'a [u64],
    /// The reward for it.
    pub rewards: &'a [f64],
    /// Where it led.
    pub next_states: &'a States,
    /// Whether the episode went on.
    pub endings: &'a [Ending],
    /// How often it occurred, if not once.
    pub weights: Option<&'a [f64]>,
}

/// One step drawn for each of some pairs of a state and an action.
#[derive(Debug, Clone, Default)]
pub struct DrawnSteps {
    /// The next states, as rows of codes end to end.
    pub next_states: Vec<u64>,
    /// The mean reward of each.
    pub rewards: Vec<f64>,
    /// Whether each ends its episode.
    pub terminated: Vec<bool>,
}

/// The distinct pairs of a state and an action among the steps.
#[derive(Debug, Clone, Default)]
pub struct Visits {
    /// The distinct states, as rows of codes end to end.
    pub codes: Vec<u64>,
    /// The number of each pair's state among those.
    pub states: Vec<u64>,
    /// Its action.
    pub actions: Vec<u64>,
    /// Its weight.
    pub weights: Vec<f64>,
    /// The sum of its rewards.
    pub rewards: Vec<f64>,
}

/// The factors, and the steps that came after they chose their inputs.
struct Fit {
    factors: Factors,
    chosen_at: f64,
    unlearned: WeightedStates,
}

/// Learns where actions lead, what they pay, when episodes end and where they start.
///
/// ```
/// use contextree::distributions::Space;
/// use contextree::rl::{Ending, TransitionModel, Transitions};
/// use contextree::{DEFAULT_MAX_BYTES, no_poll};
///
/// // The only action has moved one step up from 0, 1, 2, 3 and 4. So it will from 5 too.
/// let space = Space::new(&[9])?;
/// let mut model = TransitionModel::new(space.clone(), 1, DEFAULT_MAX_BYTES)?;
/// let (states, next_states) = (&space.pack(&[0, 1, 2, 3, 4])?, &space.pack(&[1, 2, 3, 4, 5])?);
/// let endings = &[Ending::Continued; 5];
/// let steps = Transitions { states, actions: &[0; 5], rewards: &[0.0; 5], next_states, endings, weights: None };
/// model.update(steps, &mut no_poll)?;
/// assert!(model.prob(&space.pack(&[5])?, &[0], &space.pack(&[6])?, &mut no_poll)?[0] > 0.9);
/// # Ok::<(), contextree::Error>(())
/// ```
pub struct TransitionModel {
    space: Space,
    variables: Variables,
    /// A step's row is its state, action, next state, ending, and the bits of its reward.
    step_space: Space,
    steps: WeightedStates,
    starts: WeightedStates,
    total: f64,
    fit: Option<Fit>,
    max_bytes: usize,
}

impl TransitionModel {
    /// A model that has seen nothing.
    pub fn new(space: Space, actions: usize, max_bytes: usize) -> Result<Self> {
        let largest = space.largest_codes();
        let is_small = largest.iter().all(|&code| code < MAX_FIELD_SIZE);
        if !(1..=MAX_ACTIONS).contains(&actions)
            || largest.len() > MAX_TRANSITION_FIELDS
            || !is_small
        {
            return Err(Error::Argument(format!(
                "a transition model takes 1 to {MAX_ACTIONS} actions, and up to \
                 {MAX_TRANSITION_FIELDS} fields of up to 2^30 values"
            )));
        }
        let step_space =
            Space::new(&[&largest[..], &[actions as u64 - 1], &largest, &[2, u64::MAX]].concat())?;
        Ok(Self {
            variables: Variables::new(&space, actions as u64),
            steps: WeightedStates::new(&step_space),
            starts: WeightedStates::new(&space),
            total: 0.0,
            fit: None,
            space,
            step_space,
            max_bytes,
        })
    }

    /// The states' space.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// How many actions there are.
    pub fn actions(&self) -> usize {
        self.variables.largest[self.variables.action()] as usize + 1
    }

    /// The weight of all steps.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// Whether any start has been given.
    pub fn has_starts(&self) -> bool {
        self.starts.len() > 0
    }

    /// Adds steps, in any order. A failure changes nothing.
    pub fn update(&mut self, steps: Transitions<'_>, poll: Poll<'_>) -> Result<()> {
        let Transitions { states, actions, rewards, next_states, endings, weights } = steps;
        self.check_pairs(states, actions)?;
        if [rewards.len(), next_states.iter().len(), endings.len()] != [actions.len(); 3] {
            return Err(Error::Argument("the columns of the steps differ in length".into()));
        }
        if let Some(reward) = rewards.iter().find(|reward| !reward.is_finite()) {
            return Err(Error::Argument(format!("reward must be a finite number, not {reward}")));
        }
        total_weight(actions.len(), weights)?;
        let (mut batch, mut pacer) = (WeightedStates::new(&self.step_space), Pacer::new(poll));
        let (mut row, slots) = (vec![0; self.step_space.words()], &self.space.slots);
        for (at, (state, next)) in states.iter().zip(next_states.iter()).enumerate() {
            pacer.add(64 + slots.len())?;
            let has_next = endings[at] != Ending::TerminatedNowhere;
            let codes = (slots.iter().map(|slot| slot.get(state)).chain([actions[at]]))
                .chain(slots.iter().map(|slot| if has_next { slot.get(next) } else { 0 }))
                .chain([endings[at] as u64, (rewards[at] + 0.0).to_bits()]);
            self.step_space
                .slots
                .iter()
                .zip(codes)
                .for_each(|(slot, code)| slot.set(&mut row, code));
            batch.add(&row, weights.map_or(1.0, |all| all[at]))?;
        }
        self.add(&batch, &WeightedStates::new(&self.space))
    }

    /// Adds states in which episodes began. A failure changes nothing.
    pub fn update_starts(&mut self, states: &States, weights: Option<&[f64]>) -> Result<()> {
        total_weight(states.iter().len(), weights)?;
        let mut batch = WeightedStates::new(&self.space);
        for (at, state) in states.iter().enumerate() {
            batch.add(state, weights.map_or(1.0, |all| all[at]))?;
        }
        self.add(&WeightedStates::new(&self.step_space), &batch)
    }

    /// Adds all that `other` has. A failure changes nothing.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.variables != other.variables {
            return Err(Error::Argument(
                "cannot merge models of different states or actions".into(),
            ));
        }
        self.add(&other.steps, &other.starts)
    }

    fn add(&mut self, steps: &WeightedStates, starts: &WeightedStates) -> Result<()> {
        let sum = |table: &WeightedStates| table.iter().map(|(_, weight)| weight).sum::<f64>();
        let add_all = |to: &mut WeightedStates, from: &WeightedStates| {
            from.iter().try_for_each(|(row, weight)| to.add(row, weight))
        };
        let (total, cap) = (self.total + sum(steps), self.max_bytes);
        check_total(total.max(if starts.len() > 0 {
            sum(starts) + sum(&self.starts)
        } else {
            0.0
        }))?;
        atomically(&mut self.steps, |all_steps| {
            add_all(all_steps, steps)?;
            atomically(&mut self.starts, |all_starts| {
                add_all(all_starts, starts)?;
                if all_steps.nbytes() + all_starts.nbytes() > cap {
                    Err(over_cap(cap))
                } else {
                    Ok(())
                }
            })
        })?;
        self.total = total;
        // The fit only spares work, so it can go whenever keeping it up is in doubt.
        let is_kept = starts.len() == 0 && self.nbytes() + steps.nbytes() <= cap;
        self.fit.take_if(|fit| {
            !is_kept
                || total > GROWTH_TO_CHOOSE * fit.chosen_at
                || add_all(&mut fit.unlearned, steps).is_err()
        });
        Ok(())
    }

    fn check_pairs(&self, states: &States, actions: &[u64]) -> Result<()> {
        if states.iter().len() != actions.len() {
            return Err(Error::Argument("each state needs one action".into()));
        }
        match actions.iter().find(|&&action| action >= self.actions() as u64) {
            Some(action) => Err(Error::Argument(format!("there is no action {action}"))),
            None => Ok(()),
        }
    }

    /// The variables of some steps, and whether any of them ended nowhere.
    fn columns(&self, steps: &WeightedStates) -> Result<(StepColumns, bool)> {
        let (variables, slots) = (&self.variables, &self.step_space.slots);
        let (mut values, mut nowhere) = (variables.zeros(), false);
        let empty = values.iter().map(|_| try_filled(0, steps.len())).collect::<Result<_>>()?;
        let mut columns = StepColumns { values: empty, ..StepColumns::default() };
        for (at, (row, weight)) in steps.iter().enumerate() {
            (0..=variables.action()).for_each(|at| values[at] = slots[at].get(row));
            for field in 0..variables.fields {
                variables.set_next(&mut values, field, slots[variables.next(field)].get(row));
            }
            let [ending, reward] = [2, 1].map(|back| slots[slots.len() - back].get(row));
            values[variables.terminated()] = ending.min(1);
            nowhere |= ending == Ending::TerminatedNowhere as u64;
            columns
                .values
                .iter_mut()
                .zip(&values)
                .for_each(|(column, &value)| column[at] = value as u32);
            append(&mut columns.rewards, &[f64::from_bits(reward)])?;
            append(&mut columns.weights, &[weight])?;
        }
        Ok((columns, nowhere))
    }

    fn fit_anew(&self, pacer: &mut Pacer<'_>) -> Result<Fit> {
        let (variables, (steps, ends_first)) = (&self.variables, self.columns(&self.steps)?);
        let rewards = RewardSymbols::new(
            steps.rewards.iter().copied().zip(steps.weights.iter().copied()).collect(),
        );
        let terminal = if ends_first {
            KeySet::new(variables.fields)
        } else {
            steps.terminal_states(variables)?
        };
        let spelling = Spelling { variables: variables.clone(), rewards, ends_first, terminal };
        let mut starts = StepColumns {
            values: vec![Vec::new(); variables.largest.len()],
            ..StepColumns::default()
        };
        starts.weights = self.starts.iter().map(|(_, weight)| weight).collect();
        for (field, slot) in self.space.slots.iter().enumerate() {
            starts.values[variables.next(field)] =
                self.starts.iter().map(|(state, _)| slot.get(state) as u32).collect();
        }
        let mut room = self.max_bytes.saturating_sub(self.steps.nbytes() + self.starts.nbytes());
        let mut fitted = |target, columns| {
            let mut factor = StepFactor::choose(target, &spelling, columns, pacer)?;
            if !factor.learn(&spelling, columns, room, pacer)? {
                return Err(over_cap(self.max_bytes));
            }
            room -= factor.nbytes();
            Ok(factor)
        };
        let mut targets: Vec<_> = (0..variables.fields).map(Target::Field).collect();
        targets.insert(if ends_first { 0 } else { variables.fields }, Target::Termination);
        let start_fields = 0..if self.has_starts() { variables.fields } else { 0 };
        let factors = Factors {
            steps: targets
                .into_iter()
                .map(|target| fitted(target, &steps))
                .collect::<Result<_>>()?,
            reward: fitted(Target::Reward, &steps)?,
            starts: start_fields
                .map(|field| fitted(Target::Start(field), &starts))
                .collect::<Result<_>>()?,
            spelling,
        };
        Ok(Fit { factors, chosen_at: self.total, unlearned: WeightedStates::new(&self.step_space) })
    }

    /// Teaches a fit its latest steps, unless they do not suit its choices or its memory.
    fn catch_up(&self, mut fit: Fit, pacer: &mut Pacer<'_>) -> Result<Option<Fit>> {
        let (steps, nowhere) = self.columns(&fit.unlearned)?;
        let Factors { spelling, steps: factors, reward, .. } = &mut fit.factors;
        if (nowhere && !spelling.ends_first)
            || steps.rewards.iter().any(|&it| spelling.rewards.split(it).is_none())
        {
            return Ok(None);
        }
        for factor in factors.iter_mut().chain([reward]) {
            if !factor.learn(spelling, &steps, self.max_bytes, pacer)? {
                return Ok(None);
            }
        }
        fit.unlearned = WeightedStates::new(&self.step_space);
        Ok((self.nbytes() + fit.factors.nbytes() <= self.max_bytes).then_some(fit))
    }

    fn factors(&mut self, pacer: &mut Pacer<'_>) -> Result<&mut Factors> {
        if self.steps.len() == 0 {
            return Err(Error::Argument("the model has seen no steps; call update first".into()));
        }
        if let Some(fit) = self.fit.take_if(|fit| fit.unlearned.len() > 0) {
            self.fit = self.catch_up(fit, pacer)?;
        }
        if self.fit.is_none() {
            self.fit = Some(self.fit_anew(pacer)?);
        }
        Ok(&mut self.fit.as_mut().expect("it has just been made").factors)
    }

    /// Calls `visit` with the variables of each pair of a state and an action.
    fn for_each_pair(
        &mut self,
        states: &States,
        actions: &[u64],
        poll: Poll<'_>,
        mut visit: impl FnMut(usize, &mut Factors, &mut [u64]) -> Result<()>,
    ) -> Result<()> {
        self.check_pairs(states, actions)?;
        let (slots, mut values, mut pacer) =
            (self.space.slots.clone(), self.variables.zeros(), Pacer::new(poll));
        let factors = self.factors(&mut pacer)?;
        for (at, (state, &action)) in states.iter().zip(actions).enumerate() {
            pacer.add(256 * slots.len())?;
            values.fill(0);
            values.iter_mut().zip(&slots).for_each(|(value, slot)| *value = slot.get(state));
            values[slots.len()] = action;
            visit(at, factors, &mut values)?;
        }
        Ok(())
    }

    /// The probability of each next state. If terminal steps have none, it is given that the
    /// episode goes on.
    pub fn prob(
        &mut self,
        states: &States,
        actions: &[u64],
        next: &States,
        poll: Poll<'_>,
    ) -> Result<Vec<f64>> {
        self.check_pairs(next, actions)?;
        let (mut chances, slots) = (try_filled(1.0, actions.len())?, self.space.slots.clone());
        self.for_each_pair(
            states,
            actions,
            poll,
            |at, Factors { spelling, steps, .. }, values| {
                for factor in steps {
                    if let Target::Field(field) = factor.target {
                        let code = slots[field].get(next.get(at));
                        let found = factor
                            .forecast(spelling, values)?
                            .iter()
                            .find(|it| u64::from(it.0) == code);
                        chances[at] *= found.map_or(0.0, |&(_, chance)| chance);
                        spelling.variables.set_next(values, field, code);
                    }
                }
                Ok(())
            },
        )?;
        Ok(chances)
    }

    /// Draws a step for each pair. Unless it `may_end`, it draws only the next state, as
    /// [`prob`](Self::prob) describes it.
    pub fn draw(
        &mut self,
        states: &States,
        actions: &[u64],
        may_end: bool,
        seed: u64,
        poll: Poll<'_>,
    ) -> Result<DrawnSteps> {
        let (mut rng, mut drawn) = (fastrand::Rng::with_seed(seed), DrawnSteps::default());
        self.for_each_pair(
            states,
            actions,
            poll,
            |_, Factors { spelling, steps, reward, .. }, values| {
                for factor in
                    steps.iter_mut().filter(|it| may_end || it.target != Target::Termination)
                {
                    factor.draw(spelling, values, &mut rng)?;
                }
                append(&mut drawn.next_states, &values[spelling.variables.next_state()])?;
                append(&mut drawn.rewards, &[reward.mean_reward(spelling, values)?])?;
                append(&mut drawn.terminated, &[values[spelling.variables.terminated()] == 1])
            },
        )?;
        Ok(drawn)
    }

    /// Draws `len` starts as rows of codes.
    pub fn draw_starts(&mut self, len: usize, seed: u64, poll: Poll<'_>) -> Result<Vec<u64>> {
        if !self.has_starts() {
            return Err(Error::Argument(
                "episodes terminate, so the chain needs to know where they restart: \
                 call update_starts"
                    .into(),
            ));
        }
        let (mut rng, mut pacer, mut drawn) =
            (fastrand::Rng::with_seed(seed), Pacer::new(poll), Vec::new());
        let Factors { spelling, starts, .. } = self.factors(&mut pacer)?;
        let mut values = spelling.variables.zeros();
        for _ in 0..len {
            pacer.add(256 * starts.len())?;
            starts
                .iter_mut()
                .try_for_each(|factor| factor.draw(spelling, &mut values, &mut rng))?;
            append(&mut drawn, &values[spelling.variables.next_state()])?;
        }
        Ok(drawn)
    }

    /// Where the steps began, and with which actions.
    pub fn visits(&self) -> Result<Visits> {
        let (fields, slots) = (self.variables.fields, &self.step_space.slots);
        let (mut states, mut pairs, mut visits) =
            (KeySet::new(fields), KeySet::new(2), Visits::default());
        let mut codes = Vec::new();
        for (row, weight) in self.steps.iter() {
            codes.splice(.., slots[..fields].iter().map(|slot| slot.get(row)));
            let (state, action) = (states.insert(&codes)?.into(), slots[fields].get(row));
            let at = pairs.insert(&[state, action])? as usize;
            if at == visits.states.len() {
                append(&mut visits.states, &[state])?;
                append(&mut visits.actions, &[action])?;
                append(&mut visits.weights, &[0.0])?;
                append(&mut visits.rewards, &[0.0])?;
            }
            visits.weights[at] += weight;
            visits.rewards[at] += weight * f64::from_bits(slots[slots.len() - 1].get(row));
        }
        states.keys().try_for_each(|state| append(&mut visits.codes, state))?;
        Ok(visits)
    }

    /// All transitions that can be reached, unless listing them takes more than `max_bytes`. The
    /// states of [`visits`](Self::visits) come first, and the result depends on the data alone.
    pub fn graph(&mut self, max_bytes: usize, poll: Poll<'_>) -> Result<Option<TransitionGraph>> {
        let (seen, mut pacer, total) = (self.visits()?.codes, Pacer::new(poll), self.total);
        self.fit.take_if(|fit| fit.chosen_at != total);
        graph::build(self.factors(&mut pacer)?, &seen, max_bytes, &mut pacer)
    }
}

impl TryClone for TransitionModel {
    fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            space: self.space.clone(),
            variables: self.variables.clone(),
            step_space: self.step_space.clone(),
            steps: self.steps.try_clone()?,
            starts: self.starts.try_clone()?,
            fit: None,
            ..*self
        })
    }
}

impl ModelState for TransitionModel {
    fn count(&self) -> u64 {
        self.total as u64
    }

    fn nbytes(&self) -> usize {
        let fitted =
            self.fit.as_ref().map_or(0, |fit| fit.factors.nbytes() + fit.unlearned.nbytes());
        self.steps.nbytes() + self.starts.nbytes() + fitted
    }

    fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        self.max_bytes = max_bytes;
    }

    fn write(&self, out: &mut StateWriter, _: Poll<'_>) -> Result<()> {
        self.space.save(out);
        out.integer(self.actions() as u64);
        out.integer(self.max_bytes as u64);
        out.count(self.total);
        self.steps.save(out);
        self.starts.save(out);
        Ok(())
    }
}

impl Load for TransitionModel {
    fn read(input: &mut StateReader<'_>, _: Poll<'_>) -> Result<Self> {
        let (space, actions) = (Space::load(input)?, input.integer(MAX_ACTIONS as u64)? as usize);
        let max_bytes = input.integer(usize::MAX as u64)? as usize;
        let mut model = Self::new(space, actions, max_bytes).map_err(|_| damaged())?;
        model.total = input.count()?;
        model.steps = WeightedStates::load(input, &model.step_space)?;
        model.starts = WeightedStates::load(input, &model.space)?;
        let is_sound = model.columns(&model.steps)?.0.rewards.iter().all(|it| it.is_finite());
        if is_sound { Ok(model) } else { Err(damaged()) }
    }
}
