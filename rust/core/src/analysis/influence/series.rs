//! A series, ready to be read at any lag.

use crate::sequences::{GAP, check_symbols};
use crate::support::memory::try_filled;
use crate::{Error, Result};

/// The longest lag that can be searched.
pub const MAX_LAG: usize = 1024;

/// A series of symbols, of which any may be a gap.
#[derive(Debug)]
pub struct FlowSeries {
    /// The symbols after [`MAX_LAG`] gaps. A gap is written as the size of the alphabet.
    padded: Vec<u32>,
    pub(super) alphabet: u32,
    /// The commonest symbol, and the times of all others. Counting can skip the commonest.
    pub(super) mode: u32,
    pub(super) events: Vec<u32>,
}

impl FlowSeries {
    /// Checks and copies the symbols.
    pub fn new(symbols: &[u32], alphabet: u32) -> Result<Self> {
        if symbols.len() >= 1 << 31 || !(1..=1 << 24).contains(&alphabet) {
            return Err(Error::Argument(
                "a series has under 2^31 symbols, of up to 2^24 kinds".into(),
            ));
        }
        check_symbols(symbols, alphabet)?;
        let mut padded = try_filled(alphabet, MAX_LAG + symbols.len())?;
        let mut counts = try_filled(0u32, alphabet as usize + 1)?;
        for (place, &symbol) in padded[MAX_LAG..].iter_mut().zip(symbols).filter(|it| *it.1 != GAP)
        {
            *place = symbol;
            counts[symbol as usize] += 1;
        }
        let (mode, mut events) =
            ((0..alphabet).max_by_key(|&at| counts[at as usize]).unwrap_or(0), Vec::new());
        events.try_reserve_exact(symbols.len() - counts[mode as usize] as usize)?;
        events.extend((0..).zip(symbols).filter(|it| *it.1 != mode).map(|it| it.0));
        Ok(Self { padded, alphabet, mode, events })
    }

    pub(super) fn len(&self) -> usize {
        self.padded.len() - MAX_LAG
    }

    pub(super) fn at(&self, lag: usize) -> Lagged<'_> {
        Lagged { series: self, lag }
    }
}

/// A series as it was `lag` steps before each time.
#[derive(Debug, Clone, Copy)]
pub struct Lagged<'a> {
    pub series: &'a FlowSeries,
    pub lag: usize,
}

impl PartialEq for Lagged<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.series, other.series) && self.lag == other.lag
    }
}

impl<'a> Lagged<'a> {
    pub fn values(self) -> &'a [u32] {
        &self.series.padded[MAX_LAG - self.lag..][..self.series.len()]
    }

    /// The value that stands for a gap, which is the highest.
    pub fn gap(self) -> u32 {
        self.series.alphabet
    }

    /// The times before `end` whose value is not the commonest.
    pub fn events(self, end: usize) -> impl Iterator<Item = usize> + use<'a> {
        let events = &self.series.events;
        let within = &events[..events.partition_point(|&time| time as usize + self.lag < end)];
        (0..self.lag.min(end)).chain(within.iter().map(move |&time| time as usize + self.lag))
    }
}
