//! The byte model behind all compression: weighted context trees of bounded size, a match model,
//! and a mixer that joins them. It uses integers only, so every CPU gives the same probabilities.
//!
//! | Module | Job |
//! |---|---|
//! | [`tree`] | Context tree weighting: its recursion, and how it departs from the textbook's |
//! | [`matching`] | The match model, which stands in for contexts of unbounded depth |
//! | [`mixing`] | Logistic mixing of the trees and the match |
//! | [`profiles`] | The frozen choices of contexts and constants behind the levels |
//! | [`nibble`] | Uses those on four bits |
//! | [`plain`], [`fields`] | Use that on a stream: without fields, and with them |
//! | [`model`] | Either of those two |
//!
//! A byte is coded in the cheapest of three ways:
//!
//! 1. Inside a long repeat, one decision says that the match is right for many bytes.
//! 2. Where the match is probably right, one decision says so, and the trees are skipped.
//! 3. Otherwise it is nibbles of four binary decisions each, predicted by the trees.
//!
//! `docs/engine.md` gives the exact arithmetic. Any change to a probability or to a table's size
//! changes the format.

mod bits;
mod fields;
mod growing_table;
mod hash;
mod logistic;
mod matching;
mod mixing;
mod model;
mod nibble;
mod plain;
mod profiles;
mod tree;

pub use bits::{AdaptiveBit, BitCoder, END, MOST_BYTES_PER_BYTE, STEP, code_nibble};
pub use fields::has_fields;
pub use fields::{FieldModel, FrozenModel};
pub use logistic::{CERTAIN, HALF, squash, stretch};
pub use matching::is_noise;
pub use model::{ByteModel, SharedModel};
pub use profiles::Profile;
#[cfg(feature = "tuning")]
pub use tree::{ContextKind, RowRole, TreeRow};
pub use tree::{NO_NIBBLE, TARGETS};
