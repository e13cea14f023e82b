//! The everyday calls of a model, which take no poll and allocate their own results.

use super::model::SequenceModel;
use super::recipe::{Recipe, TreeRecipe};
use super::symbols::{SymbolVec, Symbols};
use crate::Result;
use crate::support::memory::try_filled;
use crate::support::model::{DEFAULT_MAX_BYTES, ModelState};
use crate::support::polling::no_poll;

impl SequenceModel {
    /// Textbook context tree weighting over the latest `depth` symbols.
    pub fn ctw(depth: u32, alphabet: u32) -> Result<Self> {
        Self::new(Recipe::Weighting(TreeRecipe::new(depth)), alphabet, DEFAULT_MAX_BYTES)
    }

    /// Partition tree weighting over copies of `base`, in a tree that deepens with the data.
    ///
    /// ```
    /// use contextree::sequences::SequenceModel;
    ///
    /// let (mut kt, changing) = (SequenceModel::ctw(0, 2)?, [[0u8; 128], [1; 128]].concat());
    /// let mut ptw = SequenceModel::partitioned(&kt)?;
    /// assert!(ptw.update(&changing)? < 20.0 && kt.update(&changing)? > 256.0);
    /// # Ok::<(), contextree::Error>(())
    /// ```
    pub fn partitioned(base: &Self) -> Result<Self> {
        Self::partitioned_with(base, None, base.max_bytes(), &mut no_poll)
    }

    /// The next symbol's distribution.
    pub fn predict(&mut self) -> Result<Vec<f64>> {
        let mut distribution = self.scratch()?;
        self.predict_into(&mut distribution);
        Ok(distribution)
    }

    /// Learns symbols, and returns their cost in bits.
    pub fn update<'a>(&mut self, symbols: impl Into<Symbols<'a>>) -> Result<f64> {
        self.update_with(symbols.into(), &mut no_poll)
    }

    /// What [`update`](Self::update) would return, leaving the model as it was.
    pub fn code_length<'a>(&mut self, symbols: impl Into<Symbols<'a>>) -> Result<f64> {
        self.code_length_with(symbols.into(), &mut no_poll)
    }

    /// Learns symbols, and returns each one's cost in bits.
    ///
    /// ```
    /// let mut kt = contextree::sequences::SequenceModel::ctw(0, 2)?;
    /// assert_eq!(kt.surprisal(&[1u8, 0])?, [1.0, 2.0]);
    /// # Ok::<(), contextree::Error>(())
    /// ```
    pub fn surprisal<'a>(&mut self, symbols: impl Into<Symbols<'a>>) -> Result<Vec<f64>> {
        let symbols = symbols.into();
        let mut costs = try_filled(0.0, symbols.len())?;
        self.surprisal_with(symbols, &mut costs, &mut no_poll).map(|_| costs)
    }

    /// Enters symbols in the context without learning them.
    pub fn observe<'a>(&mut self, symbols: impl Into<Symbols<'a>>) -> Result<()> {
        self.observe_with(symbols.into(), &mut no_poll)
    }

    /// Draws a continuation of `len` symbols, leaving the model as it was.
    pub fn sample(&mut self, len: usize, seed: u64) -> Result<SymbolVec> {
        self.sample_with(len, seed, &mut no_poll)
    }

    /// Takes on what [`save`](ModelState::save) gave for a model with the same settings.
    pub fn restore(&mut self, data: &[u8]) -> Result<()> {
        self.restore_with(data, &mut no_poll)
    }
}
