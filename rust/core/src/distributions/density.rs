//! What the estimators of a distribution have in common.

use std::any::Any;

use crate::distributions::states::space::{Space, States};
use crate::support::memory::try_filled;
use crate::support::model::{ModelState, TryClone};
use crate::support::polling::{Pacer, no_poll};
use crate::support::saving::MAX_COUNT;
use crate::support::undo::{Undo, atomically};
use crate::{Error, Poll, Result};

pub(crate) const BINARIZED: u8 = 0;
pub(crate) const FREQUENCY: u8 = 1;

/// An estimate of a distribution over a [`Space`]. States must have been packed by that space.
///
/// Queries take `&mut self` for scratch space only.
pub trait Density: ModelState + Undo + Any {
    /// The states' space.
    fn space(&self) -> &Space;
    /// log₂ of a state's probability.
    fn log2_prob(&mut self, state: &[u64]) -> f64;
    /// A state's probability, which may underflow.
    fn prob(&mut self, state: &[u64]) -> f64 {
        libm::exp2(self.log2_prob(state))
    }
    /// ρ(1−ρ′)/(ρ′−ρ), where ρ′ is the state's probability after one more occurrence of it.
    fn pseudo_count(&mut self, state: &[u64]) -> f64;
    /// The joint distribution of distinct `fields`, the last varying fastest.
    fn marginal(&mut self, fields: &[usize], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// Independent draws.
    fn sample(&mut self, len: usize, seed: u64, poll: Poll<'_>) -> Result<States>;
    /// Copies the model behind the trait object, for [`TryClone`].
    #[doc(hidden)]
    fn clone_boxed(&self) -> Result<Box<dyn Density>>;
    /// Learns states inside the caller's transaction. `counts` sum to `total`.
    #[doc(hidden)]
    fn learn(
        &mut self,
        states: &States,
        counts: Option<&[u64]>,
        total: u64,
        poll: Poll<'_>,
    ) -> Result<f64>;
    /// Learns what `other` has, inside the caller's transaction.
    #[doc(hidden)]
    fn merge_from(&mut self, other: &dyn Density, poll: Poll<'_>) -> Result<()>;
}

impl dyn Density {
    /// Learns each state once, and returns what `update_with` does.
    pub fn update(&mut self, states: &States) -> Result<f64> {
        self.update_with(states, None, &mut no_poll)
    }

    /// Learns each state `counts` times, or else once. A failure changes nothing.
    ///
    /// Returns the bits that the states cost, or zero if the estimator has no code length.
    pub fn update_with(
        &mut self,
        states: &States,
        counts: Option<&[u64]>,
        poll: Poll,
    ) -> Result<f64> {
        let len = states.iter().len();
        if counts.is_some_and(|counts| counts.len() != len) {
            return Err(Error::Argument(format!("{len} states need {len} counts")));
        }
        let total =
            counts.map_or(len as u64, |all| all.iter().fold(0, |a, &b| b.saturating_add(a)));
        self.check_room(total)?;
        if total == 0 {
            return Ok(0.0);
        }
        atomically(self, |density| density.learn(states, counts, total, poll))
    }

    /// Learns all that `other` has learned. A failure changes nothing.
    pub fn merge(&mut self, other: &dyn Density, poll: Poll<'_>) -> Result<()> {
        if self.space() != other.space() {
            return Err(unlike("fields"));
        }
        self.check_room(other.count())?;
        atomically(self, |density| density.merge_from(other, poll))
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
        for (answer, state) in answers.iter_mut().zip(states.iter()) {
            pacer.step()?;
            *answer = query(self, state);
        }
        Ok(answers)
    }

    pub(crate) fn check_room(&self, more: u64) -> Result<()> {
        if self.count().saturating_add(more) < MAX_COUNT as u64 {
            return Ok(());
        }
        Err(Error::Argument("the counts must stay below 2^53 in all".into()))
    }
}

impl TryClone for Box<dyn Density> {
    fn try_clone(&self) -> Result<Self> {
        self.clone_boxed()
    }
}

pub(crate) fn unlike(what: &str) -> Error {
    Error::Argument(format!("cannot merge estimators with different {what}"))
}
