//! What the estimators tell about a sequence: its trees, its changes, and its sway on another.

mod change_points;
mod directed;
mod maximum;
mod ranking;

pub use change_points::change_points;
pub use directed::{Formula, directed_information};
pub use ranking::{RankedTree, top_trees};

use crate::{Poll, Result};

/// Calls a poll once for each million or so small operations.
struct Meter<'a> {
    poll: Poll<'a>,
    work: usize,
}

impl<'a> Meter<'a> {
    fn new(poll: Poll<'a>) -> Self {
        Self { poll, work: 0 }
    }

    #[inline]
    fn add(&mut self, work: usize) -> Result<()> {
        self.work += work;
        if self.work < 1 << 20 {
            return Ok(());
        }
        self.work = 0;
        (self.poll)()
    }
}
