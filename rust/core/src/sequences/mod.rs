//! Exact sequence estimators.
//!
//! Each is an [`Estimator`], which takes one step at a time. A [`Model`] wraps any of them in calls
//! on whole sequences that either succeed or change nothing.

mod channel;
mod coding;
mod cost;
mod estimator;
mod estimators;
mod model;
mod recipe;
mod source;
mod symbols;

pub use channel::Channel;
pub use coding::{SymbolDecoder, SymbolEncoder, decode, encode};
pub use estimator::Estimator;
pub(crate) use estimators::context_tree::TreeModel;
pub use estimators::piecewise::ChangePrior;
pub use model::Model;
pub use recipe::{MAX_ALPHABET, Recipe, TreeRecipe};
pub use source::draw_from_contexts;
pub use symbols::{SymbolVec, Symbols};
