//! The most probable trees of a CTW in order, and trees drawn from its posterior.
//!
//! Any tree is the best one with some decisions reversed, and each reversal has a fixed cost. A
//! tree's successors reverse one more decision, later in preorder than all of its own. So each tree
//! has one predecessor, which is no worse, and the next tree is always among those in waiting.

use std::any::Any;
use std::collections::BTreeSet;

use super::maximizing::{Choice, MaximizingTree, NODE_WORK, Subtree};
use crate::sequences::estimators::context_tree::ContextTreeEstimator;
use crate::sequences::model::SequenceModel;
use crate::support::model::ModelState;
use crate::support::polling::{Pacer, no_poll};
use crate::tree::{Binary, Counts, Dense, Sparse, Weighting};
use crate::{Error, Poll, Result};

/// What a leaf counts towards the memory cap beside its arrays: its share of the search, and the
/// objects that a caller makes of it.
const LEAF_BYTES: usize = 256;

/// One tree source. Its leaves are in order of their latest symbol, then the one before, and so on.
#[derive(Debug, Default)]
pub struct RankedTree {
    /// The leaves' contexts, end to end, each with its oldest symbol first.
    pub symbols: Vec<u32>,
    /// The length of each context.
    pub lengths: Vec<u32>,
    /// For each leaf, how often each symbol followed it.
    pub counts: Vec<f64>,
    /// log₂ of the prior probability.
    pub log2_prior: f64,
    /// log₂ of the posterior probability.
    pub log2_posterior: f64,
}

impl SequenceModel {
    /// The `k` most probable trees of an undiscounted CTW, or all if there are fewer. Together they
    /// may take the model's `max_bytes`.
    ///
    /// ```
    /// let mut model = contextree::sequences::SequenceModel::ctw(4, 2)?;
    /// model.update(&[1u8, 0, 0].repeat(100))?;
    /// assert_eq!(model.top_trees(1)?[0].lengths, [2, 2, 1]);
    /// # Ok::<(), contextree::Error>(())
    /// ```
    pub fn top_trees(&self, k: usize) -> Result<Vec<RankedTree>> {
        self.top_trees_with(k, &mut no_poll)
    }

    /// Does [`top_trees`](Self::top_trees) under a poll.
    pub fn top_trees_with(&self, k: usize, poll: Poll<'_>) -> Result<Vec<RankedTree>> {
        self.find_trees(k, None, poll)
    }

    /// `k` independent draws from the posterior over the trees of an undiscounted CTW.
    pub fn sample_trees_with(
        &self,
        k: usize,
        seed: u64,
        poll: Poll<'_>,
    ) -> Result<Vec<RankedTree>> {
        self.find_trees(k, Some(seed), poll)
    }

    /// Draws the trees if there is a seed, and else ranks them.
    fn find_trees(&self, k: usize, seed: Option<u64>, poll: Poll<'_>) -> Result<Vec<RankedTree>> {
        let estimator: &dyn Any = self.estimator();
        if let Some(ctw) = estimator.downcast_ref::<ContextTreeEstimator<Binary, Weighting>>() {
            find(ctw, self, k, seed, poll)
        } else if let Some(ctw) =
            estimator.downcast_ref::<ContextTreeEstimator<Dense<4>, Weighting>>()
        {
            find(ctw, self, k, seed, poll)
        } else if let Some(ctw) =
            estimator.downcast_ref::<ContextTreeEstimator<Sparse, Weighting>>()
        {
            find(ctw, self, k, seed, poll)
        } else {
            Err(Error::Argument("only a CTW has a posterior over trees".into()))
        }
    }
}

fn find<T: Counts>(
    ctw: &ContextTreeEstimator<T, Weighting>,
    model: &SequenceModel,
    k: usize,
    seed: Option<u64>,
    poll: Poll<'_>,
) -> Result<Vec<RankedTree>> {
    let tree = ctw.tree();
    if tree.settings().discount > 0.0 {
        let why = "a CTW that forgets has no posterior over trees; use discount=0";
        return Err(Error::Argument(why.into()));
    }
    let Some(root) = tree.root(0) else {
        return Err(Error::Argument("the model has learned nothing; call update first".into()));
    };
    let mut pacer = Pacer::new(poll);
    let maximizing =
        MaximizingTree::new(tree, root.len / tree.settings().width, ctw.has_marks(), &mut pacer)?;
    let root = Subtree { node: Some(root.node), level: 0 };
    let best = (maximizing.choice(root).best() + model.total_bits()).min(0.0);
    let mut search =
        Search { maximizing, pacer, root, waiting: BTreeSet::new(), room: model.max_bytes() };
    if let Some(seed) = seed {
        let rng = &mut fastrand::Rng::with_seed(seed);
        return (0..k).map(|_| search.draw(rng)).collect();
    }
    let (mut trees, mut next) = (Vec::new(), Some(Variant::default()));
    while let Some(variant) = next.filter(|_| trees.len() < k) {
        let tree = search.build(&variant, k - trees.len() - 1)?;
        trees.try_reserve(1)?;
        trees.push(RankedTree { log2_posterior: best - f64::from_bits(variant.loss), ..tree });
        next = search.waiting.pop_first();
    }
    Ok(trees)
}

