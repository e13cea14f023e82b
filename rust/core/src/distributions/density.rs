//! What the estimators of a distribution have in common.

use std::any::Any;

use super::{BinarizedCtw, Frequency, Space, States};
use crate::support::memory::{check_new_cap, try_filled};
use crate::support::polling::pace;
use crate::support::saving::{MAX_COUNT, Reader, Writer};
use crate::support::undo::{Undo, atomically};
use crate::{Error, Poll, Result};

pub(crate) const BINARIZED: u8 = 0;
pub(crate) const FREQUENCY: u8 = 1;

/// An estimate of a distribution over a [`Space`]. States must have been packed by that space.
///
/// Queries take `&mut self` for scratch space only.
pub trait Density: Undo + Any + Send + Sync {
    /// The states' space.
    fn space(&self) -> &Space;
    /// How many states were learned.
    fn count(&self) -> u64;
    /// The bytes that the counts take.
    fn nbytes(&self) -> usize;
    /// The cap on [`nbytes`](Self::nbytes).
    fn max_bytes(&self) -> usize;
    /// Moves the cap.
    fn set_max_bytes(&mut self, max_bytes: usize);
    /// log₂ of a state's probability.
    fn log2_prob(&mut self, state: &[u64]) -> f64;
    /// A state's probability, which may underflow.
    fn prob(&mut self, state: &[u64]) -> f64 {
        libm::exp2(self.log2_prob(state))
    }
    /// ρ(1−ρ′)/(ρ′−ρ), where ρ′ is the state's probability after one more sight of it.
    fn pseudo_count(&mut self, state: &[u64]) -> f64;
    /// The joint distribution of distinct `fields`, the last varying fastest.
    fn marginal(&mut self, fields: &[usize], poll: Poll<'_>) -> Result<Vec<f64>>;
    /// Independent draws.
    fn sample(&mut self, len: usize, seed: u64, poll: Poll<'_>) -> Result<States>;
    /// An independent copy.
    fn try_clone(&self) -> Result<Box<dyn Density>>;
    /// Writes what [`load_density`] reads.
    fn save(&self, out: &mut Writer, poll: Poll<'_>) -> Result<()>;

    /// The work of `update`, which needs a transaction. `counts` sum to `total`.
    fn learn(
        &mut self,
        states: &States,
        counts: Option<&[u64]>,
        total: u64,
        poll: Poll<'_>,
    ) -> Result<f64>;
    /// The work of `merge`, which needs a transaction.
    fn absorb(&mut self, other: &dyn Density, poll: Poll<'_>) -> Result<()>;
}

impl dyn Density {
    /// Learns each state `counts` times, or else once. A failure changes nothing.
    ///
    /// Returns the bits that the states cost, or zero if the estimator has no code length.
    pub fn update(&mut self, states: &States, counts: Option<&[u64]>, poll: Poll) -> Result<f64> {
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
        atomically(self, |density| density.absorb(other, poll))
    }

    /// Moves the cap, but not below the memory in use.
    pub fn move_cap(&mut self, max_bytes: usize) -> Result<()> {
        check_new_cap(max_bytes, self.nbytes()).map(|()| self.set_max_bytes(max_bytes))
    }

    /// Asks `query` about each state.
    pub fn each(
        &mut self,
        states: &States,
        query: impl Fn(&mut dyn Density, &[u64]) -> f64,
        poll: Poll<'_>,
    ) -> Result<Vec<f64>> {
        let mut answers = try_filled(0.0, states.iter().len())?;
        for (at, (answer, state)) in answers.iter_mut().zip(states.iter()).enumerate() {
            pace(at, poll)?;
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

/// Reads what [`Density::save`] wrote.
pub fn load_density(input: &mut Reader<'_>, poll: Poll<'_>) -> Result<Box<dyn Density>> {
    Ok(match input.integer(FREQUENCY.into())? as u8 {
        BINARIZED => Box::new(BinarizedCtw::load(input, poll)?),
        _ => Box::new(Frequency::load(input, poll)?),
    })
}

pub(crate) fn unlike(what: &str) -> Error {
    Error::Argument(format!("cannot merge estimators with different {what}"))
}
