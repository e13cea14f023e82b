//! Finding a context's path, and adding the nodes that it lacks.

use crate::Result;
use crate::tree::roots::Root;
use crate::tree::{ContextBits, CountEntry, Counts, Node, NodeEstimator, Rule, Tree};

/// Scratch space for one context's path. One serves any number of calls and trees.
#[derive(Debug, Clone)]
pub struct TreePath<T: Counts> {
    /// The nodes from the root down, in the first `len` places.
    pub(in crate::tree) nodes: Vec<u32>,
    pub(in crate::tree) len: usize,
    /// The leaf of the latest prediction.
    pub(in crate::tree) leaf: u32,
    /// The nodes above it, each with what those below predicted, in the first `inner` places.
    pub(in crate::tree) mixed: Vec<(u32, T::PerSymbol)>,
    pub(in crate::tree) inner: usize,
    /// The bit at which the context leaves the edge above the last node, if it does.
    pub(in crate::tree) fork: Option<u32>,
}

impl<T: Counts> Default for TreePath<T> {
    fn default() -> Self {
        Self { nodes: Vec::new(), len: 0, leaf: 0, mixed: Vec::new(), inner: 0, fork: None }
    }
}

impl<T: Counts> TreePath<T> {
    /// The nodes that the latest call visited, from the root down.
    #[inline(always)]
    pub fn nodes(&self) -> &[u32] {
        &self.nodes[..self.len]
    }

    /// The bit at which the context leaves the tree, if the tree has others but not this one.
    #[inline(always)]
    pub fn fork(&self) -> Option<u32> {
        self.fork
    }

    /// The last node, and the others from the deepest up.
    #[inline(always)]
    pub(in crate::tree) fn upwards(&self) -> (u32, impl Iterator<Item = u32>) {
        (self.nodes[self.len - 1], self.nodes[..self.len - 1].iter().rev().copied())
    }

