//! What one node holds and computes.

pub mod counts;
pub mod estimator;
pub mod node;
pub mod update;
