//! What one node holds and computes.

pub mod tally;
pub mod update;
