//! The exact context tree, which the sequence, distribution and image models share.
//!
//! Each context `s` has an estimate Pe(s) of the symbols that followed it, and a weighted
//! probability Pw(s), which mixes that estimate with those of the longer contexts `as`:
//!
//! ```text
//! Pw(s) = Pe(s)                                     at the full depth
//! Pw(s) = (1 − split) · Pe(s) + split · Πₐ Pw(as)   above it
//! ```
//!
//! The tree is generic in four parts, each of which is chosen at compile time:
//!
//! | Trait | Decides | Folder |
//! |---|---|---|
//! | [`ContextSource`] | Which context each symbol of a sequence has | `contexts` |
//! | [`Counts`] | How a node stores its counts | `nodes` |
//! | [`NodeEstimator`] | How a node makes Pe from its counts | `nodes` |
//! | [`Rule`] | How a node mixes Pe with its children's Pw | `rules` |
//!
//! Willems, Shtarkov and Tjalkens, "The context-tree weighting method: basic properties", 1995.

mod contexts;
mod learning;
mod lookup;
mod nodes;
mod roots;
mod rules;
mod saving;
mod subtotals;
#[cfg(test)]
mod tests;
mod trie;
mod widening;

pub use contexts::bits::{ContextBits, MAX_CONTEXT_BITS};
pub use contexts::latest::LatestSymbols;
pub use contexts::packed::{pack_symbols, push_symbol};
pub use contexts::source::ContextSource;
pub use learning::abreast::Lane;
pub use learning::counting::{Tally, Weighing};
pub use learning::fading::Fading;
pub use learning::leaf_index::{LeafIndex, MAX_INDEXED_BITS};
pub use learning::lookahead::{GuessedPaths, Observation};
pub use learning::path::TreePath;
pub use lookup::Lookup;
pub use nodes::counts::{Binary, CountEntry, Counts, Dense, Sparse};
pub use nodes::estimator::{Dirichlet, NodeEstimator, log2_rising};
pub use nodes::node::Node;
pub use nodes::update::Prediction;
pub use rules::deepest::Deepest;
pub use rules::rule::{Rule, check_split};
pub use rules::switching::Switching;
pub use rules::weighting::Weighting;
pub use trie::{Tree, TreeSettings};
