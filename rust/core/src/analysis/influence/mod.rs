//! Directed information: what one series tells about another, beyond that one's own past.

mod choice;
mod classes;
mod contingency;
pub mod flow;
pub mod forecasts;
mod mixture;
mod screening;
mod series;

pub use series::{FlowSeries, MAX_LAG};
