//! Reinforcement learning from densities: values by Bayes' rule, and pseudo-counts of images.

mod control;
mod images;

pub use control::returns::{Step, round_returns};
pub use control::{Bucket, CompressAndControl};
pub use images::{FrameDensity, frame_density, load_frame_density};
