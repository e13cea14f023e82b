//! Exact sequence estimators.
//!
//! Each is an [`Estimator`], which takes one step at a time. A [`Model`] wraps any of them in calls
//! on whole sequences that either succeed or change nothing.

pub(crate) mod arena;
mod block;
mod channel;
mod coding;
mod cost;
mod decomposed;
mod estimator;
mod history;
mod kt;
mod model;
pub(crate) mod odds;
mod partition;
mod piecewise;
mod recipe;
mod source;
mod symbols;
pub(crate) mod tree;
mod tree_model;
pub(crate) mod undo;
pub mod wire;

pub use channel::Channel;
pub use coding::{SymbolDecoder, SymbolEncoder, decode, encode};
pub use estimator::Estimator;
pub use model::Model;
pub use piecewise::ChangePrior;
pub use recipe::{MAX_ALPHABET, Recipe, TreeRecipe};
pub use source::draw_from_contexts;
pub use symbols::{SymbolVec, Symbols};
pub(crate) use tree_model::TreeModel;
pub use undo::Undo;
