//! A caller's own estimator, under the same calls and the same coder as the built-in ones.

use std::fmt;
use std::ops::Range;

use super::estimator::{Estimator, distribution_space};
use super::model::SequenceModel;
use super::recipe::check_alphabet;
use crate::support::memory::try_copy;
use crate::support::model::DEFAULT_MAX_BYTES;
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo::Undo;
use crate::{Error, Poll, Result};

/// The least probability that a symbol which occurs may have had. Mixtures rely on it.
const LEAST_PROBABILITY: f64 = 1e-39;

/// An estimator of your own. [`SequenceModel::custom`] makes a model of it.
///
/// The same symbols must lead to the same probabilities, bit for bit, wherever the data is decoded.
/// Each call on many symbols clones the predictor once, so that the call can be undone.
///
/// ```
/// use contextree::sequences::{Predictor, SequenceModel, SymbolVec, decode, encode};
///
/// /// Expects each bit to repeat the one before.
/// #[derive(Clone)]
/// struct Sticky(u32);
///
/// impl Predictor for Sticky {
///     fn predict(&self, out: &mut [f64]) {
///         out.fill(0.01);
///         out[self.0 as usize] = 0.99;
///     }
///
///     fn learn(&mut self, symbol: u32) {
///         self.0 = symbol;
///     }
/// }
///
/// let symbols = [[0u8; 500], [1; 500]].concat();
/// let mut model = SequenceModel::custom("sticky", 2, Sticky(0))?;
/// let coded = encode(&mut model, &symbols)?;
/// assert!(coded.len() < 12);
/// assert_eq!(decode(&mut model, &coded)?, SymbolVec::Narrow(symbols));
/// # Ok::<(), contextree::Error>(())
/// ```
pub trait Predictor: Clone + Send + Sync + 'static {
    /// Fills `out` with the probability that each symbol comes next. They must sum to one.
    fn predict(&self, out: &mut [f64]);
    /// Learns the symbol that came.
    fn learn(&mut self, symbol: u32);

    /// Takes note of a symbol that is context only. By default it is ignored.
    fn observe(&mut self, _symbol: u32) {}

    /// Forgets the context, and keeps what was learned. By default it does nothing.
    fn restart(&mut self) {}
}

impl SequenceModel {
    /// A model whose probabilities come from `predictor`.
    ///
    /// Data coded under one `name` is refused under another, so change it whenever the predictor's
    /// arithmetic changes. The predictor's memory and storage are its own: the cap does not cover
    /// it, and the model cannot be saved.
    pub fn custom(name: &str, alphabet: u32, predictor: impl Predictor) -> Result<Self> {
        check_alphabet(alphabet)?;
        let mut description = StateWriter::default();
        // No recipe has an alphabet of zero symbols.
        description.integer(0u8);
        description.integer(alphabet);
        description.bytes(name.as_bytes());
        let next = distribution_space(alphabet, DEFAULT_MAX_BYTES)?;
        let estimator = CustomEstimator::new(predictor, next);
        Self::wrap(Box::new(estimator), alphabet, DEFAULT_MAX_BYTES, description)
    }
}

struct CustomEstimator<P> {
    predictor: P,
    /// The predictor's distribution, worked out after each change.
    next: Vec<f64>,
    savepoints: Vec<P>,
}

impl<P: Predictor> CustomEstimator<P> {
    fn new(predictor: P, mut next: Vec<f64>) -> Self {
        predictor.predict(&mut next);
        Self { predictor, next, savepoints: Vec::new() }
    }

    fn change(&mut self, change: impl FnOnce(&mut P)) {
        change(&mut self.predictor);
        self.predictor.predict(&mut self.next);
    }

    fn check(&self, symbol: u32) -> Result<f64> {
        let (probability, sum) = (self.next[symbol as usize], self.next.iter().sum::<f64>());
        let why = if !self.next.iter().all(|&each| each >= 0.0) {
            "the predictor gave a probability that is negative or not a number".into()
        } else if (sum - 1.0).abs() > 1e-6 {
            format!("the predictor's probabilities sum to {sum}, not 1")
        } else if probability < LEAST_PROBABILITY {
            format!("the predictor gave {symbol} a probability below {LEAST_PROBABILITY:e}")
        } else {
            return Ok(probability);
        };
        Err(Error::Argument(why))
    }
}

fn cannot_be_saved() -> Error {
    Error::Argument("a custom predictor has no saved form; store the predictor itself".into())
}

impl<P: Predictor> Estimator for CustomEstimator<P> {
    fn prob(&mut self, symbol: u32) -> f64 {
        self.next[symbol as usize]
    }

    fn predict(&mut self, out: &mut [f64]) {
        out.copy_from_slice(&self.next);
    }

    fn learn(&mut self, symbol: u32) -> Result<f64> {
        self.check(symbol).inspect(|_| self.change(|predictor| predictor.learn(symbol)))
    }

    fn learns_atomically(&self) -> bool {
        true
    }

    fn observe(&mut self, symbol: u32) -> Result<()> {
        self.change(|predictor| predictor.observe(symbol));
        Ok(())
    }

    fn restart(&mut self) -> Result<()> {
        self.change(P::restart);
        Ok(())
    }

    /// A predictor's memory has no known length, so it must see the whole sequence in one go.
    fn scores_in_pieces(&self) -> bool {
        false
    }

    fn score(&self, symbols: &[u32], span: Range<usize>, out: &mut [f64]) {
        let (mut predictor, mut next) = (self.predictor.clone(), self.next.clone());
        predictor.restart();
        symbols[..span.start].iter().for_each(|&symbol| predictor.observe(symbol));
        for (out, &symbol) in out.iter_mut().zip(&symbols[span]) {
            predictor.predict(&mut next);
            *out = next[symbol as usize];
            predictor.observe(symbol);
        }
    }

    fn nbytes(&self) -> usize {
        size_of_val(&self.next[..])
    }

    fn try_clone(&self) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Self::new(self.predictor.clone(), try_copy(&self.next)?)))
    }

    fn save(&self, _: &mut StateWriter, _: Poll<'_>) -> Result<()> {
        Err(cannot_be_saved())
    }

    fn load(&mut self, _: &mut StateReader<'_>, _: Poll<'_>) -> Result<()> {
        Err(cannot_be_saved())
    }
}

impl<P: Predictor> Undo for CustomEstimator<P> {
    fn begin(&mut self) {
        self.savepoints.push(self.predictor.clone());
    }

    fn commit(&mut self) {
        self.savepoints.pop();
    }

    fn undo(&mut self) {
        if let Some(saved) = self.savepoints.pop() {
            self.change(|predictor| *predictor = saved);
        }
    }
}

impl<P> fmt::Debug for CustomEstimator<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CustomEstimator").field("next", &self.next).finish_non_exhaustive()
    }
}
