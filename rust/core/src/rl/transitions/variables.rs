//! The variables of one step, numbered: the state's fields, the action, the next state's fields,
//! their changes, and the termination.

use std::ops::Range;

use crate::Result;
use crate::distributions::Space;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variables {
    pub fields: usize,
    /// The largest code of each variable.
    pub largest: Vec<u64>,
}

impl Variables {
    pub fn new(space: &Space, actions: u64) -> Self {
        let state = space.largest_codes();
        let changes: Vec<_> = state.iter().map(|largest| 2 * largest).collect();
        Self {
            fields: state.len(),
            largest: [&state[..], &[actions - 1], &state, &changes, &[1]].concat(),
        }
    }

    pub fn action(&self) -> usize {
        self.fields
    }

    pub fn next(&self, field: usize) -> usize {
        self.fields + 1 + field
    }

    pub fn next_state(&self) -> Range<usize> {
        self.next(0)..self.next(self.fields)
    }

    pub fn change(&self, field: usize) -> usize {
        2 * self.fields + 1 + field
    }

    pub fn terminated(&self) -> usize {
        3 * self.fields + 1
    }

    /// A field's change for its present value, and the other way round. With the next value, either
    /// gives the other.
    pub fn twin(&self, variable: usize) -> Option<usize> {
        let field = variable.checked_sub(self.change(0)).filter(|&field| field < self.fields);
        field.or((variable < self.fields).then(|| self.change(variable)))
    }

    /// How many pairs of a state and an action there are.
    pub fn pairs(&self) -> f64 {
        self.largest[..=self.action()].iter().map(|&largest| largest as f64 + 1.0).product()
    }

    pub fn zeros(&self) -> Vec<u64> {
        vec![0; self.largest.len()]
    }

    /// Sets a field of the next state, and its change.
    #[inline]
    pub fn set_next(&self, values: &mut [u64], field: usize, code: u64) {
        values[self.next(field)] = code;
        values[self.change(field)] = code + self.largest[field] - values[field];
    }

    /// The code that a change leads to. One that would leave the field stops at its edge.
    #[inline]
    pub fn changed(&self, field: usize, from: u64, change: u64) -> u64 {
        (from + change).saturating_sub(self.largest[field]).min(self.largest[field])
    }

    /// The space in which these variables pack.
    pub fn space_of(&self, variables: &[usize]) -> Result<Space> {
        Space::new(&variables.iter().map(|&at| self.largest[at]).chain([0]).collect::<Vec<_>>())
    }
}
