//! The cost of sequences under a frozen model, on any number of threads.

use super::cost::CodeLength;
use super::estimator::Estimator;
use super::many::{SHORT, Sequences, stretches};
use super::model::SequenceModel;
use crate::support::memory::try_filled;
use crate::support::polling::{in_pieces, no_poll};
use crate::support::threads::{for_each, thread_count};
use crate::{Poll, Result};

/// Each thread gets about this many jobs, so that one long sequence idles none for long.
const JOBS_PER_THREAD: usize = 16;

impl SequenceModel {
    /// The cost in bits of a sequence from a fresh context, with nothing learned along the way.
    ///
    /// ```
    /// let mut kt = contextree::sequences::SequenceModel::ctw(0, 2)?;
    /// kt.update(&[0u8])?;
    /// assert_eq!(kt.score(&[1, 1, 1])?, 6.0);
    /// # Ok::<(), contextree::Error>(())
    /// ```
    pub fn score(&self, symbols: &[u32]) -> Result<f64> {
        Ok(self.score_many_with(Sequences::new(symbols, &[symbols.len()])?, 1, &mut no_poll)?[0])
    }

    /// Does [`score`](Self::score) for each sequence. With `threads` 0, each core has a thread.
    pub fn score_many_with(
        &self,
        many: Sequences<'_>,
        threads: usize,
        poll: Poll<'_>,
    ) -> Result<Vec<f64>> {
        many.check(self.alphabet())?;
        let (threads, mut costs) = (thread_count(threads)?, try_filled(0.0, many.len())?);
        let size = many.len().div_ceil(threads * JOBS_PER_THREAD).max(1);
        let mut jobs = Vec::from_iter((0..).step_by(size).zip(costs.chunks_mut(size)));
        for_each(&mut jobs, threads, poll, |(first, costs), poll| {
            let mut scratch = Vec::new();
            (*first..).zip(costs.iter_mut()).try_for_each(|(at, cost)| {
                poll()?;
                frozen_cost(self.estimator(), many.get(at), &mut scratch, poll)
                    .map(|bits| *cost = bits)
            })
        })?;
        Ok(costs)
    }
}

fn frozen_cost(
    estimator: &dyn Estimator,
    sequence: &[u32],
    scratch: &mut Vec<f64>,
    poll: Poll<'_>,
) -> Result<f64> {
    let mut length = CodeLength::new();
    for stretch in stretches(sequence) {
        let mut work = |span: std::ops::Range<usize>| {
            scratch.clear();
            scratch.try_reserve(span.len())?;
            scratch.resize(span.len(), 0.0);
            estimator.score(stretch, span, scratch);
            length.add(scratch.iter().copied());
            Ok(())
        };
        if stretch.len() > SHORT && estimator.scores_in_pieces() {
            in_pieces(stretch.len(), poll, work)?;
        } else {
            work(0..stretch.len())?;
        }
    }
    Ok(length.bits())
}