    #[cold]
    fn widen(&mut self, len: usize) {
        self.nodes.resize(len, 0);
        self.mixed.resize(len, Default::default());
    }
}

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// Follows `context` as far as the tree has it.
    #[inline(always)]
    pub fn locate(&self, path: &mut TreePath<T>, root: usize, context: ContextBits<'_>) {
        if path.nodes.len() <= context.len as usize {
            path.widen(context.len as usize + 1);
        }
        (path.len, path.fork) = (0, None);
        let Some(Root { node, len }) = self.root(root) else { return };
        assert_eq!(len, context.len, "the contexts of one root have one length");
        self.locate_below(path, 0, node, context);
    }

    /// Does [`locate`](Self::locate) from `index`, which comes after the `kept` first nodes of `path`.
    #[inline(always)]
    pub(in crate::tree) fn locate_below(
        &self,
        path: &mut TreePath<T>,
        kept: usize,
        mut index: u32,
        context: ContextBits<'_>,
    ) {
        let (nodes, keys, len) = (&self.nodes[..], &self.keys[..], context.len);
        for (at, place) in (kept..).zip(&mut path.nodes[kept..]) {
            *place = index;
            let node = &nodes[index as usize];
            if u32::from(node.depth) == len {
                path.len = at + 1;
                break;
            }
            let one = context.bit(keys, node.depth.into()) == 1;
            index = std::hint::select_unpredictable(one, node.children[1], node.children[0]);
        }
        self.find_fork(path, context);
    }

    /// A descent tests only the bits at branches; the leaf that it reaches tells the rest.
    #[inline(always)]
    pub(in crate::tree) fn find_fork(&self, path: &mut TreePath<T>, context: ContextBits<'_>) {
        let leaf = &self.nodes[path.nodes[path.len - 1] as usize];
        let agreed = context.agreement(&self.keys, leaf.key());
        if agreed < context.len {
            self.fork_at(path, agreed);
        }
    }

    /// Ends a path at the node whose edge holds bit `fork`.
    #[inline(always)]
    pub(in crate::tree) fn fork_at(&self, path: &mut TreePath<T>, fork: u32) {
        let depth = |node: u32| u32::from(self.nodes[node as usize].depth);
        while path.len > 1 && depth(path.nodes[path.len - 2]) > fork {
            path.len -= 1;
        }
        path.fork = Some(fork);
    }

    /// The two nodes that `node` becomes when a context of `len` bits leaves it at bit `fork`.
    /// Both have its counts and its children.
    #[inline(always)]
    pub fn cut(&self, node: u32, fork: u32, len: u32) -> [Node<T, R::Weight>; 2] {
        let node = self.nodes[node as usize];
        let (mut upper, mut lower) = (Node { depth: fork as u16, levels: 0, ..node }, node);
        if R::MIXES {
            lower.levels = self.levels_between(fork, node.depth.into());
            upper.levels = node.levels - lower.levels;
        }
        if upper.levels > 0 && u32::from(node.depth) == len {
            upper.weight = self.rule.cut_leaf(node.weight, upper.levels);
        } else if upper.levels > 0 && lower.levels > 0 {
            [upper.weight, lower.weight] =
                self.rule.cut(node.weight, upper.levels, lower.levels, &self.level_weights);
        }
        [upper, lower]
    }

    fn levels_between(&self, above: u32, depth: u32) -> u16 {
        (depth / self.settings.width - above / self.settings.width) as u16
    }

    /// Makes a located path end in the context's own leaf, with room to learn one symbol on it.
    #[inline(always)]
    pub fn complete(
        &mut self,
        path: &mut TreePath<T>,
        root: usize,
        context: ContextBits,
    ) -> Result<()> {
        let mut new_entries = 0;
        if T::HAS_ENTRIES {
            // Each node may gain an entry, and a cut copies those of the last.
            let held = |&index: &u32| self.nodes[index as usize].counts.entries();
            let copied = path.fork.and(path.nodes().last()).map_or(0, held);
            new_entries = path.len + 1 + copied;
            let discounted = if self.settings.discount > 0.0 { path.nodes() } else { &[] };
            let scaled =
                |index: &u32| self.nodes[*index as usize].counts.writes_to_scale(&self.entries);
            let writes = path.len + 1 + discounted.iter().map(scaled).sum::<usize>();
            self.check_cap(new_entries * size_of::<CountEntry>())?;
            self.entries.reserve(new_entries, writes)?;
        }
        if R::WEIGHT_PER_LEVEL {
            self.level_weights.reserve(0, context.len as usize)?;
        }
        self.nodes.reserve(0, path.len + 2)?;
        if path.len == 0 || path.fork.is_some() {
            let ContextBits { nearest, len, words, end } = context;
            self.branch(path, root, (nearest, len), words, end, new_entries)?;
        }
        Ok(())
    }

    /// Makes room to learn one symbol on each of these complete paths, with no discount.
    pub fn reserve_paths(&mut self, paths: &[TreePath<T>], len: u32) -> Result<()> {
        let nodes = paths.iter().map(|path| path.len).sum();
        if T::HAS_ENTRIES {
            self.check_cap(nodes * size_of::<CountEntry>())?;
            self.entries.reserve(nodes, nodes)?;
        }
        self.level_weights.reserve(0, paths.len() * (len / self.settings.width) as usize)?;
        self.nodes.reserve(0, nodes)
    }

    /// The context comes in parts, which pass in registers. Whole, it would have to stay in memory on
    /// the steps that do not branch too.
    #[inline(never)]
    fn branch(
        &mut self,
        path: &mut TreePath<T>,
        root: usize,
        (nearest, len): (u64, u32),
        words: Option<&[u64]>,
        end: u64,
        new_entries: usize,
    ) -> Result<()> {
        let context = ContextBits { nearest, len, words, end };
        let halves = path.fork.map(|fork| self.cut(path.nodes[path.len - 1], fork, len));
        let new_weights = match halves {
            Some([upper, lower]) if R::WEIGHT_PER_LEVEL && u32::from(lower.depth) == len => {
                upper.levels
            }
            _ => 0,
        };
        let new_keys = context.words_to_store() as usize;
        self.check_cap(
            2 * size_of::<Node<T, R::Weight>>()
                + if halves.is_none() { self.roots.growth(root) } else { 0 }
                + new_entries * size_of::<CountEntry>()
                + (new_keys + usize::from(new_weights)) * size_of::<u64>(),
        )?;
        self.nodes.reserve(2, 0)?;
        self.keys.reserve(new_keys, 0)?;
        self.level_weights.reserve(new_weights.into(), 0)?;
        if halves.is_none() {
            self.roots.set(root, Root { node: self.nodes.len() as u32, len })?;
        }

        let key = context.store(&mut self.keys);
        let leaf = self.nodes.push(Node {
            children: [key as u32, (key >> 32) as u32],
            depth: len as u16,
            levels: self.levels_between(path.fork.unwrap_or(0), len) + u16::from(path.len == 0),
            weight: self.rule.fresh(),
            counts: T::EMPTY,
        });
        path.nodes[path.len] = leaf;
        if let Some([mut upper, mut lower]) = halves {
            match (upper.levels, lower.levels) {
                (0, _) => upper.counts = T::EMPTY,
                (_, 0) => lower.counts = T::EMPTY,
                _ => upper.counts = lower.counts.duplicate(&mut self.entries),
            }
            if new_weights > 0 {
                self.rule.allocate(&mut upper.weight, new_weights, &mut self.level_weights);
            }
            // The upper half takes the old place, so its parent needs no change.
            upper.children = [self.nodes.push(lower); 2];
            upper.children[context.bit(&self.keys, upper.depth.into())] = leaf;
            *self.nodes.edit(path.nodes[path.len - 1]) = upper;
        }
        (path.len, path.fork) = (path.len + 1, None);
        Ok(())
    }
}
