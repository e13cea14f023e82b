//! The estimators, one to a file. `sequence_tree` has what those with a context tree share.

pub mod context_tree;
pub mod decomposed;
mod guessing;
pub mod hierarchical;
pub mod kt;
pub mod partition;
pub mod piecewise;
pub mod sequence_tree;

#[cfg(test)]
mod tests;
