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
    pub root: usize,
    context: u64,
    len: u32,
    symbol: u32,
    leaf: u32,
    /// The probability that the symbol had, once it has been learned.
    pub observed: f64,
}

impl Lane {
    /// A lane that has yet to learn.
    #[inline(always)]
    pub fn new(root: usize, context: ContextBits<'_>, symbol: u32) -> Self {
        debug_assert!(context.len <= 64);
        Self { root, context: context.nearest, len: context.len, symbol, leaf: 0, observed: 0.0 }
    }

    #[inline(always)]
    fn context(&self) -> ContextBits<'static> {
        ContextBits::short(self.context, self.len)
    }
}

/// A node on a lane's path, and the one above it.
#[derive(Debug, Clone, Copy, Default)]
struct Visit {
    lane: u32,
    node: u32,
    parent: u32,
}

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// Does [`learn`](Self::learn) for each lane, in a tree with dense counts and one weight a node.
    pub fn learn_abreast(&mut self, path: &mut TreePath<T>, lanes: &mut [Lane]) -> Result<()> {
        const { assert!(T::DENSE && R::MIXES && !R::WEIGHT_PER_LEVEL) };
        let mut visits = Vec::new();
        while !self.descend_abreast(lanes, &mut visits) {
            for lane in &*lanes {
                self.locate(path, lane.root, lane.context());
                self.complete(path, lane.root, lane.context())?;
            }
        }
        self.nodes.reserve(0, visits.len())?;
        let (nodes, updater) = self.updater(visits.iter().map(|visit| visit.node));
        updater.specialised(
            #[inline(always)]
            |mut updater| {
                for lane in &mut *lanes {
                    let no_others = std::iter::empty();
                    lane.observed =
                        updater.climb(nodes, lane.leaf, no_others, lane.symbol).observed;
                }
                for visit in visits[lanes.len()..].iter().rev() {
                    let Lane { symbol, observed, .. } = &mut lanes[visit.lane as usize];
                    let mut pw = Prediction { all: Default::default(), observed: *observed };
                    updater.climb_one(&mut nodes[visit.parent as usize], *symbol, &mut pw);
                    *observed = pw.observed;
                }
            },
        );
        Ok(())
    }

    /// Lists the nodes of all paths, level by level. Returns false if the tree lacks a context.
    #[inline(never)]
    fn descend_abreast(&self, lanes: &mut [Lane], visits: &mut Vec<Visit>) -> bool {
        let most = lanes.iter().map(|lane| lane.len as usize + 1).sum::<usize>();
        visits.resize(most + 1, Visit::default());
        for (at, (lane, visit)) in (0..).zip(lanes.iter().zip(&mut *visits)) {
            let Some(root) = self.root(lane.root) else { return false };
            *visit = Visit { lane: at, node: root.node, parent: 0 };
        }
        let (nodes, mut next, mut end) = (&self.nodes[..], 0, lanes.len());
        while next < end {
            let Visit { lane: at, node: index, .. } = visits[next];
            let (lane, node) = (&mut lanes[at as usize], &nodes[index as usize]);
            let is_inner = u32::from(node.depth) < lane.len;
            let child = node.children[lane.context.wrapping_shr(node.depth.into()) as usize & 1];
            prefetch_whole(nodes, select_unpredictable(is_inner, child, index) as usize);
            (lane.leaf, visits[end]) = (index, Visit { lane: at, node: child, parent: index });
            (next, end) = (next + 1, end + usize::from(is_inner));
        }
        visits.truncate(end);
        lanes.iter().fold(true, |all, lane| {
            all & (lane.context().agreement(&[], nodes[lane.leaf as usize].key()) >= lane.len)
        })
    }
}
