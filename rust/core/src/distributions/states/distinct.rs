//! Batches reduced to their distinct states, since the estimators depend on counts alone.

use super::space::{Space, States};
use crate::Result;
use crate::support::memory::try_filled;

/// The words of states sorted at one go, which bounds both scratch memory and the time between
/// polls.
const PIECE_WORDS: usize = 1 << 20;

/// Distinct states in rising order, each with a positive count.
pub struct DistinctStates {
    pub states: States,
    pub counts: Vec<f64>,
}

impl DistinctStates {
    /// Batches that together hold `states`, each `counts` times or else once.
    pub fn pieces<'a>(
        space: &'a Space,
        states: &'a States,
        counts: Option<&'a [f64]>,
    ) -> impl Iterator<Item = Result<Self>> {
        let step = PIECE_WORDS / states.words;
        states.data.chunks(step * states.words).enumerate().map(move |(piece, data)| {
            Self::gather(space, data, |index| counts.map_or(1.0, |all| all[piece * step + index]))
        })
    }

    /// The same states, packed and sorted as `to` arranges them.
    pub fn rearranged(&self, from: &Space, to: &Space) -> Result<Self> {
        let mut moved = States::zeros(to.words(), self.counts.len())?;
        for (state, out) in self.states.iter().zip(moved.data.chunks_exact_mut(to.words())) {
            to.repack(from, state, out);
        }
        Self::gather(to, &moved.data, |index| self.counts[index])
    }

    fn gather(space: &Space, data: &[u64], count: impl Fn(usize) -> f64) -> Result<Self> {
        let words = space.words();
        let len = data.len() / words;
        let mut batch = Self { states: States::zeros(words, 0)?, counts: Vec::new() };
        batch.states.data.try_reserve_exact(data.len())?;
        batch.counts.try_reserve_exact(len)?;
        if space.bits <= (4 * len).ilog2() {
            let mut histogram = try_filled(0.0, 1 << space.bits)?;
            for (index, &state) in data.iter().enumerate() {
                histogram[state as usize] += count(index);
            }
            (0..).zip(histogram).for_each(|(state, count)| batch.push(&[state], count));
            return Ok(batch);
        }
        let state = |index: usize| &data[index * words..][..words];
        let mut order = Vec::new();
        order.try_reserve_exact(len)?;
        order.extend((0..len).map(|index| (state(index)[words - 1], index)));
        order.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| state(a.1).iter().rev().cmp(state(b.1).iter().rev()))
        });
        for run in order.chunk_by(|a, b| a.0 == b.0 && state(a.1) == state(b.1)) {
            batch.push(state(run[0].1), run.iter().map(|&(_, index)| count(index)).sum());
        }
        Ok(batch)
    }

    #[inline]
    fn push(&mut self, state: &[u64], count: f64) {
        if count > 0.0 {
            self.states.data.extend_from_slice(state);
            self.counts.push(count);
        }
    }
}
