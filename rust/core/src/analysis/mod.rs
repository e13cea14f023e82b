//! What the estimators tell about a sequence: its trees, its changes, and its sway on another.

mod change_points;
mod directed;
mod trees;

pub use change_points::change_points;
pub use directed::{Formula, directed_information};
pub use trees::ranking::{RankedTree, top_trees};
