//! Change points in a sequence, and directed information between two.

mod change_points;
mod directed;

pub use change_points::{change_points, change_points_with};
pub use directed::{Formula, directed_information};
