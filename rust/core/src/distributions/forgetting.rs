//! Any density, fed weights that halve with age.
//!
//! Shrinking every count changes every node, so the density is rebuilt from a table of states. When
//! that would cost much more than the update itself, new states are given larger weights instead.
//! The weights then keep their exact ratios, and are all too large by less than [`MAX_DRIFT`].
//!
//! Halving weights that sum to `W` are as informative as up to `2W` plain observations (Kish's
//! effective sample size). A density that chooses how much to smooth can be fed them at that scale.

use std::any::Any;

use super::density::{Density, FORGETTING, sharing_cap, unlike};
use super::recoding::Recoding;
use super::states::network::Network;
use super::states::space::{Space, States};
use super::states::weighted::WeightedStates;
use crate::support::memory::over_cap;
use crate::support::model::{ModelState, TryClone};
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::support::undo::Undo;
use crate::{Error, Poll, Result};

/// The most half-lives between two rebuilds: a factor of 1.044.
const MAX_DRIFT: f64 = 1.0 / 16.0;
/// A state with less than this share of all the weight is dropped.
const FORGOTTEN: f64 = 1e-12;

/// What a rebuild replaces.
struct Remembered {
    states: WeightedStates,
    density: Box<dyn Density>,
    /// The density's weights over those of `states`.
    scale: f64,
    /// How many observations there had been.
    seen: u64,
}

/// The age, and what the first rebuild of a transaction replaced.
struct ForgettingSavepoint {
    age: u64,
    replaced: Option<Remembered>,
}

/// A density in which an observation counts half once `half_life` more have come.
pub struct Forgetting {
    half_life: f64,
    is_scaled: bool,
    empty: Box<dyn Density>,
    now: Remembered,
    /// The observations since the last rebuild.
    age: u64,
    savepoints: Vec<ForgettingSavepoint>,
}

impl Forgetting {
    /// `empty` is a density that has seen nothing. If it `is_scaled`, its weights sum to the
    /// effective sample size; counts and code lengths are still given for the plain weights.
    pub fn new(empty: Box<dyn Density>, half_life: f64, is_scaled: bool) -> Result<Self> {
        if !(half_life > 0.0 && half_life.is_finite()) {
            let why = format!("half_life must be positive and finite, not {half_life}");
            return Err(Error::Argument(why));
        }
        let now = Remembered {
            states: WeightedStates::new(empty.space()),
            density: empty.try_clone()?,
            scale: 1.0,
            seen: 0,
        };
        Ok(Self { half_life, is_scaled, empty, now, age: 0, savepoints: Vec::new() })
    }

    pub(super) fn load(
        input: &mut StateReader<'_>,
        mut read: impl FnMut(&mut StateReader<'_>) -> Result<Box<dyn Density>>,
    ) -> Result<Self> {
        let half_life = input.float(f64::MIN_POSITIVE..=f64::MAX)?;
        let mut model = Self::new(read(input)?, half_life, input.integer(1)? == 1)?;
        model.age = input.integer((half_life * MAX_DRIFT).min(crate::MAX_COUNT) as u64)?;
        let (seen, states) =
            (input.integer(crate::MAX_COUNT as u64)?, WeightedStates::load(input, model.space())?);
        model.now = Remembered { states, density: read(input)?, scale: model.scale(seen), seen };
        if model.now.density.space() == model.space() { Ok(model) } else { Err(damaged()) }
    }

    fn factor(&self, age: f64) -> f64 {
        (-age / self.half_life).exp2()
    }

    /// Σw / Σw² for the weights of so many observations.
    fn scale(&self, seen: u64) -> f64 {
        if self.is_scaled {
            (1.0 + self.factor(1.0)) / (1.0 + self.factor(seen.max(1) as f64))
        } else {
            1.0
        }
    }

    /// What turns the density's counts into those of the plain weights.
    fn unit(&self) -> f64 {
        self.factor(self.age as f64) / self.now.scale
    }

    /// Makes the density anew from these weights, which stand for `seen` observations.
    fn rebuild<'a>(
        &self,
        rows: impl Iterator<Item = (&'a [u64], f64)> + Clone,
        seen: u64,
        poll: Poll<'_>,
    ) -> Result<Remembered> {
        let floor = FORGOTTEN * rows.clone().map(|(_, weight)| weight).sum::<f64>();
        let mut states = WeightedStates::new(self.space());
        for (state, weight) in rows.filter(|&(_, weight)| weight >= floor) {
            states.add(state, weight)?;
        }
        let ((batch, mut weights), scale) = (states.batch(self.space())?, self.scale(seen));
        weights.iter_mut().for_each(|weight| *weight *= scale);
        let mut density = self.empty.try_clone()?;
        sharing_cap(&mut *density, states.nbytes(), |it| {
            it.update_with(&batch, Some(&weights), poll)
        })?;
        Ok(Remembered { states, density, scale, seen })
    }

    fn replace(&mut self, rebuilt: Remembered) {
        let replaced = std::mem::replace(&mut self.now, rebuilt);
        self.age = 0;
        if let Some(savepoint) = self.savepoints.last_mut() {
            savepoint.replaced.get_or_insert(replaced);
        }
    }

    /// The states with their weights, `later` observations from now.
    fn aged(&self, later: usize) -> impl Iterator<Item = (&[u64], f64)> + Clone {
        let (states, factor) = (&self.now.states, self.factor(self.age as f64 + later as f64));
        (0..states.len()).map(move |at| (states.get(at).0, states.get(at).1 * factor))
    }
}

impl Density for Forgetting {
    fn space(&self) -> &Space {
        self.empty.space()
    }

    fn total(&self) -> f64 {
        self.now.density.total() * self.unit()
    }

