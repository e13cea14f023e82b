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
/// How many descend together when all but the first are guesses.
const GUESSES: usize = 8;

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
#[derive(Debug)]
struct Group<const LANES: usize> {
    observations: Vec<Observation>,
    nearest: [u64; LANES],
    /// The node that each context has reached at each level. It stays at its leaf.
    levels: Vec<[u32; LANES]>,
    lens: [u32; LANES],

    /// Whether all contexts are at their leaves. Reading that from `levels` is slower.
    is_found: bool,
    /// One for each path that is unknown, or passes a node that has since been cut.
    stale: [u32; LANES],
}

impl<const LANES: usize> Default for Group<LANES> {
    fn default() -> Self {
        let (observations, levels) = (Vec::new(), Vec::new());
        let (nearest, lens, stale) = ([0; LANES], [0; LANES], [0; LANES]);
        Self { observations, nearest, levels, lens, is_found: false, stale }
    }
}

/// The paths of the contexts that a decoder expects next, and how many it has come to.
#[derive(Debug, Default)]
pub struct GuessedPaths {
    group: Group<GUESSES>,
    taken: usize,
}

impl GuessedPaths {
    /// How many of the latest guesses were right.
    pub fn taken(&self) -> usize {
        self.taken
    }

    /// Whether `context`, of up to 64 bits, is the next that was expected.
    #[inline(always)]
    pub fn expects(&self, context: ContextBits<'_>) -> bool {
        let next = self.group.observations.get(self.taken);
        next.is_some_and(|next| next.context.nearest == context.nearest)
    }

    /// Gives the rest up.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.group.observations.clear();
    }
}

impl<const LANES: usize> Group<LANES> {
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
        let mut groups: [Group<GROUP>; GROUPS] = Default::default();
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

    /// Finds the paths under root 0 of the first few of `contexts`.
    #[inline(always)]
    pub fn find_guessed(
        &self,
        paths: &mut GuessedPaths,
        contexts: impl Iterator<Item = ContextBits<'static>>,
    ) {
        let observations =
            contexts.map(|context| Observation { root: 0, context, symbol: 0, time: 0 });
        self.start(&mut paths.group, observations);
        while !paths.group.is_found {
            self.descend(&mut paths.group);
        }
        paths.taken = 0;
    }

    /// Does [`locate`](Self::locate) for the context that `paths` expects. The tree may since have
    /// changed only along the paths taken, and `path` must be completed next.
    #[inline(always)]
    pub fn locate_guessed(&self, path: &mut TreePath<T>, paths: &mut GuessedPaths) {
        self.locate_in(path, &paths.group, paths.taken);
        if path.fork.is_some() {
            paths.group.note_cut(path.len - 1, path.nodes[path.len - 1]);
        }
        paths.taken += 1;
    }

    /// Fills `group` with the next observations, each at its root.
    #[inline(always)]
    fn start<const LANES: usize>(
        &self,
        group: &mut Group<LANES>,
        observations: impl Iterator<Item = Observation>,
    ) {
        group.observations.clear();
        group.observations.extend(observations.take(LANES));
        group.levels.clear();
        (group.lens, group.stale, group.is_found) = ([1; LANES], [1; LANES], true);
        let top = |observation: &Observation| self.root(observation.root).map(|root| root.node);
        // A lane with no observation, or with an empty root, tags along under another root.
        let Some(other) = group.observations.iter().find_map(top) else { return };
        let mut tops = [other; LANES];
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
    fn descend<const LANES: usize>(&self, group: &mut Group<LANES>) {
        let Group { observations, nearest, levels, lens, is_found, .. } = group;
        let (nodes, len) = (&self.nodes[..], observations[0].context.len);
        levels.push([0; LANES]);
        let [.., from, to] = &mut levels[..] else { return };

        let mut shallowest = len;
        for lane in 0..LANES {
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
    fn locate_in<const LANES: usize>(
        &self,
        path: &mut TreePath<T>,
        group: &Group<LANES>,
        lane: usize,
    ) {
        let Observation { root, context, .. } = group.observations[lane];
        if group.stale[lane] == 1 || path.nodes.len() <= context.len as usize {
            return self.locate(path, root, context);
        }
        (path.len, path.fork) = (group.lens[lane] as usize, None);
        for (place, nodes) in path.nodes.iter_mut().zip(&group.levels) {
            *place = nodes[lane % LANES];
        }
        self.find_fork(path, context);
    }
}
