//! The match model: predicts the byte that followed an earlier occurrence of the recent bytes.

use std::hint::select_unpredictable;

use super::history::{HistoryView, IndexKey, shared_suffix};

/// The longest agreement that is checked. A match of this length is not given up for another.
const LONG: u32 = 16;

/// The number of values of [`MatchModel::class`].
pub const CLASSES: usize = 33;

/// A place in the history that follows the same bytes as the present. It survives misses, because
/// records often differ in one field and agree again after it.
#[derive(Clone, Copy)]
pub struct MatchModel {
    /// Where the predicted byte is.
    at: usize,
    /// Whether that is in the dictionary's history.
    shared: bool,
    /// One bit for each recent byte, the latest lowest, set unless it is known to have agreed.
    misses: u64,
}

/// A table of how many `steps` each index has reached, times `unit`.
pub const fn steps_reached<const N: usize>(steps: &[usize], unit: u8) -> [u8; N] {
    let mut table = [0; N];
    let (mut index, mut reached) = (0, 0);
    while index < N {
        if reached < steps.len() && index == steps[reached] {
            reached += 1;
        }
        table[index] = reached as u8 * unit;
        index += 1;
    }
    table
}

impl MatchModel {
    pub const START: Self = Self { at: 0, shared: false, misses: u64::MAX };

    /// The byte that it predicts after `history`.
    #[inline(always)]
    pub fn expected(&self, history: &[u8], shared: Option<HistoryView>) -> u8 {
        let source = match shared {
            Some(shared) => select_unpredictable(self.shared, shared.bytes, history),
            None => history,
        };
        source.get(self.at).copied().unwrap_or(0)
    }

    /// How many bytes have agreed since the last that did not, up to 64.
    #[inline(always)]
    fn length(&self) -> u32 {
        self.misses.trailing_zeros()
    }

    #[inline(always)]
    fn recent_misses(&self) -> u32 {
        (self.misses as u32).count_ones()
    }

    /// Sorts matches by their length and their misses in the last 32 bytes.
    #[inline(always)]
    pub fn class(&self) -> usize {
        const LENGTHS: [u8; 65] = steps_reached(&[1, 2, 4, 6, 8, 11, 16, 24, 32, 64], 3);
        const MISSES: [u8; 33] = steps_reached(&[5, 13], 1);
        usize::from(LENGTHS[self.length() as usize] + MISSES[self.recent_misses() as usize])
    }

    #[inline(always)]
    pub fn advance(&mut self, hit: bool) {
        self.misses = self.misses << 1 | u64::from(!hit);
        self.at += 1;
    }

    /// Changes to a longer match if an index knows one. `index_key` is from before the last byte,
    /// and `last` is the last 16 bytes.
    #[inline(always)]
    pub fn seek(
        &mut self,
        index_key: IndexKey,
        last: u128,
        own: HistoryView,
        shared: Option<HistoryView>,
    ) {
        if self.length() < LONG {
            if let Some(shared) = shared {
                self.consider(index_key, last, shared, true);
            }
            self.consider(index_key, last, own, false);
        }
    }

    #[inline(always)]
    fn consider(&mut self, index_key: IndexKey, last: u128, source: HistoryView, shared: bool) {
        let at = index_key.find(source.index) + 1;
        let length = shared_suffix(source.bytes, at, last);
        // A short match does not displace one that has been right on most recent bytes.
        let better =
            length > self.length().max(LONG.saturating_sub(self.recent_misses() + 1)).max(2);
        self.at = select_unpredictable(better, at, self.at);
        self.shared = select_unpredictable(better, shared, self.shared);
        self.misses = select_unpredictable(better, u64::MAX << length, self.misses);
    }

    /// Where it points in the model's own history, if it has been right for the last 64 bytes.
    pub fn unbroken(&self) -> Option<usize> {
        (self.misses == 0 && !self.shared).then_some(self.at)
    }

    /// Moves past `count` bytes that it predicted.
    pub fn skip(&mut self, count: usize) {
        self.at += count;
    }

    /// Keeps its place when the history drops its first `dropped` bytes.
    pub fn slide(&mut self, dropped: usize) {
        if !self.shared {
            self.at = self.at.saturating_sub(dropped);
        }
    }

    /// A dictionary's match, for a model that starts from that dictionary.
    pub fn inherited(self) -> Self {
        Self { shared: true, ..self }
    }
}
