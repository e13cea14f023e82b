//! Walkers that follow a policy through a model.

use super::model::TransitionModel;
use crate::distributions::{States, cell};
use crate::support::memory::append;
use crate::support::polling::Pacer;
use crate::{Error, Poll, Result};

/// The probability of each action, in rows end to end.
#[derive(Debug, Clone, Copy)]
pub enum PolicyRows<'a> {
    /// A row for each state of the space, with the last field varying fastest.
    ByState(&'a [f64]),
    /// A row for each walker, wherever it is.
    ByWalker(&'a [f64]),
}

/// What some walkers did, in order of time and then of walker.
#[derive(Debug, Clone, Default)]
pub struct Walked {
    /// Where each step began and then where each walker is now, as rows of codes end to end.
    pub states: Vec<u64>,
    /// Each step's action.
    pub actions: Vec<u64>,
    /// Its mean reward.
    pub rewards: Vec<f64>,
    /// Whether it ended its episode.
    pub terminated: Vec<bool>,
}

fn draw_action(chances: &[f64], rng: &mut fastrand::Rng) -> u64 {
    let mut left = rng.f64() * chances.iter().sum::<f64>();
    let drawn = chances.iter().position(|chance| {
        left -= chance;
        left < 0.0
    });
    drawn.or_else(|| chances.iter().rposition(|&chance| chance > 0.0)).unwrap_or(0) as u64
}

impl TransitionModel {
    /// Takes each of `walkers` through `steps` steps. One goes back to a start when it terminates,
    /// and otherwise with chance 1 − `discount` after each step.
    pub fn walk(
        &mut self,
        mut walkers: States,
        policy: PolicyRows<'_>,
        steps: usize,
        discount: f64,
        seed: u64,
        poll: Poll<'_>,
    ) -> Result<Walked> {
        let (space, mut rng) = (self.space().clone(), fastrand::Rng::with_seed(seed));
        let (fields, actions) = (Vec::from_iter(0..space.slots.len()), self.actions());
        let (rows, wanted) = match policy {
            PolicyRows::ByState(rows) => (rows, space.size()),
            PolicyRows::ByWalker(rows) => (rows, walkers.iter().len() as f64),
        };
        if rows.len() as f64 != wanted * actions as f64 {
            return Err(Error::Argument(format!("the policy needs {wanted} rows of {actions}")));
        }
        let (mut walked, mut pacer) = (Walked::default(), Pacer::new(poll));
        append(&mut walked.states, &space.unpack(&walkers)?)?;
        for _ in 0..steps {
            pacer.add(256 * fields.len() * walkers.iter().len())?;
            let chosen = Vec::from_iter(walkers.iter().enumerate().map(|(walker, state)| {
                let is_by_state = matches!(policy, PolicyRows::ByState(_));
                let row = if is_by_state { cell(&space, &fields, state) } else { walker };
                draw_action(&rows[row * actions..][..actions], &mut rng)
            }));
            let mut drawn = self.draw(&walkers, &chosen, true, rng.u64(..), pacer.poll)?;
            for (next, &ended) in drawn.next_states.chunks_mut(fields.len()).zip(&drawn.terminated)
            {
                if ended || rng.f64() >= discount {
                    next.copy_from_slice(&self.draw_starts(1, rng.u64(..), pacer.poll)?);
                }
            }
            walkers = space.pack(&drawn.next_states)?;
            append(&mut walked.states, &drawn.next_states)?;
            append(&mut walked.actions, &chosen)?;
            append(&mut walked.rewards, &drawn.rewards)?;
            append(&mut walked.terminated, &drawn.terminated)?;
        }
        Ok(walked)
    }
}
