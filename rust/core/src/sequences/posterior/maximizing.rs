//! Context tree maximizing: the best subtree below every context of a CTW.
//!
//! It is CTW's recursion with a maximum in place of the sum:
//!
//! ```text
//! Pm(s) = Pe(s)                                         at the full depth
//! Pm(s) = max((1 − split) · Pe(s), split · Πₐ Pm(as))   above it
//! ```
//!
//! After restarts, a context that splits has one more child, for the sequences that began there.
//! That child is always a leaf, so it has no prior, and trees do not list it.
//!
//! A score is log₂ of a subtree's prior times the probability that it gives the data.
//!
//! Kontoyiannis, Mertzanis, Panotopoulou, Papageorgiou and Skoularidou, "Bayesian context trees:
//! modelling and exact inference for discrete time series", 2022.

use crate::Result;
use crate::support::memory::try_filled;
use crate::support::polling::Pacer;
use crate::tree::{Counts, Node, Rule, Tree, Weighting};

/// The work of scoring one node, for a [`Pacer`].
pub(super) const NODE_WORK: usize = 64;

/// A context of `level` symbols, with the node that stands for it if it has occurred.
#[derive(Debug, Clone, Copy)]
pub(super) struct Subtree {
    pub node: Option<u32>,
    pub level: u32,
}

/// The best scores of a context as a leaf and as a branch.
#[derive(Debug, Clone, Copy)]
pub(super) struct Choice {
    pub stop: f64,
    pub split: f64,
}

impl Choice {
    /// Ties are common, and go to the smaller tree whatever their rounding.
    pub fn splits(self) -> bool {
        self.split > self.stop + 1e-14 * (100.0 - self.stop)
    }

    pub fn best(self) -> f64 {
        if self.splits() { self.split } else { self.stop }
    }
}

/// A tree with what it takes to make any context's [`Choice`] in constant time.
pub(super) struct MaximizingTree<'a, T: Counts> {
    pub tree: &'a Tree<T, Weighting>,
    depth: u32,
    /// The prior of one decision.
    pub prior: Choice,
    /// By level, the choice at a context that never occurred.
    unseen: Vec<Choice>,
    /// By level, the score of the splits down one path to it, with unseen contexts on all sides.
    descent: Vec<f64>,
    /// By inner node, the best score of a split at its last level.
    splits: Vec<f64>,
    /// By node, the level of its first start mark, if it has one. Only leaves do.
    marks: Vec<Option<u16>>,
}

impl<'a, T: Counts> MaximizingTree<'a, T> {
    /// Scores a tree whose contexts have `depth` symbols.
    pub fn new(
        tree: &'a Tree<T, Weighting>,
        depth: u32,
        has_marks: bool,
        pacer: &mut Pacer,
    ) -> Result<Self> {
        let (odds, alphabet) = (tree.rule.prior(1), f64::from(tree.settings().alphabet));
        let split = -odds.plus_one().log2();
        let prior = Choice { stop: odds.log2() + split, split };
        let mut unseen = vec![Choice { stop: 0.0, split: f64::NEG_INFINITY }; depth as usize + 1];
        for level in (0..depth as usize).rev() {
            unseen[level] = Choice { split: split + alphabet * unseen[level + 1].best(), ..prior };
        }
        let mut descent = vec![0.0];
        for (level, beside) in unseen[1..].iter().enumerate() {
            descent.push(descent[level] + split + (alphabet - 1.0) * beside.best());
        }
        let splits = try_filled(0.0, tree.nodes().len())?;
        let mut marks = try_filled(None, if has_marks { tree.nodes().len() } else { 0 })?;
        for (index, mark) in (0..).zip(&mut marks) {
            pacer.add(NODE_WORK)?;
            if u32::from(tree.nodes()[index as usize].depth) == depth * tree.settings().width {
                let is_mark = |symbol| symbol == tree.settings().alphabet;
                *mark = tree.leaf_symbols(index).position(is_mark).map(|at| at as u16 + 1);
            }
        }
        let mut maximizing = Self { tree, depth, prior, unseen, descent, splits, marks };
        maximizing.score_splits(pacer).map(|()| maximizing)
    }

