//! Context tree weighting: exact sequence estimators and a fast compressor.
//!
//! - [`compression`] has frames, connections and dictionaries.
//! - [`sequences`] has KT, CTW and their relatives, and coding under any of them.
//! - [`distributions`] has binarized CTW, and reinforcement learning from it.
//! - [`analysis`] finds context trees, information rates and change points.
//!
//! Long calls take a [`Poll`], through which the caller can stop them.
//!
//! ```
//! use contextree::sequences::{Model, Recipe, Symbols, TreeRecipe};
//!
//! let tree = TreeRecipe { depth: 8, alpha: 0.5, split: 0.5, discount: 0.0 };
//! let mut model = Model::new(Recipe::Weighting(tree), 2, 1 << 20)?;
//! let bits = model.update(Symbols::Narrow(&[0, 1, 1].repeat(100)), &mut || Ok(()))?;
//! assert!(bits < 30.0 && model.prob(0)? > 0.99);
//! # Ok::<(), contextree::Error>(())
//! ```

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
pub use support::polling::Poll;
pub use support::saving::{Reader, Writer};
pub use support::undo::Undo;
