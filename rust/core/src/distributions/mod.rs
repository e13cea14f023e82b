//! Distributions over states that are rows of fields.
//!
//! ```
//! use contextree::DEFAULT_MAX_BYTES;
//! use contextree::distributions::{BinarizedCtw, Density, Network, Space};
//!
//! // Two fields, with the codes 0 to 1 and 0 to 2. The second depends on the first.
//! let space = Space::new(&[1, 2])?;
//! let network = Network::new(2, vec![(0, vec![]), (1, vec![0])])?;
//! let mut model: Box<dyn Density> =
//!     Box::new(BinarizedCtw::new(space.clone(), vec![network], DEFAULT_MAX_BYTES)?);
//! model.update(&space.pack(&[1, 2].repeat(50))?)?;
//! assert!(model.prob(&space.pack(&[1, 2])?.into_words()) > 0.9);
//! # Ok::<(), contextree::Error>(())
//! ```

mod binarized;
pub(crate) mod conditional;
mod density;
mod fields;
mod forgetting;
mod frequency;
mod loading;
mod marginal;
mod recoding;
pub(crate) mod states;

pub use binarized::mixture::BinarizedCtw;
pub use conditional::estimator::{ConditionalCtw, MAX_OUTPUTS};
pub use conditional::lattice::MAX_MIXED_INPUTS;
pub use density::Density;
pub(crate) use density::sharing_cap;
pub use fields::building::field_density;
pub use forgetting::Forgetting;
pub use frequency::estimator::Frequency;
pub(crate) use marginal::cell;
pub use recoding::Recoding;
pub use states::network::Network;
pub use states::space::{MAX_BITS, MAX_FIELDS, Space, States};
