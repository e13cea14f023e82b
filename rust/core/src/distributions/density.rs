//! What the estimators of a distribution have in common.

use std::any::Any;

use crate::distributions::marginal::cell;
use crate::distributions::recoding::Recoding;
use crate::distributions::states::network::Network;
use crate::distributions::states::repeats::repeats;
use crate::distributions::states::space::{Space, States};
use crate::distributions::states::weighted::{check_total, total_weight};
use crate::support::memory::{over_cap, try_filled};
use crate::support::model::{ModelState, TryClone};
use crate::support::polling::{Pacer, no_poll};
use crate::support::undo::{Undo, atomically};
use crate::{Error, Poll, Result};

// The first number of each kind's saved form.
pub(crate) const BINARIZED: u8 = 0;
pub(crate) const FREQUENCY: u8 = 1;
/// Binarized CTW whose total is not a whole number.
pub(crate) const WEIGHTED_BINARIZED: u8 = 2;
pub(crate) const BLEND: u8 = 3;
pub(crate) const CACHE: u8 = 4;
pub(crate) const FORGETTING: u8 = 5;

/// A batch that outnumbers the states is answered from their table, if there are at most so many.
const MAX_LOOKED_UP: usize = 1 << 12;

/// An estimate of a distribution over a [`Space`]. States must have been packed by that space.
///
/// Queries take `&mut self` for scratch space only.
pub trait Density: ModelState + Undo + Any {
    /// The states' space.
    fn space(&self) -> &Space;
    /// The weight of all states learned.
    fn total(&self) -> f64;
    /// The code length of all that was learned, if the estimator has one.
    fn total_bits(&self) -> Option<f64>;
    /// Each network that binarized CTW mixes, and its posterior weight among them.
    fn order_weights(&self) -> Vec<(&Network, f64)> {
        Vec::new()
    }
    /// log₂ of a state's probability.
    fn log2_prob(&mut self, state: &[u64]) -> f64;
    /// A state's probability, which may underflow.
    fn prob(&mut self, state: &[u64]) -> f64 {
        libm::exp2(self.log2_prob(state))
    }
    /// log₂ of a state's probability, and what one more occurrence of it would do.
    fn recoding(&mut self, state: &[u64]) -> (f64, Recoding);
    /// ρ(1−ρ′)/(ρ′−ρ), where ρ′ is the state's probability after one more occurrence of it.
    fn pseudo_count(&mut self, state: &[u64]) -> f64 {
        self.recoding(state).1.pseudo_count_or(self.total())
    }
    /// The joint distribution of distinct `fields`, the last varying fastest.
    fn marginal(&mut self, fields: &[usize], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// Independent draws.
    fn sample(&mut self, len: usize, seed: u64, poll: Poll<'_>) -> Result<States>;
    /// Copies the model behind the trait object, for [`TryClone`].
    #[doc(hidden)]
    fn clone_boxed(&self) -> Result<Box<dyn Density>>;
    /// Learns states inside the caller's transaction, and returns the bits that they cost.
    #[doc(hidden)]
    fn learn(&mut self, states: &States, weights: Option<&[f64]>, poll: Poll<'_>) -> Result<f64>;
    /// Does [`learn`](Self::learn) outside any transaction. A failure changes nothing.
    #[doc(hidden)]
    fn learn_atomically(
        &mut self,
        states: &States,
        weights: Option<&[f64]>,
        poll: Poll<'_>,
    ) -> Result<f64> {
        atomically(self, |density| density.learn(states, weights, poll))
    }
    /// Learns what `other` has, inside the caller's transaction.
    #[doc(hidden)]
    fn merge_from(&mut self, other: &dyn Density, poll: Poll<'_>) -> Result<()>;
}

impl dyn Density {
    /// Learns each state once, and returns what `update_with` does.
    pub fn update(&mut self, states: &States) -> Result<f64> {
        self.update_with(states, None, &mut no_poll)
    }

    /// Learns each state with its weight, or else once. A failure changes nothing.
    ///
    /// Returns the bits that the states cost, or zero if the estimator has no code length.
    pub fn update_with(
        &mut self,
        states: &States,
        weights: Option<&[f64]>,
        poll: Poll,
    ) -> Result<f64> {
        let total = total_weight(states.iter().len(), weights)?;
        check_total(self.total() + total)?;
        if states.iter().len() == 0 {
            return Ok(0.0);
        }
        self.learn_atomically(states, weights, poll)
    }

    /// Learns all that `other` has learned. A failure changes nothing.
    pub fn merge(&mut self, other: &dyn Density, poll: Poll<'_>) -> Result<()> {
        if self.space() != other.space() {
            return Err(unlike("fields"));
        }
        check_total(self.total() + other.total())?;
        atomically(self, |density| density.merge_from(other, poll))
    }

    /// The probability of each state. They agree with [`prob`](Density::prob) to rounding.
    pub fn probs(&mut self, states: &States, poll: Poll<'_>) -> Result<Vec<f64>> {
        if self.space().size() > states.iter().len().min(MAX_LOOKED_UP) as f64 {
            return self.each(states, |density, state| density.prob(state), poll);
        }
        let fields = Vec::from_iter(0..self.space().slots.len());
        let (table, space) = (self.marginal(&fields, poll)?, self.space());
        let mut answers = try_filled(0.0, states.iter().len())?;
        for (answer, state) in answers.iter_mut().zip(states.iter()) {
            *answer = table[cell(space, &fields, state)];
        }
        Ok(answers)
    }

    /// Asks `query` about each state.
    pub fn each(
        &mut self,
        states: &States,
        query: impl Fn(&mut dyn Density, &[u64]) -> f64,
        poll: Poll<'_>,
    ) -> Result<Vec<f64>> {
        let mut pacer = Pacer::new(poll);
        let mut answers = try_filled(0.0, states.iter().len())?;
        for (at, earlier) in repeats(states, &[])?.enumerate() {
            answers[at] = match earlier {
                Some(earlier) => pacer.add(8).map(|()| answers[earlier])?,
                None => pacer.step().map(|()| query(self, states.get(at)))?,
            };
        }
        Ok(answers)
    }
}

/// Runs `work` on a part of a model, whose other parts take `others` bytes of the same cap.
pub(crate) fn sharing_cap<D: Density + ?Sized, T>(
    part: &mut D,
    others: usize,
    work: impl FnOnce(&mut D) -> Result<T>,
) -> Result<T> {
    let cap = part.max_bytes();
    let room = cap.checked_sub(others).ok_or_else(|| over_cap(cap))?;
    part.apply_cap(room);
    let result = work(part);
    part.apply_cap(cap);
    result.map_err(|error| if error == over_cap(room) { over_cap(cap) } else { error })
}

impl TryClone for Box<dyn Density> {
    fn try_clone(&self) -> Result<Self> {
        self.clone_boxed()
    }
}

pub(crate) fn unlike(what: &str) -> Error {
    Error::Argument(format!("cannot merge estimators with different {what}"))
}
