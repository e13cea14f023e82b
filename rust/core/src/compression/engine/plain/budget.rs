//! How large a model's parts are. The sizes decide what is forgotten, so they are in the format.
//!
//! Of the memory cap, the tree's lines take up to a half, the history a quarter and its index a
//! sixteenth. The rest covers the state of fixed size, and a small table's old copy as it grows.

use crate::compression::engine::tree::NodeLine;

/// How many bytes it takes to judge what share of them goes through the tree.
const SAMPLE_BYTES: usize = 16 << 10;

const FEWEST_SLOTS: usize = 256;

/// A memory cap, and the counts from which the tables' sizes follow.
pub struct MemoryBudget {
    pub memory: usize,
    pub most_window: usize,
    pub lines_per_4_bytes: usize,
    /// Bytes that have been coded, and those of them that went through the tree.
    pub coded_bytes: u64,
    pub tree_bytes: u64,
}

impl MemoryBudget {
    /// How many of `upcoming` bytes will go through the tree, going by those so far.
    pub fn expected(&self, upcoming: usize) -> usize {
        if self.coded_bytes < SAMPLE_BYTES as u64 {
            upcoming.min(2 * SAMPLE_BYTES)
        } else {
            (u128::from(self.tree_bytes) * upcoming as u128 / u128::from(self.coded_bytes)) as usize
        }
    }

    pub fn most_lines(&self) -> usize {
        self.memory / 2 / size_of::<NodeLine>()
    }

    pub fn most_index_slots(&self) -> usize {
        self.memory / 16 / size_of::<u32>()
    }

    /// The lines wanted once `expected` more bytes have gone through the tree.
    pub fn lines(&self, expected: usize) -> usize {
        let most = self.most_lines();
        let bytes = self.tree_bytes.min(4 * most as u64) as usize + expected;
        let lines = (bytes * self.lines_per_4_bytes / 4).max(FEWEST_SLOTS).next_power_of_two();
        // Where the history may fill its quarter, the last growth is fourfold, so that the old and
        // new tables fit the cap together.
        let is_tight = self.memory / 4 <= self.most_window;
        if is_tight && lines > most / 4 { most } else { lines }
    }

    /// The slots wanted for a history of `length` bytes.
    pub fn index_slots(&self, length: usize) -> usize {
        length.max(FEWEST_SLOTS).next_power_of_two()
    }

    /// The most bytes that the history holds.
    pub fn window(&self) -> usize {
        self.most_window.min(self.memory / 4)
    }
}