    fn score_splits(&mut self, pacer: &mut Pacer) -> Result<()> {
        let mut pending = Vec::from_iter(self.tree.root(0).map(|root| (root.node, false)));
        let mut children = Vec::new();
        while let Some((index, children_done)) = pending.pop() {
            let level = self.last_level(index) + 1;
            if level > self.depth {
                continue;
            }
            self.seen_children(index, &mut children);
            if !children_done {
                pending.push((index, true));
                pending.extend(children.iter().map(|&child| (child, false)));
                continue;
            }
            pacer.add(NODE_WORK * children.len())?;
            let seen = children.iter().filter(|&&child| self.mark(child) != Some(level)).count();
            let missing = f64::from(self.tree.settings().alphabet) - seen as f64;
            let best = |&child: &u32| self.choice(Subtree { node: Some(child), level }).best();
            self.splits[index as usize] = self.prior.split
                + missing * self.unseen[level as usize].best()
                + children.iter().map(best).sum::<f64>();
        }
        Ok(())
    }

    pub fn node(&self, index: u32) -> &'a Node<T, <Weighting as Rule>::Weight> {
        &self.tree.nodes()[index as usize]
    }

    fn mark(&self, index: u32) -> Option<u32> {
        self.marks.get(index as usize).copied().flatten().map(u32::from)
    }

    /// The posterior probability that a context above the full depth splits.
    pub fn split_chance(&self, Subtree { node, level }: Subtree) -> f64 {
        let (rule, prior) = (&self.tree.rule, self.prior.split.exp2());
        // Below a leaf of the trie, or an unseen context, every subtree fits the data equally.
        let Some(index) = node.filter(|&index| self.last_level(index) < self.depth) else {
            return prior;
        };
        let (node, left) = (self.node(index), (self.last_level(index) - level + 1) as u16);
        let within = node.weight / rule.prior(node.levels) * rule.prior(left);
        let stops_here = (1.0 - prior) / (1.0 - prior.powi(left.into()));
        1.0 - (within / within.plus_one()).value() * stops_here
    }

    /// The mean number of leaves of a tree from the prior.
    pub fn mean_prior_leaves(&self) -> f64 {
        let (split, alphabet) = (self.prior.split.exp2(), f64::from(self.tree.settings().alphabet));
        (0..self.depth).fold(1.0, |below, _| 1.0 - split + split * alphabet * below)
    }

    fn last_level(&self, index: u32) -> u32 {
        u32::from(self.node(index).depth) / self.tree.settings().width
    }

    /// Replaces `found` with the nodes of the contexts one symbol longer than an inner node's last.
    fn seen_children(&self, index: u32, found: &mut Vec<u32>) {
        found.clear();
        found.extend(self.node(index).children);
        let mut at = 0;
        while let Some(node) = found.get(at).map(|&index| self.node(index)) {
            if node.levels > 0 {
                at += 1;
            } else {
                found[at] = node.children[0];
                found.push(node.children[1]);
            }
        }
    }

    pub fn choice(&self, Subtree { node, level }: Subtree) -> Choice {
        let Some(index) = node else { return self.unseen[level as usize] };
        let (pe, last) = (self.tree.log2_pe(&self.node(index).counts), self.last_level(index));
        if level == self.depth || self.mark(index) == Some(level) {
            return Choice { stop: pe, split: f64::NEG_INFINITY };
        }
        // A node's levels share their counts, so a split stops at the next level or passes all.
        let descend = |to: u32| self.descent[to as usize] - self.descent[level as usize];
        let stop = self.prior.stop + pe;
        let (last, past) = match self.mark(index) {
            Some(mark) => (mark - 1, self.unseen[mark as usize - 1].split + pe),
            None if last == self.depth => (last, pe),
            None => (last, self.splits[index as usize]),
        };
        let next = if level < last { descend(level + 1) + stop } else { f64::NEG_INFINITY };
        Choice { stop, split: next.max(descend(last) + past) }
    }

    /// Fills `children`, by symbol, with the contexts that are one symbol longer than `subtree`.
    pub fn children(&self, Subtree { node, level }: Subtree, children: &mut [Subtree]) {
        children.fill(Subtree { node: None, level: level + 1 });
        let Some(index) = node else { return };
        let mut seen = vec![index];
        if level == self.last_level(index) {
            self.seen_children(index, &mut seen);
        }
        for child in seen {
            let mut leaf = child;
            while self.last_level(leaf) < self.depth {
                leaf = self.node(leaf).children[0];
            }
            let symbol = self.tree.leaf_symbols(leaf).nth(level as usize);
            if let Some(subtree) = symbol.and_then(|symbol| children.get_mut(symbol as usize)) {
                subtree.node = Some(child);
            }
        }
    }
}
