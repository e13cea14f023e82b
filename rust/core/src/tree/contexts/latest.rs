//! The usual contexts: the latest symbols of the sequence itself.

use super::bits::ContextBits;
use super::source::ContextSource;
use crate::Result;
use crate::support::saving::{StateReader, StateWriter};
use crate::tree::{Counts, NodeEstimator, Rule, Tree};

/// The latest symbols, the most recent nearest. Zeros precede the sequence.
#[derive(Debug, Clone, Copy)]
pub struct LatestSymbols {
    /// The latest 64 bits.
    nearest: u64,
    /// The bits of all symbols so far. Past 64 bits of depth, the tree stores them all.
    end: u64,
    /// The bits of a context.
    len: u32,
    /// The bits of a symbol.
    width: u32,
}

impl LatestSymbols {
    /// Contexts of `depth` symbols, each of `width` bits.
    pub fn new(depth: u32, width: u32) -> Self {
        Self { nearest: 0, end: 0, len: depth * width, width }
    }
}

impl ContextSource for LatestSymbols {
    #[inline(always)]
    fn context(&self) -> ContextBits<'static> {
        ContextBits::stored(self.nearest, self.end, self.len)
    }

    #[inline(always)]
    fn push(&mut self, symbol: u32) {
        self.nearest = self.nearest << self.width | u64::from(symbol);
        self.end += u64::from(self.width);
    }

    fn with_width(&self, width: u32, end: u64) -> Self {
        Self { end, ..Self::new(self.len / self.width, width) }
    }

    fn save(&self, out: &mut StateWriter) {
        out.integer(self.nearest);
        out.integer(self.end);
    }

    fn load(&mut self, input: &mut StateReader<'_>) -> Result<()> {
        (self.nearest, self.end) = (input.integer(u64::MAX)?, input.integer(1 << 62)?);
        Ok(())
    }

    #[inline(always)]
    fn is_complete(&self) -> bool {
        self.end >= self.len.into()
    }

    #[inline(always)]
    fn store(
        &self,
        symbol: u32,
        tree: &mut Tree<impl Counts, impl Rule, impl NodeEstimator>,
    ) -> Result<()> {
        if self.len > 64 { tree.append_symbol(self.end, symbol) } else { Ok(()) }
    }

    fn is_stored_in(&self, tree: &Tree<impl Counts, impl Rule, impl NodeEstimator>) -> bool {
        self.len <= 64 || tree.latest_word(self.end) == Some(self.nearest)
    }

    /// A context and its symbol are the next context, so one shift makes both.
    #[inline]
    fn count_into(&mut self, symbols: &[u32], symbol_bits: u32, table: &mut [u64]) {
        debug_assert_eq!(symbol_bits, self.width);
        let mut source = *self;
        for &symbol in symbols {
            source.push(symbol);
            table[source.nearest as usize & (table.len() - 1)] += 1;
        }
        *self = source;
    }
}