/// A tree, by how it differs from the best.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Variant {
    /// The bits of the score lost. Floats that are not negative sort as their bits do.
    loss: u64,
    /// The preorder positions of the reversed decisions, rising.
    reversed: Vec<usize>,
}

struct Search<'a, T: Counts> {
    maximizing: MaximizingTree<'a, T>,
    pacer: Pacer<'a>,
    root: Subtree,
    waiting: BTreeSet<Variant>,
    /// The bytes left under the cap.
    room: usize,
}

impl<T: Counts> Search<'_, T> {
    /// Lists a variant's leaves, and offers its successors for the `wanted` trees still to come.
    fn build(&mut self, variant: &Variant, wanted: usize) -> Result<RankedTree> {
        let (mut reversed, mut position) = (variant.reversed.iter().peekable(), 0);
        self.list(|search, _, choice| {
            if reversed.peek().is_none() {
                search.offer(variant, position, (choice.stop - choice.split).abs(), wanted);
            }
            let is_reversed = reversed.next_if_eq(&&position).is_some();
            position += 1;
            choice.splits() != is_reversed
        })
    }

    fn draw(&mut self, rng: &mut fastrand::Rng) -> Result<RankedTree> {
        let mut log2_posterior = 0.0;
        let tree = self.list(|search, subtree, _| {
            let chance = search.maximizing.split_chance(subtree);
            let splits = rng.f64() < chance;
            log2_posterior += if splits { chance } else { 1.0 - chance }.log2();
            splits
        })?;
        Ok(RankedTree { log2_posterior, ..tree })
    }

    /// Lists the leaves of the tree in which `decide` says, in preorder, which contexts split.
    fn list(
        &mut self,
        mut decide: impl FnMut(&mut Self, Subtree, Choice) -> bool,
    ) -> Result<RankedTree> {
        let alphabet = self.maximizing.tree.settings().alphabet as usize;
        let (mut tree, mut path) = (RankedTree::default(), Vec::new());
        let (mut pending, mut children) = (vec![(self.root, 0)], Vec::new());
        self.charge(1, 0)?;
        while let Some((subtree, symbol)) = pending.pop() {
            self.pacer.add(NODE_WORK + alphabet + path.len())?;
            path.truncate((subtree.level as usize).saturating_sub(1));
            path.extend((subtree.level > 0).then_some(symbol));
            let choice = self.maximizing.choice(subtree);
            let is_free = choice.split.is_finite();
            let splits = is_free && decide(self, subtree, choice);
            if is_free {
                let prior = self.maximizing.prior;
                tree.log2_prior += if splits { prior.split } else { prior.stop };
            }
            if splits {
                self.charge(alphabet - 1, subtree.level + 1)?;
                children.resize(alphabet, subtree);
                self.maximizing.children(subtree, &mut children);
                pending.extend(children.iter().copied().zip(0..alphabet as u32).rev());
            } else {
                self.add_leaf(&mut tree, subtree, &path)?;
            }
        }
        Ok(tree)
    }

    fn offer(&mut self, variant: &Variant, position: usize, cost: f64, wanted: usize) {
        let loss = (f64::from_bits(variant.loss) + cost).to_bits();
        if self.waiting.len() >= wanted {
            if self.waiting.last().is_none_or(|worst| worst.loss <= loss) {
                return;
            }
            self.waiting.pop_last();
        }
        self.waiting
            .insert(Variant { loss, reversed: [&variant.reversed[..], &[position]].concat() });
    }

    /// Counts leaves against the cap before they are made.
    fn charge(&mut self, leaves: usize, level: u32) -> Result<()> {
        // A count becomes a probability as well, and a symbol a reference.
        let each = LEAF_BYTES + 16 * (self.maximizing.tree.settings().alphabet + level) as usize;
        let why = "the trees would take more than max_bytes; ask for fewer, or raise max_bytes";
        let left = self.room.checked_sub(leaves.saturating_mul(each));
        self.room = left.ok_or_else(|| Error::Memory(why.into()))?;
        Ok(())
    }

    fn add_leaf(&self, tree: &mut RankedTree, subtree: Subtree, path: &[u32]) -> Result<()> {
        let (source, row) = (self.maximizing.tree, tree.counts.len());
        let alphabet = source.settings().alphabet as usize;
        tree.symbols.try_reserve(path.len())?;
        tree.lengths.try_reserve(1)?;
        tree.counts.try_reserve(alphabet)?;
        tree.symbols.extend(path.iter().rev());
        tree.lengths.push(subtree.level);
        tree.counts.resize(row + alphabet, 0.0);
        if let Some(index) = subtree.node {
            let mut write = |symbol, count| tree.counts[row + symbol as usize] = count;
            self.maximizing.node(index).counts.for_each(source.entries(), &mut write);
        }
        Ok(())
    }
}
