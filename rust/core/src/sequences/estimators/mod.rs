//! The estimators, one to a file.

pub mod context_tree;
pub mod decomposed;
pub mod history;
pub mod kt;
pub mod partition;
pub mod piecewise;
