//! Distributions over states that are rows of fields.

mod binarized;
mod density;
mod frequency;
mod marginal;
mod novelty;
mod states;

pub use binarized::BinarizedCtw;
pub use density::{Density, load_density};
pub use frequency::Frequency;
pub(crate) use novelty::Novelty;
pub use states::network::Network;
pub use states::space::{MAX_BITS, Space, States};
