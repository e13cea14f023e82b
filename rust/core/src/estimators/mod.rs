//! Exact sequence estimators.

pub mod arena;
pub mod odds;
pub mod tree;
pub mod wire;
