//! Exact estimators of sequences, and arithmetic coding under any of them.
//!
//! A [`SequenceModel`] predicts each symbol from those before it. Make one with
//! [`SequenceModel::ctw`], from a [`Recipe`], or from a [`Predictor`] of your own. Each call either
//! succeeds or changes nothing.
//!
//! ```
//! use contextree::sequences::{SequenceModel, SymbolVec, decode, encode};
//!
//! let symbols = [0u8, 1, 1].repeat(100);
//! let mut model = SequenceModel::ctw(8, 2)?;
//! let coded = encode(&mut model, &symbols)?;
//! assert!(coded.len() < 12);
//! assert_eq!(decode(&mut model, &coded)?, SymbolVec::Narrow(symbols));
//! # Ok::<(), contextree::Error>(())
//! ```

mod canonical;
mod channel;
mod coding;
mod cost;
mod estimator;
mod estimators;
mod many;
mod model;
mod posterior;
mod predictor;
mod recipe;
mod scoring;
mod simple;
mod sources;
mod symbols;

pub use coding::stream::{
    DEFAULT_MAX_SYMBOLS, SymbolDecoder, SymbolEncoder, decode, decode_with, encode, encode_with,
};
pub use estimators::hierarchical::MAX_HIERARCHICAL_DEPTH;
pub use estimators::partition::MAX_PTW_DEPTH;
pub use estimators::piecewise::ChangePrior;
pub(crate) use many::check_symbols;
pub use many::{GAP, Sequences};
pub use model::SequenceModel;
pub use posterior::ranking::RankedTree;
pub use predictor::Predictor;
pub use recipe::{MAX_ALPHABET, MAX_DEPTH, Recipe, TreeRecipe};
pub use sources::draw_from_contexts;
pub use symbols::{SymbolVec, Symbols};