    fn total_bits(&self) -> Option<f64> {
        self.now.density.total_bits().map(|bits| bits * self.unit())
    }

    fn order_weights(&self) -> Vec<(&Network, f64)> {
        self.now.density.order_weights()
    }

    fn log2_prob(&mut self, state: &[u64]) -> f64 {
        self.now.density.log2_prob(state)
    }

    fn prob(&mut self, state: &[u64]) -> f64 {
        self.now.density.prob(state)
    }

    fn recoding(&mut self, state: &[u64]) -> (f64, Recoding) {
        self.now.density.recoding(state)
    }

    fn pseudo_count(&mut self, state: &[u64]) -> f64 {
        self.now.density.pseudo_count(state) * self.unit()
    }

    fn marginal(&mut self, fields: &[usize], poll: Poll<'_>) -> Result<Vec<f64>> {
        self.now.density.marginal(fields, poll)
    }

    fn sample(&mut self, len: usize, seed: u64, poll: Poll<'_>) -> Result<States> {
        self.now.density.sample(len, seed, poll)
    }

    fn clone_boxed(&self) -> Result<Box<dyn Density>> {
        let now = Remembered {
            states: self.now.states.try_clone()?,
            density: self.now.density.try_clone()?,
            ..self.now
        };
        Ok(Box::new(Self { empty: self.empty.try_clone()?, now, savepoints: Vec::new(), ..*self }))
    }

    /// Returns the bits that the states cost under the density as it was before them all.
    fn learn(&mut self, states: &States, weights: Option<&[f64]>, poll: Poll<'_>) -> Result<f64> {
        let (len, weight) = (states.iter().len(), |at: usize| weights.map_or(1.0, |all| all[at]));
        let mut bits = 0.0;
        if self.total_bits().is_some() {
            let mut distinct = WeightedStates::new(self.space());
            (0..len).try_for_each(|at| distinct.add(states.get(at), weight(at)))?;
            let (batch, weights) = distinct.batch(self.space())?;
            let log2_probs =
                self.now.density.each(&batch, |it, state| it.log2_prob(state), poll)?;
            bits -= log2_probs.iter().zip(weights).map(|(log2, weight)| log2 * weight).sum::<f64>();
        }
        let age = self.age + len as u64;
        if age as f64 > MAX_DRIFT * self.half_life || self.now.states.len() <= 32 + 16 * len {
            let new = (0..len)
                .map(|at| (states.get(at), weight(at) * self.factor((len - 1 - at) as f64)));
            let rebuilt = self.rebuild(self.aged(len).chain(new), self.now.seen + age, poll)?;
            self.replace(rebuilt);
            return Ok(bits);
        }
        let mut grown: Vec<_> = (0..len)
            .map(|at| weight(at) / self.factor((self.age + 1) as f64 + at as f64))
            .collect();
        let Remembered { states: table, density, scale, .. } = &mut self.now;
        states.iter().zip(&grown).try_for_each(|(state, &weight)| table.add(state, weight))?;
        grown.iter_mut().for_each(|weight| *weight *= *scale);
        sharing_cap(&mut **density, table.nbytes(), |it| it.learn(states, Some(&grown), poll))?;
        self.age = age;
        if self.nbytes() > self.max_bytes() { Err(over_cap(self.max_bytes())) } else { Ok(bits) }
    }

    /// Adds the other's weights as they stand, as if both had seen their latest states just now.
    fn merge_from(&mut self, other: &dyn Density, poll: Poll<'_>) -> Result<()> {
        let other = (other as &dyn Any).downcast_ref::<Self>();
        let other =
            other.filter(|it| it.half_life == self.half_life).ok_or_else(|| unlike("half_life"))?;
        self.empty.try_clone()?.merge(&*other.empty, poll)?;
        let seen = (self.now.seen + self.age).max(other.now.seen + other.age);
        let rebuilt = self.rebuild(self.aged(0).chain(other.aged(0)), seen, poll)?;
        self.replace(rebuilt);
        Ok(())
    }
}

impl ModelState for Forgetting {
    fn count(&self) -> u64 {
        self.total() as u64
    }

    fn nbytes(&self) -> usize {
        self.now.states.nbytes() + self.now.density.nbytes()
    }

    fn max_bytes(&self) -> usize {
        self.empty.max_bytes()
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        self.empty.apply_cap(max_bytes);
        self.now.density.apply_cap(max_bytes);
    }

    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        out.integer(FORGETTING);
        out.float(self.half_life);
        self.empty.write(out, poll)?;
        out.integer(self.is_scaled);
        out.integer(self.age);
        out.integer(self.now.seen);
        self.now.states.save(out);
        self.now.density.write(out, poll)
    }
}

/// Only what was there at a `begin` has that transaction open. Whatever a rebuild made has none.
impl Undo for Forgetting {
    fn begin(&mut self) {
        self.savepoints.push(ForgettingSavepoint { age: self.age, replaced: None });
        self.now.states.begin();
        self.now.density.begin();
    }

    fn commit(&mut self) {
        let mut replaced = self.savepoints.pop().and_then(|savepoint| savepoint.replaced);
        let begun = replaced.as_mut().unwrap_or(&mut self.now);
        begun.states.commit();
        begun.density.commit();
        if let Some(outer) = self.savepoints.last_mut().filter(|outer| outer.replaced.is_none()) {
            outer.replaced = replaced;
        }
    }

    fn undo(&mut self) {
        let Some(ForgettingSavepoint { age, replaced }) = self.savepoints.pop() else { return };
        if let Some(mut replaced) = replaced {
            replaced.density.apply_cap(self.max_bytes());
            self.now = replaced;
        }
        self.age = age;
        self.now.states.undo();
        self.now.density.undo();
    }
}
