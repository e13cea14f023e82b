//! Where the contexts of a sequence come from.

use std::fmt::Debug;

use super::bits::ContextBits;
use crate::Result;
use crate::support::saving::{StateReader, StateWriter};
use crate::tree::{Counts, NodeEstimator, Rule, Tree};

/// Gives each symbol of a sequence its context.
///
/// [`LatestSymbols`](crate::tree::LatestSymbols) is the usual one. Another could draw on chosen
/// lags or on a second series. A source is cloned to look ahead and to open a transaction, so a
/// clone must be cheap.
pub trait ContextSource: Clone + Debug + Send + Sync + 'static {
    /// The context of the next symbol. All have the same length.
    fn context(&self) -> ContextBits<'static>;
    /// Moves past a symbol.
    fn push(&mut self, symbol: u32);
    /// A source of as many symbols, each of `width` bits, that stands at bit `end` of the keys.
    fn with_width(&self, width: u32, end: u64) -> Self;
    /// Writes where the source stands.
    fn save(&self, out: &mut StateWriter);
    /// Takes on what [`save`](Self::save) wrote.
    fn load(&mut self, input: &mut StateReader<'_>) -> Result<()>;

    /// Whether the context is all data, with no padding from before the start.
    #[inline(always)]
    fn is_complete(&self) -> bool {
        true
    }

    /// Appends to the tree's keys what the contexts after `symbol` will point into. It is called
    /// before [`push`](Self::push), and only contexts of more than 64 bits need it.
    #[inline(always)]
    fn store(
        &self,
        _symbol: u32,
        _tree: &mut Tree<impl Counts, impl Rule, impl NodeEstimator>,
    ) -> Result<()> {
        Ok(())
    }

    /// Whether a loaded tree holds what [`store`](Self::store) would have put there.
    fn is_stored_in(&self, _tree: &Tree<impl Counts, impl Rule, impl NodeEstimator>) -> bool {
        true
    }

    /// Moves past `symbols`, and counts each in `table` at `context << symbol_bits | symbol`.
    /// The table has a place for each such number.
    fn count_into(&mut self, symbols: &[u32], symbol_bits: u32, table: &mut [u64]) {
        for &symbol in symbols {
            let pair = self.context().nearest() << symbol_bits | u64::from(symbol);
            table[pair as usize & (table.len() - 1)] += 1;
            self.push(symbol);
        }
    }
}
