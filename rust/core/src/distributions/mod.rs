//! Stationary distributions over structured states, and reinforcement learning from them.

mod batch;
mod binarized;
mod bits;
mod component;
mod control;
mod density;
mod forest;
mod frames;
mod frequency;
mod marginal;
mod network;
mod novelty;
mod pixels;
mod probe;
mod returns;
mod shades;
mod space;
mod table;
#[cfg(test)]
mod tests;
mod variable;

pub use binarized::BinarizedCtw;
pub use control::{Bucket, CompressAndControl};
pub use density::{Density, load_density};
pub use frames::{FrameDensity, frame_density, load_frame_density};
pub use frequency::Frequency;
pub use network::Network;
pub use returns::{Step, round_returns};
pub use space::{MAX_BITS, Space, States};
