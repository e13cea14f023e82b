//! What every sequence estimator does.

use std::any::Any;
use std::fmt::Debug;
use std::ops::Range;

use super::channel::{Channel, Transcript, bisect};
use super::symbols::Symbols;
use crate::support::memory::{over_cap, try_filled};
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo::Undo;
use crate::{Poll, Result};

/// What a model did to its estimator.
#[derive(Debug, Clone, Copy)]
pub enum Event {
    Learn(u32),
    Observe(u32),
    Restart,
}

/// A sequential distribution over the symbols `0..alphabet`. Callers pass no others.
///
/// Queries take `&mut self` only for scratch space. A call that fails may leave the estimator half
/// changed, so it belongs in a transaction.
pub trait Estimator: Undo + Any + Debug + Send + Sync {
    /// The probability that `symbol` comes next.
    fn prob(&mut self, symbol: u32) -> f64;
    /// Fills `out` with each symbol's probability.
    fn predict(&mut self, out: &mut [f64]);
    /// Learns a symbol, and returns the probability that it had.
    fn learn(&mut self, symbol: u32) -> Result<f64>;
    /// Writes the probability of each symbol in `span` of a sequence that follows a restart, and of
    /// which nothing is learned.
    fn score(&self, symbols: &[u32], span: Range<usize>, out: &mut [f64]);
    /// The bytes that count towards the memory cap.
    fn nbytes(&self) -> usize;
    /// A copy with no open transaction.
    fn try_clone(&self) -> Result<Box<dyn Estimator>>;
    /// Writes all that has been learned, exactly.
    fn save(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()>;
    /// Replaces the state with what [`save`](Self::save) wrote.
    fn load(&mut self, input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<()>;

    /// Enters a symbol in the context without learning it.
    fn observe(&mut self, _symbol: u32) -> Result<()> {
        Ok(())
    }

    /// Makes the context that of a sequence's start.
    fn restart(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether [`score`](Self::score) is as quick on a late span as on an early one.
    fn scores_in_pieces(&self) -> bool {
        true
    }

    /// The `k` likeliest symbols with their probabilities, best first, if the estimator can find
    /// them without its whole distribution.
    fn top(&mut self, _k: usize) -> Result<Option<Vec<(u32, f64)>>> {
        Ok(None)
    }

    /// Moves the memory cap of an estimator that grows.
    fn set_max_bytes(&mut self, _max_bytes: usize) {}

    /// Whether a failed [`learn`](Self::learn) changes nothing, and so needs no transaction.
    fn learns_atomically(&self) -> bool {
        false
    }

    /// Takes notice that these symbols, some perhaps gaps, will soon be learned, with a restart before
    /// each of `starts`.
    fn fetch_ahead(&self, _symbols: &[u32], _starts: &[usize]) {}

    /// Finishes the work that [`learn_each`](Self::learn_each) has put off.
    fn settle(&mut self, _poll: Poll<'_>) -> Result<()> {
        Ok(())
    }

    /// Learns symbols, and writes the probability that each had. Until [`settle`](Self::settle),
    /// the estimator may only learn in this way, restart, or be undone.
    fn learn_each(&mut self, symbols: &[u32], probabilities: &mut [f64]) -> Result<()> {
        for (&symbol, probability) in symbols.iter().zip(probabilities) {
            *probability = self.learn(symbol)?;
        }
        Ok(())
    }

    /// Learns symbols, and writes the distribution before each as one of `rows`.
    fn trace(&mut self, symbols: &[u32], rows: &mut [f64]) -> Result<()> {
        trace_by_steps(self, symbols, rows)
    }

    /// Learns symbols from their counts alone and returns their cost in bits, if that is possible
    /// and quicker than single steps.
    fn learn_by_counting(&mut self, _: Symbols<'_>, _: Poll<'_>) -> Result<Option<f64>> {
        Ok(None)
    }

    /// Finds the next symbol through `channel`, learns it and returns it. `scratch` has a place
    /// for each symbol.
    fn transmit(&mut self, channel: &mut dyn Channel, scratch: &mut [f64]) -> Result<u32> {
        transmit_by_steps(self, channel, scratch)
    }

    /// Does [`transmit`](Self::transmit) for each place in `symbols`.
    fn receive(
        &mut self,
        channel: &mut dyn Channel,
        scratch: &mut [f64],
        symbols: &mut [u32],
    ) -> Result<()> {
        symbols
            .iter_mut()
            .try_for_each(|place| self.transmit(channel, scratch).map(|it| *place = it))
    }

    /// Learns known symbols, and writes down what [`transmit`](Self::transmit) would ask.
    fn transcribe(
        &mut self,
        symbols: &[u32],
        scratch: &mut [f64],
        transcript: &mut Transcript,
    ) -> Result<()> {
        transcribe_by_steps(self, symbols, scratch, transcript)
    }

    /// Whether the state is the same, bit for bit, as after any other way of learning the data.
    fn is_canonical(&self) -> bool {
        true
    }

    /// Makes the state canonical, which changes predictions only in their rounding.
    fn make_canonical(&mut self, _poll: Poll<'_>) -> Result<()> {
        Ok(())
    }

    /// Takes a canonical state through `events`, and makes it canonical again. Between two such
    /// calls, all other changes must have been undone.
    fn replay(&mut self, _events: &[Event], _poll: Poll<'_>) -> Result<()> {
        unreachable!("an estimator that is always canonical has no canonical copy")
    }
}

/// Room for one distribution, unless that alone would pass the memory cap.
pub(super) fn distribution_space(alphabet: u32, max_bytes: usize) -> Result<Vec<f64>> {
    if alphabet as usize > max_bytes / size_of::<f64>() {
        return Err(over_cap(max_bytes));
    }
    try_filled(0.0, alphabet as usize)
}

pub(super) fn trace_by_steps(
    estimator: &mut (impl Estimator + ?Sized),
    symbols: &[u32],
    rows: &mut [f64],
) -> Result<()> {
    let alphabet = rows.len() / symbols.len().max(1);
    for (&symbol, row) in symbols.iter().zip(rows.chunks_exact_mut(alphabet.max(1))) {
        estimator.predict(row);
        estimator.learn(symbol)?;
    }
    Ok(())
}

pub(super) fn transcribe_by_steps(
    estimator: &mut (impl Estimator + ?Sized),
    symbols: &[u32],
    scratch: &mut [f64],
    transcript: &mut Transcript,
) -> Result<()> {
    let mut symbols = symbols.iter().enumerate();
    symbols
        .try_for_each(|(at, &it)| estimator.transmit(transcript.about(at, it), scratch).map(drop))
}

pub(super) fn transmit_by_steps(
    estimator: &mut (impl Estimator + ?Sized),
    channel: &mut dyn Channel,
    scratch: &mut [f64],
) -> Result<u32> {
    estimator.predict(scratch);
    let symbol = bisect(channel, scratch);
    estimator.learn(symbol)?;
    Ok(symbol)
}
