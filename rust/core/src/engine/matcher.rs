//! The longest-match predictor, which stands in for the unbounded part of the tree.

use std::hint::select_unpredictable;

use super::history::{History, Probe, shared_suffix};
use super::vector::prefetch;

/// What [`Match::expected`] gives when there is no match.
pub const NOTHING: u16 = 256;

/// The longest agreement that is checked. A match of this length is not given up for another.
const LONG: u32 = 16;

/// A place in the history whose past resembles the present. It outlives a few wrong bytes,
/// because records often differ in one field and agree again after it.
#[derive(Clone, Copy, Default)]
pub struct Match {
    /// Where the predicted byte is, or 0.
    at: usize,
    /// Whether that is in the dictionary's history.
    shared: bool,
    /// How many bytes have agreed since the last that did not.
    length: u32,
    /// One bit for each recent byte, set unless it is known to have agreed.
    misses: u32,
    probe: Probe,
}

/// The number of values of [`Match::class`].
pub const CLASSES: usize = 36;

impl Match {
    #[inline(always)]
    pub fn expected(&self, history: &[u8], shared: &History) -> u16 {
        let source = if self.shared { &shared.bytes } else { history };
        let byte = source.get(self.at).map_or(NOTHING, |&byte| byte.into());
        select_unpredictable(self.at == 0, NOTHING, byte)
    }

    /// Sorts matches by their length and recent misses.
    #[inline(always)]
    pub fn class(&self) -> usize {
        const LENGTHS: [u8; 33] = [
            0, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6, 6, 7, 7, 7, 7, 8, 8, 8, 8, 8, 8, 8, 8, 9, 9, 9, 9, 9,
            9, 9, 9, 10,
        ];
        let length = LENGTHS[self.length.min(32) as usize] + u8::from(self.length >= 256);
        let misses = self.misses.count_ones();
        usize::from(length) * 3 + usize::from(misses > 4) + usize::from(misses > 12)
    }

    /// Moves past a byte that was predicted as `expected`, and starts fetching the index entry.
    #[inline(always)]
    pub fn follow(&mut self, expected: u16, recent: u64, index: &[u32], shortest: u32) {
        let hit = expected == u16::from(recent as u8);
        self.length = select_unpredictable(hit, self.length.saturating_add(1), 0);
        self.misses = self.misses << 1 | u32::from(!hit);
        self.at = select_unpredictable(expected == NOTHING, 0, self.at + 1);
        self.probe = Probe::new(recent, shortest);
        prefetch(index, self.probe.slot(index));
    }

    /// Indexes the end of `history`, and changes to a longer match if the index knows one.
    #[inline(always)]
    pub fn seek(&mut self, history: &[u8], index: &mut [u32], shared: &History) {
        if self.length < LONG {
            if !shared.index.is_empty() {
                self.consider(self.probe.find(&shared.index), &shared.bytes, true, history);
            }
            self.consider(self.probe.find(index), history, false, history);
        }
        self.probe.insert(index, history.len());
    }

    #[inline(always)]
    fn consider(&mut self, at: usize, source: &[u8], shared: bool, history: &[u8]) {
        let length = shared_suffix(source.get(..at).unwrap_or_default(), history);
        // A short match does not displace one that has been right on most recent bytes.
        let better = (length > self.length.max(2)) & (length + self.misses.count_ones() >= LONG);
        self.at = select_unpredictable(better, at, self.at);
        self.shared = select_unpredictable(better, shared, self.shared);
        self.length = select_unpredictable(better, length, self.length);
        self.misses = select_unpredictable(better, u32::MAX << length, self.misses);
    }

    /// Follows the history when its first `dropped` bytes go.
    pub fn slide(&mut self, dropped: usize) {
        if !self.shared {
            self.at = self.at.saturating_sub(dropped);
        }
    }

    /// This match as a model that starts from its owner sees it.
    pub fn inherited(self) -> Self {
        Self { shared: true, ..self }
    }
}
