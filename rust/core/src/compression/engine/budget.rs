//! How large a model's parts are. The sizes decide what is forgotten, so they are in the format.
//!
//! Of the memory cap, the arena takes up to a half, the history a quarter and its index a
//! sixteenth. The rest covers the state of fixed size, and a small arena's old copy while it grows.

use super::history::MAX_WINDOW;
use super::node::Line;

/// The binary logarithm of the smallest memory cap.
pub const MIN_MEMORY_LOG: u8 = 18;

/// How many bytes it takes to judge what share of them goes through the tree.
const TRIAL: usize = 16 << 10;

const FEWEST_SLOTS: usize = 256;

pub struct Budget {
    pub memory: usize,
    pub lines_per_quad: usize,
    /// Bytes that have been coded, and those of them that went through the tree.
    pub coded: u64,
    pub weighed: u64,
}

impl Budget {
    /// How many of `upcoming` bytes will go through the tree, going by those so far.
    pub fn expected(&self, upcoming: usize) -> usize {
        if self.coded < TRIAL as u64 {
            upcoming.min(2 * TRIAL)
        } else {
            (u128::from(self.weighed) * upcoming as u128 / u128::from(self.coded)) as usize
        }
    }

    pub fn most_lines(&self) -> usize {
        self.memory / 2 / size_of::<Line>()
    }

    pub fn most_index_slots(&self) -> usize {
        self.memory / 16 / size_of::<u32>()
    }

    /// The lines wanted once `expected` more bytes have gone through the tree.
    pub fn lines(&self, expected: usize) -> usize {
        let most = self.most_lines();
        let bytes = self.weighed.min(4 * most as u64) as usize + expected;
        let lines = (bytes * self.lines_per_quad / 4).max(FEWEST_SLOTS).next_power_of_two();
        // Where the history may fill its quarter, the last growth is fourfold, so that the old and
        // new arenas fit the cap together.
        let is_tight = self.memory / 4 <= MAX_WINDOW;
        if is_tight && lines > most / 4 { most } else { lines }
    }

    /// The slots wanted for a history of `length` bytes.
    pub fn index_slots(&self, length: usize) -> usize {
        length.max(FEWEST_SLOTS).next_power_of_two()
    }

    /// The most bytes that the history holds.
    pub fn window(&self) -> usize {
        MAX_WINDOW.min(self.memory / 4)
    }
}
