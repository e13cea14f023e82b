//! The posterior over a CTW's context trees.

mod maximizing;
pub mod ranking;
