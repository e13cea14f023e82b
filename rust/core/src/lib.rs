//! Context tree weighting: exact estimators and a fast compressor.
//!
//! - [`compression`] has frames, connections and dictionaries.
//! - [`sequences`] has KT, CTW and their relatives, and coding under them or under your own.
//! - [`distributions`] has binarized CTW, for states that are rows of fields.
//! - [`rl`] has action values and pseudo-counts of images, for reinforcement learning.
//! - [`analysis`] finds change points and directed information.
//!
//! ```
//! use contextree::sequences::SequenceModel;
//!
//! let mut model = SequenceModel::ctw(8, 2)?;
//! let bits = model.update(&[0u8, 1, 1].repeat(100))?;
//! assert!(bits < 30.0 && model.prob(0)? > 0.99);
//! # Ok::<(), contextree::Error>(())
//! ```
//!
//! Every model has the calls of [`ModelState`] and [`TryClone`]. An everyday call such as `update`
//! runs to its end. Its form `update_with` takes all options, and a [`Poll`] that can stop it.

#![deny(missing_docs)]

pub mod analysis;
pub mod coder;
pub mod compression;
pub mod distributions;
pub mod rl;
pub mod sequences;
mod support;
mod tree;
mod vector;

pub use support::error::{Error, Result};
pub use support::model::{DEFAULT_MAX_BYTES, Load, ModelState, TryClone};
pub use support::polling::{Poll, no_poll};
pub use support::saving::MAX_COUNT;
pub use support::undo::Undo;
