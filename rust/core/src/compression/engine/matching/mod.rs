//! Predicts a byte from the longest earlier match of the bytes before it.
//!
//! A tree of unbounded depth would have one long path without branches for each such match
//! (Willems, "The context-tree weighting method: extensions", 1998). A [`MatchModel`] follows the
//! best of them with one pointer into a [`ByteHistory`], and a [`HitModel`] learns how often it
//! is right.

mod history;
mod hit_model;
mod match_model;
mod noise;

pub use history::{ByteHistory, HistoryView, PADDING, Reach, anchors, last_16};
pub use hit_model::{HitModel, LEVELS, hit_level, learn_hit};
pub use match_model::{MatchModel, steps_reached};
pub use noise::is_noise;
