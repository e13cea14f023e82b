//! Learning symbols that are known ahead, while finding the paths of those to come.
//!
//! One descent is a chain of loads that each wait for the last, which in a tree larger than the
//! cache is most of the time. So a group of contexts descends side by side, a level at a time,
//! between the lessons of the groups before.

use std::hint::select_unpredictable;

use crate::Result;
use crate::tree::{Context, Prediction, Rule, Tally, Trail, Tree};

/// How many contexts descend together.
const GROUP: usize = 16;
/// How many groups are under way: one learns while the others descend.
const GROUPS: usize = 3;

/// A symbol to learn.
#[derive(Debug, Clone, Copy)]
pub struct Lesson {
    /// The root that learns it.
    pub root: usize,
    /// Its context. All of one call have the same length.
    pub context: Context<'static>,
    /// The symbol.
    pub symbol: u32,
    /// The symbols that the model had learned before.
    pub time: u64,
}

/// Some lessons, and their paths as far as they have been found.
#[derive(Debug, Default)]
struct Group {
    lessons: Vec<Lesson>,
    near: [u64; GROUP],
    /// The node that each context has reached at each level. It stays at its leaf.
    levels: Vec<[u32; GROUP]>,
    lens: [u32; GROUP],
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

impl<T: Tally, R: Rule> Tree<T, R> {
    /// Does [`learn`](Self::learn) for each lesson, and passes it to `record` with its prediction.
    #[inline(always)]
    pub fn learn_each(
        &mut self,
        trail: &mut Trail<T>,
        mut lessons: impl Iterator<Item = Lesson>,
        mut record: impl FnMut(&Lesson, Prediction<T>),
    ) -> Result<()> {
        let mut groups: [Group; GROUPS] = Default::default();
        groups.iter_mut().for_each(|group| self.start(group, &mut lessons));
        for now in (0..GROUPS).cycle() {
            while !groups[now].is_found {
                self.descend(&mut groups[now]);
            }
            if groups[now].lessons.is_empty() {
                break;
            }
            for lane in 0..groups[now].lessons.len() {
                for group in groups.iter_mut().filter(|group| !group.is_found) {
                    self.descend(group);
                }
                let lesson = groups[now].lessons[lane];
                self.locate_in(trail, &groups[now], lane);
                if trail.fork.is_some() {
                    let level = trail.len - 1;
                    groups.iter_mut().for_each(|group| group.note_cut(level, trail.nodes[level]));
                }
                self.rule.set_time(lesson.time);
                self.complete(trail, lesson.root, lesson.context)?;
                record(&lesson, self.learn_along(trail, lesson.symbol));
            }
            self.start(&mut groups[now], &mut lessons);
        }
        Ok(())
    }

    /// Fills `group` with the next lessons, each at its root.
    #[inline(always)]
    fn start(&self, group: &mut Group, lessons: impl Iterator<Item = Lesson>) {
        group.lessons.clear();
        group.lessons.extend(lessons.take(GROUP));
        group.levels.clear();
        (group.lens, group.stale, group.is_found) = ([1; GROUP], [1; GROUP], true);
        let top = |lesson: &Lesson| self.root(lesson.root).map(|root| root.node);
        // A lane with no lesson, or with an empty root, tags along under another root.
        let Some(other) = group.lessons.iter().find_map(top) else { return };
        let mut tops = [other; GROUP];
        for (lane, lesson) in group.lessons.iter().enumerate() {
            group.near[lane] = lesson.context.near;
            tops[lane] = top(lesson).unwrap_or(other);
            group.stale[lane] = top(lesson).is_none().into();
        }
        group.levels.push(tops);
        group.is_found = false;
    }

    /// Takes each context of a group one node further, and starts loading that node.
    #[inline(never)]
    fn descend(&self, group: &mut Group) {
        let Group { lessons, near, levels, lens, is_found, .. } = group;
        let (nodes, len) = (&self.nodes[..], lessons[0].context.len);
        levels.push([0; GROUP]);
        let [.., from, to] = &mut levels[..] else { return };
        let mut shallowest = len;
        for lane in 0..GROUP {
            let node = &nodes[from[lane] as usize];
            let depth = u32::from(node.depth);
            let bit = if len <= 64 {
                near[lane].wrapping_shr(depth) as usize & 1
            } else {
                lessons.get(lane).map_or(0, |lesson| lesson.context.bit(&self.keys, depth))
            };
            to[lane] = select_unpredictable(depth < len, node.children[bit], from[lane]);
            crate::tree::fetch(nodes, to[lane]);
            lens[lane] += u32::from(depth < len);
            shallowest = shallowest.min(depth);
        }
        *is_found = shallowest == len;
    }

    /// Does [`locate`](Self::locate) for one lesson of a group whose paths are found.
    #[inline(always)]
    fn locate_in(&self, trail: &mut Trail<T>, group: &Group, lane: usize) {
        let Lesson { root, context, .. } = group.lessons[lane];
        if group.stale[lane] == 1 || trail.nodes.len() <= context.len as usize {
            return self.locate(trail, root, context);
        }
        (trail.len, trail.fork) = (group.lens[lane] as usize, None);
        for (place, nodes) in trail.nodes.iter_mut().zip(&group.levels) {
            *place = nodes[lane % GROUP];
        }
        self.find_fork(trail, context);
    }
}
