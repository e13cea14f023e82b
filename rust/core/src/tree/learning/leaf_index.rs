//! An index from contexts to leaves, with which a shallow tree learns without descending.
//!
//! With that table, and each node's parent, a step only climbs. That is the direction in which
//! predictions are mixed, so following links overlaps with the arithmetic.

use super::path::TreePath;
use crate::Result;
use crate::support::memory::try_filled;
use crate::tree::roots::NO_NODE;
use crate::tree::{ContextBits, ContextSource, Counts, NodeEstimator, Prediction, Rule, Tree};
use crate::vector::prefetch_whole;

/// The longest contexts that get a table, in bits.
pub const MAX_INDEXED_BITS: u32 = 20;

/// The leaf of each context under root 0, and the parent of each node.
///
/// It is built once the steps taken without it have cost about as much as building it does.
#[derive(Debug, Default)]
pub struct LeafIndex {
    leaves: Vec<u32>,
    parents: Vec<u32>,
    steps_without: usize,
}

impl LeafIndex {
    /// Whether the index is in use.
    #[inline(always)]
    pub fn is_built(&self) -> bool {
        !self.leaves.is_empty()
    }

    /// The context's leaf, if the index has it.
    #[inline(always)]
    pub fn leaf(&self, context: ContextBits<'_>) -> Option<u32> {
        let slot = context.nearest as usize & self.leaves.len().wrapping_sub(1);
        self.leaves.get(slot).copied().filter(|&leaf| leaf != NO_NODE)
    }

    /// Fills `leaves` with those of the contexts that `source` gives `symbols`, starts loading
    /// them, and returns how many come before the first that the index lacks.
    #[inline(always)]
    pub fn find_leaves<T: Counts, R: Rule>(
        &self,
        tree: &Tree<T, R, impl NodeEstimator>,
        mut source: impl ContextSource,
        symbols: &[u32],
        leaves: &mut [u32],
    ) -> usize {
        let mut found = 0;
        for (place, &symbol) in leaves.iter_mut().zip(symbols) {
            let Some(leaf) = self.leaf(source.context()) else { break };
            prefetch_whole(&tree.nodes, leaf as usize);
            (*place, found) = (leaf, found + 1);
            source.push(symbol);
        }
        found
    }

    /// Drops the index if nodes have come or gone without [`record`](Self::record).
    pub fn check<T: Counts, R: Rule>(&mut self, tree: &Tree<T, R, impl NodeEstimator>) {
        if self.is_built() && self.parents.len() != tree.nodes.len() {
            *self = Self::default();
        }
    }

    /// Notes `steps` taken by descending. If the index is built, that is one step, along `path`.
    #[inline]
    pub fn record<T: Counts, R: Rule>(
        &mut self,
        tree: &Tree<T, R, impl NodeEstimator>,
        path: &TreePath<T>,
        steps: usize,
    ) {
        let Some(root) =
            tree.root(0).filter(|root| T::DENSE && R::MIXES && root.len <= MAX_INDEXED_BITS)
        else {
            return;
        };
        self.steps_without += steps;
        let linked = if self.is_built() {
            // The step cut the last inner node. Its lower half and the leaf are the new nodes.
            let new = self.parents.len() as u32..tree.nodes.len() as u32;
            self.link(tree, root.len, path.nodes().iter().rev().take(2).copied().chain(new))
        } else if self.steps_without > 64 + tree.nodes.len() / 4 + (1 << root.len) / 64 {
            try_filled(NO_NODE, 1 << root.len).and_then(|leaves| {
                self.leaves = leaves;
                self.link(tree, root.len, 0..tree.nodes.len() as u32)
            })
        } else {
            Ok(())
        };
        // Without the memory for an index, descending still works.
        if linked.is_err() {
            *self = Self::default();
        }
    }

    fn link<T: Counts, R: Rule>(
        &mut self,
        tree: &Tree<T, R, impl NodeEstimator>,
        len: u32,
        nodes: impl Iterator<Item = u32>,
    ) -> Result<()> {
        self.parents.try_reserve(tree.nodes.len() - self.parents.len())?;
        self.parents.resize(tree.nodes.len(), NO_NODE);
        for index in nodes {
            let node = &tree.nodes[index as usize];
            if u32::from(node.depth) == len {
                self.leaves[node.key() as usize] = index;
            } else {
                node.children.into_iter().for_each(|child| self.parents[child as usize] = index);
            }
        }
        Ok(())
    }
}

/// The nodes above a leaf, upwards. The one test that ends it also proves each index in bounds.
#[inline(always)]
fn above(parents: &[u32], leaf: u32) -> impl Iterator<Item = u32> + Clone {
    let mut next = parents[leaf as usize];
    std::iter::from_fn(move || {
        let parent = *parents.get(next as usize)?;
        Some(std::mem::replace(&mut next, parent))
    })
}

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    #[inline(always)]
    fn reserve_climbs(&mut self, climbs: usize) -> Result<()> {
        if R::WEIGHT_PER_LEVEL {
            self.level_weights.reserve(0, climbs * MAX_INDEXED_BITS as usize)?;
        }
        self.nodes.reserve(0, climbs * (MAX_INDEXED_BITS as usize + 1))
    }

    /// Learns each symbol at its leaf from `leaf_index`, the first at `time`, and passes its
    /// position and prediction to `record`.
    #[inline(never)]
    pub fn learn_from(
        &mut self,
        leaf_index: &LeafIndex,
        leaves: &[u32],
        symbols: &[u32],
        time: u64,
        mut record: impl FnMut(usize, Prediction<T>),
    ) -> Result<()> {
        self.reserve_climbs(leaves.len())?;
        let paths = leaves.iter().flat_map(|&leaf| above(&leaf_index.parents, leaf).chain([leaf]));
        let (nodes, updater) = self.updater(paths);
        let parents = &leaf_index.parents[..nodes.len()];
        updater.specialised(
            #[inline(always)]
            |mut updater| {
                for (at, (&leaf, &symbol)) in leaves.iter().zip(symbols).enumerate() {
                    updater.rule.set_time(time + at as u64);
                    record(at, updater.climb(nodes, leaf, above(parents, leaf), symbol));
                }
            },
        );
        Ok(())
    }

    /// Does [`predict_path`](Self::predict_path) for the context of a leaf from `leaf_index`.
    /// `path` must have been used in this root before, which gave it room.
    #[inline(always)]
    pub fn predict_from(
        &mut self,
        leaf_index: &LeafIndex,
        leaf: u32,
        path: &mut TreePath<T>,
    ) -> Result<T::PerSymbol> {
        self.reserve_climbs(1)?;
        path.leaf = leaf;
        Ok(self.predict_upwards(
            leaf,
            above(&leaf_index.parents, leaf),
            0,
            &mut path.mixed,
            &mut path.inner,
        ))
    }
}
