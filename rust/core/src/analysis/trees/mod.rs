//! The posterior over a CTW's context trees.

mod maximum;
pub mod ranking;
