//! Learning one symbol under each of many roots.
//!
//! A path is short, and each of its steps waits for the one before. So all the trees descend a level
//! together, and climb together, in flat loops whose steps overlap.

use std::hint::select_unpredictable;

use super::path::TreePath;
use crate::Result;
use crate::tree::{ContextBits, Counts, NodeEstimator, Prediction, Rule, Tree};
use crate::vector::prefetch_whole;

/// A symbol to learn under a root, after a context of up to 64 bits.
#[derive(Debug, Clone, Copy)]
pub struct Lane {
    /// The root, which no other lane of the call may have.
    root: usize,
    context: u64,
    len: u32,
    symbol: u32,
    /// Where its descent has got to.
    node: u32,
    /// The probability that the symbol had, once it has been learned.
    pub observed: f64,
}

impl Lane {
    /// A lane that has yet to learn.
    #[inline(always)]
    pub fn new(root: usize, context: ContextBits<'_>, symbol: u32) -> Self {
        debug_assert!(context.len <= 64);
        Self { root, context: context.nearest, len: context.len, symbol, node: 0, observed: 0.0 }
    }

    #[inline(always)]
    fn context(&self) -> ContextBits<'static> {
        ContextBits::short(self.context, self.len)
    }
}

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// Does [`learn`](Self::learn) for each lane, in a tree with dense counts and one weight a node.
    /// The lanes come in order of the length of their contexts.
    pub fn learn_abreast(&mut self, path: &mut TreePath<T>, lanes: &mut [Lane]) -> Result<()> {
        const { assert!(T::DENSE && R::MIXES && !R::WEIGHT_PER_LEVEL) };
        assert!(lanes.is_sorted_by_key(|lane| lane.len));
        let mut passed = vec![0; lanes.iter().map(|lane| lane.len as usize).sum()];
        while !self.descend_abreast(lanes, &mut passed) {
            for lane in &*lanes {
                self.locate(path, lane.root, lane.context());
                self.complete(path, lane.root, lane.context())?;
            }
        }
        self.nodes.reserve(0, passed.len() + lanes.len())?;
        let leaves = lanes.iter().map(|lane| lane.node);
        let (nodes, updater) = self.updater(passed.iter().copied().chain(leaves));
        updater.specialised(
            #[inline(always)]
            |mut updater| {
                for lane in &mut *lanes {
                    let no_others = std::iter::empty();
                    lane.observed =
                        updater.climb(nodes, lane.node, no_others, lane.symbol).observed;
                }
                let mut passed = &passed[..];
                for level in (0..longest(lanes)).rev() {
                    let lanes = longer_than(lanes, level);
                    let row = passed.split_off(passed.len() - lanes.len()..).unwrap_or_default();
                    for (lane, &index) in lanes.iter_mut().zip(row) {
                        if index != lane.node {
                            let mut pw =
                                Prediction { all: Default::default(), observed: lane.observed };
                            updater.climb_one(&mut nodes[index as usize], lane.symbol, &mut pw);
                            lane.observed = pw.observed;
                        }
                    }
                }
            },
        );
        Ok(())
    }

    /// Takes each lane to its leaf, and lists the nodes `passed` at each level. A lane that is early
    /// waits at its leaf. Returns false if the tree lacks a context.
    #[inline(never)]
    fn descend_abreast(&self, lanes: &mut [Lane], mut passed: &mut [u32]) -> bool {
        for lane in &mut *lanes {
            let Some(root) = self.root(lane.root) else { return false };
            lane.node = root.node;
        }
        let nodes = &self.nodes[..];
        for level in 0..longest(lanes) {
            let lanes = longer_than(lanes, level);
            let row = passed.split_off_mut(..lanes.len()).unwrap_or_default();
            for (lane, place) in lanes.iter_mut().zip(row) {
                let node = &nodes[lane.node as usize];
                let child =
                    node.children[lane.context.wrapping_shr(node.depth.into()) as usize & 1];
                *place = lane.node;
                lane.node =
                    select_unpredictable(u32::from(node.depth) < lane.len, child, lane.node);
                prefetch_whole(nodes, lane.node as usize);
            }
        }
        lanes.iter().fold(true, |all, lane| {
            all & (lane.context().agreement(&[], nodes[lane.node as usize].key()) >= lane.len)
        })
    }
}

fn longest(lanes: &[Lane]) -> u32 {
    lanes.last().map_or(0, |lane| lane.len)
}

#[inline(always)]
fn longer_than(lanes: &mut [Lane], len: u32) -> &mut [Lane] {
    let first = lanes.partition_point(|lane| lane.len <= len);
    &mut lanes[first..]
}
