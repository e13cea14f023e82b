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
/// The same for each symbol of a context, and for each count.
const SYMBOL_BYTES: usize = 16;
const COUNT_BYTES: usize = 48;

/// Draws follow the prior into contexts that the data says nothing about only if a tree from the
/// prior alone has at most this many leaves on average.
const MOST_PRIOR_LEAVES: f64 = 1000.0;

/// One tree source. Its leaves are in order of their latest symbol, then the one before, and so on.
#[derive(Debug, Default)]
pub struct RankedTree {
    /// The leaves' contexts, end to end, each with its oldest symbol first.
    pub symbols: Vec<u32>,
    /// The length of each context.
    pub lengths: Vec<u32>,
    /// A leaf's number, a symbol that followed it, and how often, for each such pair.
    pub counts: Vec<[u64; 3]>,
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
    ///
    /// Below a context that came once or never, the posterior is the prior. If the prior's trees
    /// have over 1,000 leaves on average, such a context stays a leaf, and a draw stands for all
    /// the trees that differ from it only below those.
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
    let mut search = Search {
        maximizing,
        pacer,
        root,
        waiting: BTreeSet::new(),
        bytes: 0,
        max_bytes: model.max_bytes(),
    };
    match seed {
        Some(seed) => {
            let rng = &mut fastrand::Rng::with_seed(seed);
            let follows_prior = search.maximizing.mean_prior_leaves() <= MOST_PRIOR_LEAVES;
            (0..k).map(|_| search.draw(follows_prior, rng)).collect()
        }
        None => search.rank(k, best),
    }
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
    /// What the trees so far will take.
    bytes: usize,
    max_bytes: usize,
}

impl<T: Counts> Search<'_, T> {
    /// The `k` best trees, of which the first has the log posterior `best`.
    fn rank(&mut self, k: usize, best: f64) -> Result<Vec<RankedTree>> {
        let (mut trees, mut next) = (Vec::new(), Some(Variant::default()));
        while let Some(variant) = next.filter(|_| trees.len() < k) {
            let tree = self.build(&variant, k - trees.len() - 1)?;
            trees.try_reserve(1)?;
            trees.push(RankedTree { log2_posterior: best - f64::from_bits(variant.loss), ..tree });
            next = self.waiting.pop_first();
        }
        Ok(trees)
    }

    /// Lists a variant's leaves, and offers its successors for the `wanted` trees still to come.
    fn build(&mut self, variant: &Variant, wanted: usize) -> Result<RankedTree> {
        let (mut reversed, mut position) = (variant.reversed.iter().peekable(), 0);
        self.list(0.0, |search, _, choice| {
            if reversed.peek().is_none() {
                search.offer(variant, position, (choice.stop - choice.split).abs(), wanted);
            }
            let is_reversed = reversed.next_if_eq(&&position).is_some();
            position += 1;
            choice.splits() != is_reversed
        })
    }

    fn draw(&mut self, follows_prior: bool, rng: &mut fastrand::Rng) -> Result<RankedTree> {
        let mut log2_posterior = 0.0;
        let tree = self.list(if follows_prior { 0.0 } else { 2.0 }, |search, subtree, _| {
            let chance = search.maximizing.split_chance(subtree);
            let splits = rng.f64() < chance;
            log2_posterior += if splits { chance } else { 1.0 - chance }.log2();
            splits
        })?;
        Ok(RankedTree { log2_posterior, ..tree })
    }

    /// Lists the leaves of the tree in which `decide` says, in preorder, which contexts split.
    /// One that came fewer than `least` times is a leaf with no decision.
    fn list(
        &mut self,
        least: f64,
        mut decide: impl FnMut(&mut Self, Subtree, Choice) -> bool,
    ) -> Result<RankedTree> {
        let alphabet = self.maximizing.tree.settings().alphabet as usize;
        let (mut tree, mut path) = (RankedTree::default(), Vec::new());
        let (mut pending, mut children) = (vec![(self.root, 0)], Vec::new());
        self.charge(1, LEAF_BYTES)?;
        while let Some((subtree, symbol)) = pending.pop() {
            self.pacer.add(NODE_WORK + path.len())?;
            path.truncate((subtree.level as usize).saturating_sub(1));
            path.extend((subtree.level > 0).then_some(symbol));
            let choice = self.maximizing.choice(subtree);
            let total = subtree.node.map_or(0.0, |at| self.maximizing.node(at).counts.total());
            let is_free = choice.split.is_finite() && total >= least;
            let splits = is_free && decide(self, subtree, choice);
            if is_free {
                let prior = self.maximizing.prior;
                tree.log2_prior += if splits { prior.split } else { prior.stop };
            }
            if splits {
                self.charge(alphabet - 1, LEAF_BYTES + SYMBOL_BYTES * (path.len() + 1))?;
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

    /// Counts things against the cap before they are made.
    fn charge(&mut self, number: usize, bytes_each: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_add(number.saturating_mul(bytes_each));
        if self.bytes <= self.max_bytes {
            return Ok(());
        }
        Err(Error::Memory(format!(
            "the trees would take more than max_bytes={}, as each split makes {} leaves; ask for \
             fewer trees, lower the model's split, or raise max_bytes",
            self.max_bytes,
            self.maximizing.tree.settings().alphabet
        )))
    }

    fn add_leaf(&mut self, tree: &mut RankedTree, subtree: Subtree, path: &[u32]) -> Result<()> {
        let leaf = tree.lengths.len() as u64;
        tree.symbols.try_reserve(path.len())?;
        tree.lengths.try_reserve(1)?;
        tree.symbols.extend(path.iter().rev());
        tree.lengths.push(subtree.level);
        let Some(index) = subtree.node else { return Ok(()) };
        let (source, counts) = (self.maximizing.tree, &self.maximizing.node(index).counts);
        let most = source.settings().alphabet.min(counts.total() as u32) as usize;
        let before = tree.counts.len();
        tree.counts.try_reserve(most)?;
        counts.for_each(source.entries(), &mut |symbol, count| {
            tree.counts.extend((count > 0.0).then_some([leaf, symbol.into(), count as u64]));
        });
        self.pacer.add(8 * (tree.counts.len() - before))?;
        self.charge(tree.counts.len() - before, COUNT_BYTES)
    }
}
