//! Finding the paths of several coming contexts at once.
//!
//! One descent is a chain of loads that each wait for the last. Descending side by side overlaps
//! those waits, which in a tree larger than the cache are most of the time.

use std::hint::select_unpredictable;

use super::{Context, Rule, Tally, Trail, Tree};
use crate::vector::prefetch;

/// How many contexts descend together.
pub const GROUP: usize = 16;

/// The paths of a group of contexts of one length.
#[derive(Debug, Clone, Default)]
pub struct Lookahead {
    /// The node that each context has reached after each step. It stays at its leaf.
    steps: Vec<[u32; GROUP]>,
    lens: [u32; GROUP],
    /// A bit for each path that is unknown, or passes a node that has since been cut.
    stale: u32,
}

impl<T: Tally, R: Rule> Tree<T, R> {
    /// Finds the path of each context under its root, for [`locate_next`](Self::locate_next) to hand out.
    pub fn look_ahead(
        &self,
        ahead: &mut Lookahead,
        roots: &[usize; GROUP],
        contexts: &[Context; GROUP],
    ) {
        ahead.steps.clear();
        let roots = roots.map(|root| self.root(root));
        ahead.stale = (0..GROUP).map(|lane| u32::from(roots[lane].is_none()) << lane).sum();
        // A lane whose root is empty tags along under another.
        let Some(root) = roots.into_iter().flatten().next() else { return };
        let (nodes, keys) = (&self.nodes[..], &self.keys[..]);
        let near = contexts.map(|context| context.near);
        let (mut reached, mut lens) = (roots.map(|own| own.unwrap_or(root).node), [1; GROUP]);
        loop {
            ahead.steps.push([0; GROUP]);
            let Some(step) = ahead.steps.last_mut() else { return };
            let mut shallowest = u32::MAX;
            for lane in 0..GROUP {
                step[lane] = reached[lane];
                let node = &nodes[reached[lane] as usize];
                let depth = u32::from(node.depth);
                let bit = if root.len <= 64 {
                    near[lane].wrapping_shr(depth) as usize & 1
                } else {
                    contexts[lane].bit(keys, depth)
                };
                reached[lane] =
                    select_unpredictable(depth < root.len, node.children[bit], reached[lane]);
                lens[lane] += u32::from(depth < root.len);
                shallowest = shallowest.min(depth);
                // A node may lie in two cache lines.
                prefetch(nodes, reached[lane] as usize);
                prefetch(nodes, reached[lane] as usize + 1);
            }
            if shallowest == root.len {
                break;
            }
        }
        ahead.lens = lens;
    }

    /// Does [`locate`](Self::locate) for the context in `lane`. Between two calls the tree may
    /// change only along the path that the first one gave.
    #[inline(always)]
    pub fn locate_next(
        &self,
        trail: &mut Trail<T>,
        ahead: &mut Lookahead,
        lane: usize,
        root: usize,
        context: Context<'_>,
    ) {
        if ahead.stale >> lane & 1 == 1 || trail.nodes.len() <= context.len as usize {
            self.locate(trail, root, context);
        } else {
            (trail.len, trail.fork) = (ahead.lens[lane] as usize, None);
            for (place, step) in trail.nodes.iter_mut().zip(&ahead.steps) {
                *place = step[lane];
            }
            self.find_fork(trail, context);
        }
        // A node is at the same step of every path through it, unless a cut above made them stale.
        if let Some(step) = trail.fork.and_then(|_| ahead.steps.get(trail.len - 1)) {
            let cut = trail.nodes[trail.len - 1];
            ahead.stale |= (0..GROUP).map(|lane| u32::from(step[lane] == cut) << lane).sum::<u32>();
        }
    }
}
