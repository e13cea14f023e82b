//! The entropy rate and change points of a sequence, and directed information between several.
//!
//! Symbols are `u32`, and [`GAP`](crate::sequences::GAP) stands for a missing one or a boundary.

mod changes;
mod context_counts;
mod entropy;
mod influence;
mod special;
mod weighing;

pub use changes::independent::{change_points, change_points_with};
pub use changes::search::{ChangeSearch, Changes};
pub use entropy::EntropyPosterior;
pub use influence::flow::{Flow, FlowQuery, FlowSearch};
pub use influence::forecasts::{Formula, directed_information};
pub use influence::{FlowSeries, MAX_LAG};
