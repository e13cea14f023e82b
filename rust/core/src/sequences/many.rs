//! Many sequences in one array, with gaps where symbols are missing.

use super::symbols::not_in_alphabet;
use crate::{Error, Result};

/// Stands for a missing symbol. No context crosses it.
pub const GAP: u32 = u32::MAX;

/// A stretch of up to this many symbols is worked through in one piece, with no look at the clock.
pub(super) const SHORT: usize = 128;
/// So many sequences are fetched ahead together, since one is too short to hide the waits.
const GROUP: usize = 16;

/// Borrowed sequences, end to end.
#[derive(Debug, Clone, Copy)]
pub struct Sequences<'a> {
    symbols: &'a [u32],
    ends: &'a [usize],
}

impl<'a> Sequences<'a> {
    /// The sequences that end before each of `ends`. Any symbol may be a [`GAP`].
    pub fn new(symbols: &'a [u32], ends: &'a [usize]) -> Result<Self> {
        if !ends.is_sorted() || ends.last().copied().unwrap_or(0) != symbols.len() {
            return Err(Error::Argument("the ends must rise to the number of symbols".into()));
        }
        Ok(Self { symbols, ends })
    }

    pub(super) fn len(self) -> usize {
        self.ends.len()
    }

    fn start(self, at: usize) -> usize {
        at.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    pub(super) fn get(self, at: usize) -> &'a [u32] {
        &self.symbols[self.start(at)..self.ends[at]]
    }

    pub(super) fn iter(self) -> impl Iterator<Item = &'a [u32]> {
        (0..self.len()).map(move |at| self.get(at))
    }

    /// The symbols of sequence `at` and of the next few, and where each begins among them, if it is
    /// the first of its group.
    pub(super) fn group_from(self, at: usize) -> Option<(&'a [u32], [usize; GROUP])> {
        at.is_multiple_of(GROUP).then(|| {
            let start = |later: usize| self.start((at + later).min(self.len()));
            let symbols = &self.symbols[start(0)..start(GROUP).min(start(0) + GROUP * 64)];
            (symbols, std::array::from_fn(|later| start(later) - start(0)))
        })
    }

    pub(super) fn check(self, alphabet: u32) -> Result<()> {
        check_symbols(self.symbols, alphabet)
    }
}

/// Refuses a symbol that is neither in the alphabet nor a gap.
pub(crate) fn check_symbols(symbols: &[u32], alphabet: u32) -> Result<()> {
    // Adding one makes a gap the least value, and finding the maximum vectorises.
    let is_outside = |symbol: u32| symbol.wrapping_add(1) > alphabet;
    if symbols.iter().fold(0, |most, symbol| symbol.wrapping_add(1).max(most)) <= alphabet {
        return Ok(());
    }
    let at = symbols.iter().position(|&symbol| is_outside(symbol)).unwrap_or(0);
    Err(not_in_alphabet(symbols[at], at, alphabet))
}

/// The parts of a sequence between its gaps.
pub(super) fn stretches(sequence: &[u32]) -> impl Iterator<Item = &[u32]> {
    sequence.split(|&symbol| symbol == GAP).filter(|stretch| !stretch.is_empty())
}
