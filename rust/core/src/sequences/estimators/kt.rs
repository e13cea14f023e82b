//! The KT estimator for small alphabets, light enough to start afresh at every symbol.
//!
//! ```text
//! Pe(x) = (n[x] + ½) / (Σn + alphabet / 2)
//! ```
//!
//! Krichevsky and Trofimov, "The performance of universal encoding", 1981.

use std::ops::Range;

use crate::sequences::estimator::Estimator;
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo::Undo;
use crate::{Poll, Result};

/// The add-half estimator for `N` symbols.
#[derive(Debug)]
pub struct Kt<const N: usize> {
    counts: [f64; N],
    savepoints: Vec<[f64; N]>,
}

impl<const N: usize> Kt<N> {
    pub fn new() -> Self {
        Self { counts: [0.0; N], savepoints: Vec::new() }
    }

    pub fn copy(&self) -> Self {
        Self { counts: self.counts, savepoints: Vec::new() }
    }
}

impl<const N: usize> Estimator for Kt<N> {
    #[inline(always)]
    fn prob(&mut self, symbol: u32) -> f64 {
        let total = self.counts.iter().fold(N as f64 / 2.0, |sum, count| sum + count);
        (self.counts[symbol as usize % N] + 0.5) / total
    }

    #[inline(always)]
    fn predict(&mut self, out: &mut [f64]) {
        (0..).zip(&mut out[..N]).for_each(|(symbol, out)| *out = self.prob(symbol));
    }

    #[inline(always)]
    fn learn(&mut self, symbol: u32) -> Result<f64> {
        let probability = self.prob(symbol);
        self.counts[symbol as usize % N] += 1.0;
        Ok(probability)
    }

    fn score(&self, symbols: &[u32], span: Range<usize>, out: &mut [f64]) {
        let mut copy = self.copy();
        out.iter_mut().zip(&symbols[span]).for_each(|(out, &symbol)| *out = copy.prob(symbol));
    }

    fn learns_atomically(&self) -> bool {
        true
    }

    fn nbytes(&self) -> usize {
        size_of_val(&self.counts)
    }

    fn try_clone(&self) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(self.copy()))
    }

    fn save(&self, out: &mut StateWriter, _: Poll<'_>) -> Result<()> {
        self.counts.iter().for_each(|&count| out.count(count));
        Ok(())
    }

    fn load(&mut self, input: &mut StateReader<'_>, _: Poll<'_>) -> Result<()> {
        for count in &mut self.counts {
            *count = input.count()?;
        }
        Ok(())
    }
}

impl<const N: usize> Undo for Kt<N> {
    fn begin(&mut self) {
        self.savepoints.push(self.counts);
    }

    fn commit(&mut self) {
        self.savepoints.pop();
    }

    fn undo(&mut self) {
        self.counts = self.savepoints.pop().unwrap_or(self.counts);
    }
}
