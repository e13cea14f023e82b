//! The node rule of a Markov model: Pw is the Pe of the full context.

use super::rule::{Likelihoods, Rule, Shares};
use crate::Result;
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo_vec::UndoVec;

/// No weighting: only the full context predicts, as in a Markov model.
#[derive(Debug, Clone, Copy)]
pub struct Deepest;

impl Rule for Deepest {
    type Weight = ();
    const MIXES: bool = false;

    fn fresh(&self) {}

    fn shares(&self, (): (), _: u16, _: &[f64]) -> Shares {
        Shares { stop: 0.0, descend: 1.0, sum: 1.0 }
    }

    fn learn(&self, (): &mut (), _: u16, _: &mut [f64], _: Likelihoods) {}

    fn cut(&self, (): (), _: u16, _: u16, _: &[f64]) -> [(); 2] {
        [(); 2]
    }

    fn cut_leaf(&self, (): (), _: u16) {}

    fn save(&self, (): (), _: Option<u16>, _: &[f64], _: &mut StateWriter) {}

    fn load(
        &self,
        (): &mut (),
        _: Option<u16>,
        _: &mut UndoVec<f64>,
        _: &mut StateReader,
    ) -> Result<()> {
        Ok(())
    }
}
