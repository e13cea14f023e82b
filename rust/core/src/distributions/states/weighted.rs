//! Distinct states, each with the weight of all its occurrences.

use super::space::{Space, States};
use crate::support::key_set::KeySet;
use crate::support::memory::try_copy;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::support::undo::Undo;
use crate::support::undo_vec::UndoVec;
use crate::{Error, Result};

/// States in the order of their first arrival.
pub struct WeightedStates {
    states: KeySet,
    weights: UndoVec<f64>,
}

impl WeightedStates {
    pub fn new(space: &Space) -> Self {
        Self::of_words(space.words())
    }

    /// A table of any rows of `words` words.
    pub fn of_words(words: usize) -> Self {
        Self { states: KeySet::new(words), weights: UndoVec::new(Vec::new()) }
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { states: self.states.try_clone()?, weights: self.weights.try_clone()? })
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn nbytes(&self) -> usize {
        self.states.nbytes() + self.weights.nbytes()
    }

    pub fn weight(&self, state: &[u64]) -> f64 {
        self.states.find(state).map_or(0.0, |at| self.weights[at as usize])
    }

    pub fn get(&self, at: usize) -> (&[u64], f64) {
        (self.states.key(at as u32), self.weights[at])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u64], f64)> {
        self.states.keys().zip(self.weights.iter().copied())
    }

    /// Adds to a state's weight. A weight of zero adds no state.
    #[inline]
    pub fn add(&mut self, state: &[u64], weight: f64) -> Result<()> {
        if weight > 0.0 {
            self.weights.reserve(1, 1)?;
            match self.states.insert(state)? {
                at if at as usize == self.weights.len() => drop(self.weights.push(weight)),
                at => *self.weights.edit(at) += weight,
            }
        }
        Ok(())
    }

    /// The states as a batch, and their weights.
    pub fn batch(&self, space: &Space) -> Result<(States, Vec<f64>)> {
        let mut states = States::zeros(space.words(), self.len())?;
        for (out, (state, _)) in states.data.chunks_exact_mut(space.words()).zip(self.iter()) {
            out.copy_from_slice(state);
        }
        Ok((states, try_copy(&self.weights)?))
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.integer(self.len() as u64);
        for (state, weight) in self.iter() {
            state.iter().for_each(|&word| out.integer(word));
            out.count(weight);
        }
    }

    pub fn load(input: &mut StateReader<'_>, space: &Space) -> Result<Self> {
        let (mut table, mut state) = (Self::new(space), vec![0; space.words()]);
        for _ in 0..input.length()? {
            for word in &mut state {
                *word = input.integer(u64::MAX)?;
            }
            table.add(&state, input.count()?)?;
        }
        space.adopt(table.batch(space)?.0.data).map_err(|_| damaged())?;
        Ok(table)
    }
}

impl Undo for WeightedStates {
    fn begin(&mut self) {
        self.states.begin();
        self.weights.begin();
    }

    fn commit(&mut self) {
        self.states.commit();
        self.weights.commit();
    }

    fn undo(&mut self) {
        self.states.undo();
        self.weights.undo();
    }
}

/// The sum of the weights of `len` rows, which are one each if none are given.
pub fn total_weight(len: usize, weights: Option<&[f64]>) -> Result<f64> {
    let Some(weights) = weights else { return Ok(len as f64) };
    if weights.len() != len {
        return Err(Error::Argument(format!("{len} rows need {len} counts")));
    }
    match weights.iter().find(|weight| !(0.0..f64::INFINITY).contains(*weight)) {
        Some(bad) => {
            Err(Error::Argument(format!("counts must be finite and not negative, not {bad}")))
        }
        None => Ok(weights.iter().sum()),
    }
}

/// Refuses a total that floats could no longer count up to.
pub fn check_total(total: f64) -> Result<()> {
    if total < crate::MAX_COUNT {
        return Ok(());
    }
    Err(Error::Argument("the counts must stay below 2^53 in all".into()))
}
