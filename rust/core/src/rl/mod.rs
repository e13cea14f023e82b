//! Reinforcement learning from context trees: models of transitions, values by Bayes' rule, and
//! pseudo-counts of images.

mod control;
mod images;
mod transitions;

pub use control::agent::{Bucket, CompressAndControl, MAX_ACTIONS};
pub use control::returns::{Step, round_returns};
pub use images::building::{DEFAULT_IMAGE_MAX_BYTES, MAX_LEVELS, MAX_PIXELS, image_density};
pub use images::density::ImageDensity;
pub use images::shrinking::{ScreenValues, shrink_screen};
pub use transitions::graph::{SparseRows, TransitionGraph};
pub use transitions::model::{
    DrawnSteps, Ending, MAX_TRANSITION_FIELDS, TransitionModel, Transitions, Visits,
};
pub use transitions::walking::{PolicyRows, Walked};
