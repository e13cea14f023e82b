//! The ways in which a node mixes its own estimate with its children's.

pub mod deepest;
pub mod rule;
pub mod switching;
pub mod weighting;
