//! Sequences of symbols, and working through them in pieces.

use std::ops::Range;

use crate::support::polling::{LONGEST_PIECE, in_pieces};
use crate::{Error, Poll, Result};

/// The bits that the largest symbol of an alphabet of two or more takes.
pub(super) fn bits_per_symbol(alphabet: u32) -> u32 {
    (alphabet - 1).ilog2() + 1
}

/// A borrowed sequence. A slice, array or `Vec` of `u8` or `u32` converts into one.
#[derive(Debug, Clone, Copy)]
pub enum Symbols<'a> {
    /// A byte for each symbol.
    Narrow(&'a [u8]),
    /// Four bytes for each symbol.
    Wide(&'a [u32]),
}

macro_rules! symbols_from {
    ($item:ty, $variant:ident) => {
        impl<'a> From<&'a [$item]> for Symbols<'a> {
            fn from(symbols: &'a [$item]) -> Self {
                Self::$variant(symbols)
            }
        }

        impl<'a, const N: usize> From<&'a [$item; N]> for Symbols<'a> {
            fn from(symbols: &'a [$item; N]) -> Self {
                Self::$variant(symbols)
            }
        }

        impl<'a> From<&'a Vec<$item>> for Symbols<'a> {
            fn from(symbols: &'a Vec<$item>) -> Self {
                Self::$variant(symbols)
            }
        }
    };
}

symbols_from!(u8, Narrow);
symbols_from!(u32, Wide);

fn first_outside<T: Copy + Into<u32> + Ord>(symbols: &[T], alphabet: u32) -> Option<usize> {
    // Finding the maximum vectorises, and a search that can stop early does not.
    let largest = symbols.iter().copied().reduce(T::max)?;
    let outside = |symbol: &T| (*symbol).into() >= alphabet;
    if outside(&largest) { symbols.iter().position(outside) } else { None }
}

impl Symbols<'_> {
    /// The number of symbols.
    pub fn len(self) -> usize {
        match self {
            Self::Narrow(symbols) => symbols.len(),
            Self::Wide(symbols) => symbols.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub(super) fn get(self, at: usize) -> u32 {
        match self {
            Self::Narrow(symbols) => symbols[at].into(),
            Self::Wide(symbols) => symbols[at],
        }
    }

    pub(super) fn skip(self, count: usize) -> Self {
        match self {
            Self::Narrow(symbols) => Self::Narrow(&symbols[count..]),
            Self::Wide(symbols) => Self::Wide(&symbols[count..]),
        }
    }

    /// Refuses a sequence with a symbol outside `0..alphabet`.
    pub(super) fn check(self, alphabet: u32) -> Result<()> {
        let outside = match self {
            Self::Narrow(symbols) => first_outside(symbols, alphabet),
            Self::Wide(symbols) => first_outside(symbols, alphabet),
        };
        outside.map_or(Ok(()), |at| Err(not_in_alphabet(self.get(at), at, alphabet)))
    }

    /// Passes [`check`](Self::check)ed symbols to `work` in pieces, each with its positions.
    pub(super) fn in_chunks(
        self,
        alphabet: u32,
        poll: Poll<'_>,
        mut work: impl FnMut(Range<usize>, &[u32]) -> Result<()>,
    ) -> Result<()> {
        // The memory may be a caller's array, which another thread can overwrite after the check.
        let last = alphabet - 1;
        let mut chunk = Vec::with_capacity(self.len().min(LONGEST_PIECE));
        in_pieces(self.len(), poll, |span| {
            chunk.clear();
            match self {
                Self::Narrow(all) => {
                    let last = last.min(255) as u8;
                    chunk.extend(
                        all[span.clone()].iter().map(|&symbol| u32::from(symbol.min(last))),
                    );
                }
                Self::Wide(all) => {
                    chunk.extend(all[span.clone()].iter().map(|&symbol| symbol.min(last)))
                }
            }
            work(span, &chunk)
        })
    }
}

#[cold]
pub(super) fn not_in_alphabet(symbol: u32, at: usize, alphabet: u32) -> Error {
    let last = alphabet - 1;
    Error::Argument(format!("{symbol} at position {at} is not in the alphabet (0 to {last})"))
}

/// An owned sequence, as narrow as its alphabet allows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SymbolVec {
    /// For up to 256 symbols.
    Narrow(Vec<u8>),
    /// For more.
    Wide(Vec<u32>),
}

impl SymbolVec {
    pub(super) fn with_capacity(alphabet: u32, capacity: usize) -> Result<Self> {
        let mut symbols = if alphabet <= 256 { Self::Narrow(vec![]) } else { Self::Wide(vec![]) };
        symbols.reserve(capacity)?;
        Ok(symbols)
    }

    pub(super) fn reserve(&mut self, more: usize) -> Result<()> {
        match self {
            Self::Narrow(symbols) => Ok(symbols.try_reserve(more)?),
            Self::Wide(symbols) => Ok(symbols.try_reserve(more)?),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, symbol: u32) {
        match self {
            Self::Narrow(symbols) => symbols.push(symbol as u8),
            Self::Wide(symbols) => symbols.push(symbol),
        }
    }

    /// The symbols, borrowed.
    #[inline]
    pub fn as_symbols(&self) -> Symbols<'_> {
        match self {
            Self::Narrow(symbols) => Symbols::Narrow(symbols),
            Self::Wide(symbols) => Symbols::Wide(symbols),
        }
    }
}

impl<'a> From<&'a SymbolVec> for Symbols<'a> {
    fn from(symbols: &'a SymbolVec) -> Self {
        symbols.as_symbols()
    }
}
