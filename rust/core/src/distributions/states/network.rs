//! Bayesian networks over fields.

use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::{Error, Result};

/// Each field with its parents, nearest first. Parents come before their children.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Network(pub(crate) Vec<(usize, Vec<usize>)>);

impl Network {
    /// Checks that `families` has each of `fields` fields once, after its distinct parents.
    pub fn new(fields: usize, families: Vec<(usize, Vec<usize>)>) -> Result<Self> {
        // For each field that has been placed, the latest family to name it.
        let mut named = vec![None; fields];
        let mut place = |(field, parents): &(usize, Vec<usize>)| {
            let mut name = |other: usize| named.get_mut(other).map(|by| by.replace(*field));
            name(*field) == Some(None)
                && parents.iter().all(|&p| matches!(name(p), Some(Some(by)) if by != *field))
        };
        if families.len() == fields && families.iter().all(&mut place) {
            return Ok(Self(families));
        }
        Err(Error::Argument("a network lists each field once, after its parents".into()))
    }

    /// The fields, parents first.
    pub fn order(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|&(field, _)| field)
    }

    /// `fields` and all their ancestors, parents first.
    pub(crate) fn ancestry(&self, fields: &[usize]) -> Vec<usize> {
        let mut needed = vec![false; self.0.len()];
        fields.iter().for_each(|&field| needed[field] = true);
        for (field, parents) in self.0.iter().rev() {
            if needed[*field] {
                parents.iter().for_each(|&parent| needed[parent] = true);
            }
        }
        self.order().filter(|&field| needed[field]).collect()
    }

    pub(crate) fn check_fields(&self, fields: usize) -> Result<()> {
        if self.0.len() == fields {
            return Ok(());
        }
        Err(Error::Argument(format!("the network has {} fields, not {fields}", self.0.len())))
    }

    pub(crate) fn save(&self, out: &mut StateWriter) {
        for (field, parents) in &self.0 {
            out.integer(*field as u64);
            out.integer(parents.len() as u64);
            parents.iter().for_each(|&parent| out.integer(parent as u64));
        }
    }

    pub(crate) fn load(fields: usize, input: &mut StateReader<'_>) -> Result<Self> {
        let mut index = || input.integer(fields as u64 - 1).map(|index| index as usize);
        let mut families = Vec::new();
        for _ in 0..fields {
            let (field, parents) = (index()?, index()?);
            families.push((field, (0..parents).map(|_| index()).collect::<Result<_>>()?));
        }
        Self::new(fields, families).map_err(|_| damaged())
    }
}
