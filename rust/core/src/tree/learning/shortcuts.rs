//! An index that spares a shallow tree its descents.
//!
//! With a table from each context to its leaf, and each node's parent, a step only climbs. That is
//! the direction in which predictions are mixed, so following links overlaps with the arithmetic.

use crate::Result;
use crate::support::memory::try_filled;
use crate::tree::{Context, NO_NODE, Prediction, Rule, Tally, Trail, Tree};

/// The longest contexts that get a table, in bits.
const MAX_BITS: u32 = 20;

/// The index of root 0. It is built once as many steps have gone without it as building it costs.
#[derive(Debug, Default)]
pub struct Shortcuts {
    leaves: Vec<u32>,
    parents: Vec<u32>,
    steps_without: usize,
}

impl Shortcuts {
    /// Whether the index is in use.
    #[inline(always)]
    pub fn is_built(&self) -> bool {
        !self.leaves.is_empty()
    }

    /// The context's leaf, if the index has it.
    #[inline(always)]
    pub fn leaf(&self, context: Context<'_>) -> Option<u32> {
        let slot = context.near as usize & self.leaves.len().wrapping_sub(1);
        self.leaves.get(slot).copied().filter(|&leaf| leaf != NO_NODE)
    }

    /// Fills `leaves` with those of `context` and of the contexts that `symbols` lead to, starts
    /// loading them, and returns how many come before the first that the index lacks.
    #[inline(always)]
    pub fn find_leaves<T: Tally, R: Rule>(
        &self,
        tree: &Tree<T, R>,
        context: Context<'_>,
        symbols: &[u32],
        leaves: &mut [u32],
    ) -> usize {
        let (mut near, mut found) = (context.near, 0);
        for (place, &symbol) in leaves.iter_mut().zip(symbols) {
            let Some(leaf) = self.leaf(Context::short(near, 0)) else { break };
            crate::tree::fetch(&tree.nodes, leaf);
            (*place, found) = (leaf, found + 1);
            near = near << tree.settings.width | u64::from(symbol);
        }
        found
    }

    /// Drops the index if nodes have come or gone without [`record`](Self::record).
    pub fn check<T: Tally, R: Rule>(&mut self, tree: &Tree<T, R>) {
        if self.is_built() && self.parents.len() != tree.nodes.len() {
            *self = Self::default();
        }
    }

    /// Notes `steps` taken by descending. If the index is built, that is one step, along `trail`.
    #[inline]
    pub fn record<T: Tally, R: Rule>(&mut self, tree: &Tree<T, R>, trail: &Trail<T>, steps: usize) {
        let Some(root) = tree.root(0).filter(|root| T::DENSE && R::MIXES && root.len <= MAX_BITS)
        else {
            return;
        };
        self.steps_without += steps;
        let linked = if self.is_built() {
            // The step cut the last inner node. Its lower half and the leaf are the new nodes.
            let new = self.parents.len() as u32..tree.nodes.len() as u32;
            self.link(tree, root.len, trail.path().iter().rev().take(2).copied().chain(new))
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

    fn link<T: Tally, R: Rule>(
        &mut self,
        tree: &Tree<T, R>,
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

impl<T: Tally, R: Rule> Tree<T, R> {
    #[inline(always)]
    fn reserve_climbs(&mut self, climbs: usize) -> Result<()> {
        if R::SPILLS {
            self.spill.reserve(0, climbs * MAX_BITS as usize)?;
        }
        self.nodes.reserve(0, climbs * (MAX_BITS as usize + 1))
    }

    /// Learns each symbol at its leaf from `shortcuts`, the first at `time`, and passes its
    /// position and prediction to `record`.
    #[inline(never)]
    pub fn learn_from(
        &mut self,
        shortcuts: &Shortcuts,
        leaves: &[u32],
        symbols: &[u32],
        time: u64,
        mut record: impl FnMut(usize, Prediction<T>),
    ) -> Result<()> {
        self.reserve_climbs(leaves.len())?;
        let paths = leaves.iter().flat_map(|&leaf| above(&shortcuts.parents, leaf).chain([leaf]));
        let (nodes, learner) = self.learner(paths);
        let parents = &shortcuts.parents[..nodes.len()];
        learner.specialised(
            #[inline(always)]
            |mut learner| {
                for (at, (&leaf, &symbol)) in leaves.iter().zip(symbols).enumerate() {
                    learner.rule.set_time(time + at as u64);
                    record(at, learner.climb(nodes, leaf, above(parents, leaf), symbol));
                }
            },
        );
        Ok(())
    }

    /// Does [`forecast`](Self::forecast) for the context of a leaf from `shortcuts`. The trail
    /// must have been along some path of this root.
    #[inline(always)]
    pub fn forecast_from(
        &mut self,
        shortcuts: &Shortcuts,
        leaf: u32,
        trail: &mut Trail<T>,
    ) -> Result<T::Lanes> {
        self.reserve_climbs(1)?;
        trail.leaf = leaf;
        Ok(self.forecast_upwards(
            leaf,
            above(&shortcuts.parents, leaf),
            0,
            &mut trail.mixed,
            &mut trail.inner,
        ))
    }
}
