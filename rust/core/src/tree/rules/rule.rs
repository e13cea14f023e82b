//! How a node weighs its own estimate against its children's.
//!
//! A node stands for a run of `levels` levels of the uncompressed tree that never branch, and so
//! share their counts. A rule says what the run does as a whole, and how to cut it in two.

use std::fmt::Debug;
use std::ops::Range;

use wide::f64x2;

use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo_vec::UndoVec;
use crate::{Error, Result};

/// A node predicts `(stop · Pe + descend · child Pw) / sum`.
#[derive(Debug, Clone, Copy)]
pub struct Shares<F = f64> {
    /// The share of the node's Pe.
    pub stop: F,
    /// The share of its child's Pw.
    pub descend: F,
    /// The two together.
    pub sum: F,
}

/// What a node and those below it gave the symbol observed. Pe is `numerator / denominator`.
#[derive(Debug, Clone, Copy)]
pub struct Likelihoods<F = f64> {
    /// The symbol's count, with its pseudo-count.
    pub numerator: F,
    /// All counts, with their pseudo-counts.
    pub denominator: F,
    /// The Pw of the child on the path.
    pub child_pw: F,
}

/// How a node mixes its Pe with its child's Pw, and how its weight then moves.
///
/// `level_weights` holds the weights that do not fit in their nodes.
pub trait Rule: Clone + Debug + Send + Sync + 'static {
    /// What a node keeps.
    type Weight: Copy + Debug + Send + Sync;
    /// Whether inner nodes predict at all.
    const MIXES: bool = true;
    /// Whether each level has a weight of its own in `level_weights`.
    const WEIGHT_PER_LEVEL: bool = false;
    /// Whether nodes also mix in pairs. That pays, and is right, only if none is ever negligible.
    const CLIMBS_IN_PAIRS: bool = false;

    /// The weight of a new leaf.
    fn fresh(&self) -> Self::Weight;
    /// How an inner node of one level or more mixes.
    fn shares(&self, weight: Self::Weight, levels: u16, level_weights: &[f64]) -> Shares;
    /// Updates an inner node of one level or more.
    fn learn(
        &self,
        weight: &mut Self::Weight,
        levels: u16,
        level_weights: &mut [f64],
        seen: Likelihoods,
    );
    /// The weights of the `upper` and `lower` levels of an inner node, both one or more.
    fn cut(
        &self,
        weight: Self::Weight,
        upper: u16,
        lower: u16,
        level_weights: &[f64],
    ) -> [Self::Weight; 2];
    /// The weight of the `upper` levels of a leaf, one or more.
    fn cut_leaf(&self, weight: Self::Weight, upper: u16) -> Self::Weight;
    /// Writes a node's weight. A leaf has no `levels`.
    fn save(
        &self,
        weight: Self::Weight,
        levels: Option<u16>,
        level_weights: &[f64],
        out: &mut StateWriter,
    );
    /// Reads into a new node's weight what [`save`](Self::save) wrote.
    fn load(
        &self,
        weight: &mut Self::Weight,
        levels: Option<u16>,
        level_weights: &mut UndoVec<f64>,
        input: &mut StateReader<'_>,
    ) -> Result<()>;

    /// Whether an inner node of so many levels can learn side by side with another.
    #[inline(always)]
    fn can_pair(_levels: u16) -> bool {
        false
    }
    /// Does [`shares`](Self::shares) for two such nodes, if the rule climbs in pairs.
    fn shares_of_pair(&self, _weights: [Self::Weight; 2]) -> Shares<f64x2> {
        unreachable!("this rule pairs no nodes")
    }
    /// Does [`learn`](Self::learn) for two such nodes.
    fn learn_pair(&self, _weights: [&mut Self::Weight; 2], _seen: Likelihoods<f64x2>) {
        unreachable!("this rule pairs no nodes")
    }

    /// Whether an inner node's own estimate is lost in rounding, as most near the root soon are.
    #[inline(always)]
    fn is_negligible(&self, _weight: Self::Weight) -> bool {
        false
    }
    /// Updates a leaf.
    #[inline(always)]
    fn learn_leaf(&self, _weight: &mut Self::Weight) {}
    /// The places in `level_weights` that [`learn`](Self::learn) changes.
    #[inline(always)]
    fn level_range(_weight: Self::Weight, _levels: u16) -> Range<u32> {
        0..0
    }
    /// Gives the result of [`cut_leaf`](Self::cut_leaf) its room in `level_weights`.
    fn allocate(&self, _weight: &mut Self::Weight, _levels: u16, _spill: &mut UndoVec<f64>) {}
    /// Tells the rule how many symbols the model has learned before the next.
    #[inline(always)]
    fn set_time(&mut self, _time: u64) {}
}

/// Refuses a prior weight of a node's children that is no probability.
pub fn check_split(split: f64) -> Result<()> {
    if (1e-30..1.0).contains(&split) {
        return Ok(());
    }
    Err(Error::Argument(format!("split must be above 0 (1e-30 or more) and below 1, not {split}")))
}
