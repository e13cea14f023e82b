//! Learning symbols that are known ahead, while finding the paths of those to come.
//!
//! One descent is a chain of loads that each wait for the last, which in a tree larger than the
//! cache is most of the time. So a group of contexts descends side by side, a level at a time,
//! between the observations of the groups before.

use std::hint::select_unpredictable;

use super::path::TreePath;
use crate::Result;
use crate::tree::{ContextBits, Counts, NodeEstimator, Prediction, Rule, Tree};
use crate::vector::prefetch_whole;

/// How many contexts descend together.
const GROUP: usize = 16;
/// How many groups are under way: one learns while the others descend.
const GROUPS: usize = 3;

/// A symbol to learn.
#[derive(Debug, Clone, Copy)]
pub struct Observation {
    /// The root that learns it.
    pub root: usize,
    /// Its context. All of one call have the same length.
    pub context: ContextBits<'static>,
    /// The symbol.
    pub symbol: u32,
    /// The symbols that the model had learned before.
    pub time: u64,
}

/// Some observations, and their paths as far as they have been found.
#[derive(Debug, Default)]
struct Group {
    observations: Vec<Observation>,
    nearest: [u64; GROUP],
    /// The node that each context has reached at each level. It stays at its leaf.
    levels: Vec<[u32; GROUP]>,
    lens: [u32; GROUP],

    /// Whether all contexts are at their leaves. Reading that from `levels` is slower.
    is_found: bool,
    /// One for each path that is unknown, or passes a node that has since been cut.
    stale: [u32; GROUP],
}

impl Group {
    /// A node is at the same level of every path through it, unless a cut above made them stale.
    #[inline(always)]
    fn note_cut(&mut self, level: usize, cut: u32) {
        let Some(nodes) = self.levels.get(level) else { return };
        for (stale, &node) in self.stale.iter_mut().zip(nodes) {
            *stale |= u32::from(node == cut);
        }
    }
}

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// Does [`learn`](Self::learn) for each observation, and passes it to `record` with its
    /// prediction.
    #[inline(always)]
    pub fn learn_each(
        &mut self,
        path: &mut TreePath<T>,
        mut observations: impl Iterator<Item = Observation>,
        mut record: impl FnMut(&Observation, Prediction<T>),
    ) -> Result<()> {
        let mut groups: [Group; GROUPS] = Default::default();
        groups.iter_mut().for_each(|group| self.start(group, &mut observations));
        for now in (0..GROUPS).cycle() {
            while !groups[now].is_found {
                self.descend(&mut groups[now]);
            }
            if groups[now].observations.is_empty() {
                break;
            }
            for lane in 0..groups[now].observations.len() {
                for group in groups.iter_mut().filter(|group| !group.is_found) {
                    self.descend(group);
                }
                let observation = groups[now].observations[lane];
                self.locate_in(path, &groups[now], lane);
                if path.fork.is_some() {
                    let level = path.len - 1;
                    groups.iter_mut().for_each(|group| group.note_cut(level, path.nodes[level]));
                }
                self.rule.set_time(observation.time);
                self.complete(path, observation.root, observation.context)?;
                record(&observation, self.learn_along(path, observation.symbol));
            }
            self.start(&mut groups[now], &mut observations);
        }
        Ok(())
    }

    /// Fills `group` with the next observations, each at its root.
    #[inline(always)]
    fn start(&self, group: &mut Group, observations: impl Iterator<Item = Observation>) {
        group.observations.clear();
        group.observations.extend(observations.take(GROUP));
        group.levels.clear();
        (group.lens, group.stale, group.is_found) = ([1; GROUP], [1; GROUP], true);
        let top = |observation: &Observation| self.root(observation.root).map(|root| root.node);
        // A lane with no observation, or with an empty root, tags along under another root.
        let Some(other) = group.observations.iter().find_map(top) else { return };
        let mut tops = [other; GROUP];
        for (lane, observation) in group.observations.iter().enumerate() {
            group.nearest[lane] = observation.context.nearest;
            tops[lane] = top(observation).unwrap_or(other);
            group.stale[lane] = top(observation).is_none().into();
        }
        group.levels.push(tops);
        group.is_found = false;
    }

    /// Takes each context of a group one node further, and starts loading that node.
    #[inline(never)]
    fn descend(&self, group: &mut Group) {
        let Group { observations, nearest, levels, lens, is_found, .. } = group;
        let (nodes, len) = (&self.nodes[..], observations[0].context.len);
        levels.push([0; GROUP]);
        let [.., from, to] = &mut levels[..] else { return };

        let mut shallowest = len;
        for lane in 0..GROUP {
            let node = &nodes[from[lane] as usize];
            let depth = u32::from(node.depth);
            let bit = if len <= 64 {
                nearest[lane].wrapping_shr(depth) as usize & 1
            } else {
                observations
                    .get(lane)
                    .map_or(0, |observation| observation.context.bit(&self.keys, depth))
            };
            to[lane] = select_unpredictable(depth < len, node.children[bit], from[lane]);
            prefetch_whole(nodes, to[lane] as usize);
            lens[lane] += u32::from(depth < len);
            shallowest = shallowest.min(depth);
        }
        *is_found = shallowest == len;
    }

    /// Does [`locate`](Self::locate) for one observation of a group whose paths are found.
    #[inline(always)]
    fn locate_in(&self, path: &mut TreePath<T>, group: &Group, lane: usize) {
        let Observation { root, context, .. } = group.observations[lane];
        if group.stale[lane] == 1 || path.nodes.len() <= context.len as usize {
            return self.locate(path, root, context);
        }
        (path.len, path.fork) = (group.lens[lane] as usize, None);
        for (place, nodes) in path.nodes.iter_mut().zip(&group.levels) {
            *place = nodes[lane % GROUP];
        }
        self.find_fork(path, context);
    }
}
