//! Finding a context's path, and adding the nodes that it lacks.

use crate::Result;
use crate::tree::{Context, Entry, NO_NODE, Node, Root, Rule, Tally, Tree};

/// Scratch space for one context's path. One trail serves any number of calls and trees.
#[derive(Debug, Clone)]
pub struct Trail<T: Tally> {
    /// The nodes from the root down, in the first `len` places.
    pub(in crate::tree) nodes: Vec<u32>,
    pub(in crate::tree) len: usize,
    /// The leaf of the latest forecast.
    pub(in crate::tree) leaf: u32,
    /// The nodes above it, each with what those below predicted, in the first `inner` places.
    pub(in crate::tree) mixed: Vec<(u32, T::Lanes)>,
    pub(in crate::tree) inner: usize,
    /// The bit at which the context leaves the edge above the last node, if it does.
    pub(in crate::tree) fork: Option<u32>,
}

impl<T: Tally> Default for Trail<T> {
    fn default() -> Self {
        Self { nodes: Vec::new(), len: 0, leaf: 0, mixed: Vec::new(), inner: 0, fork: None }
    }
}

impl<T: Tally> Trail<T> {
    /// The nodes that the latest call visited, from the root down.
    #[inline(always)]
    pub fn path(&self) -> &[u32] {
        &self.nodes[..self.len]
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

impl<T: Tally, R: Rule> Tree<T, R> {
    /// Follows `context` as far as the tree has it.
    #[inline(always)]
    pub fn locate(&self, trail: &mut Trail<T>, root: usize, context: Context<'_>) {
        if trail.nodes.len() <= context.len as usize {
            trail.widen(context.len as usize + 1);
        }
        (trail.len, trail.fork) = (0, None);
        let Some(Root { node: mut index, len }) = self.root(root) else { return };
        assert_eq!(len, context.len, "the contexts of one root have one length");
        let (nodes, keys) = (&self.nodes[..], &self.keys[..]);
        for (at, place) in trail.nodes.iter_mut().enumerate() {
            *place = index;
            let node = &nodes[index as usize];
            if u32::from(node.depth) == len {
                trail.len = at + 1;
                break;
            }
            let one = context.bit(keys, node.depth.into()) == 1;
            index = std::hint::select_unpredictable(one, node.children[1], node.children[0]);
        }
        self.find_fork(trail, context);
    }

    /// A descent tests only the bits at branches; the leaf that it reaches tells the rest.
    #[inline(always)]
    pub(in crate::tree) fn find_fork(&self, trail: &mut Trail<T>, context: Context<'_>) {
        let node = |at: usize| &self.nodes[trail.nodes[at] as usize];
        let agreed = context.agreement(&self.keys, node(trail.len - 1).key());
        if agreed < context.len {
            while trail.len > 1 && u32::from(node(trail.len - 2).depth) > agreed {
                trail.len -= 1;
            }
            trail.fork = Some(agreed);
        }
    }

    /// The two nodes that `node` becomes when a context of `len` bits leaves it at bit `fork`.
    /// Both have its tally and its children.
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
                self.rule.cut(node.weight, upper.levels, lower.levels, &self.spill);
        }
        [upper, lower]
    }

    fn levels_between(&self, above: u32, depth: u32) -> u16 {
        (depth / self.settings.width - above / self.settings.width) as u16
    }

    /// Makes a located path end in the context's own leaf, with room to learn one symbol on it.
    #[inline(always)]
    pub fn complete(&mut self, trail: &mut Trail<T>, root: usize, context: Context) -> Result<()> {
        let mut new_entries = 0;
        if !T::DENSE {
            // Each node may gain an entry, and a cut copies those of the last.
            let held = |&index: &u32| self.nodes[index as usize].tally.entries();
            let copied = trail.fork.and(trail.path().last()).map_or(0, held);
            new_entries = trail.len + 1 + copied;
            let discounted = if self.settings.discount > 0.0 { trail.path() } else { &[] };
            let writes = trail.len + 1 + discounted.iter().map(held).sum::<usize>();
            self.check_cap(new_entries * size_of::<Entry>())?;
            self.entries.reserve(new_entries, writes)?;
        }
        if R::SPILLS {
            self.spill.reserve(0, context.len as usize)?;
        }
        self.nodes.reserve(0, trail.len + 2)?;
        if trail.len == 0 || trail.fork.is_some() {
            self.branch(trail, root, context, new_entries)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn branch(
        &mut self,
        trail: &mut Trail<T>,
        root: usize,
        context: Context<'_>,
        new_entries: usize,
    ) -> Result<()> {
        let len = context.len;
        let halves = trail.fork.map(|fork| self.cut(trail.nodes[trail.len - 1], fork, len));
        let spilled = match halves {
            Some([upper, lower]) if R::SPILLS && u32::from(lower.depth) == len => upper.levels,
            _ => 0,
        };
        let new_roots = (root + 1).saturating_sub(self.roots.len());
        let new_keys = context.words_to_keep() as usize;
        self.check_cap(
            2 * size_of::<Node<T, R::Weight>>()
                + new_roots * size_of::<Root>()
                + new_entries * size_of::<Entry>()
                + (new_keys + usize::from(spilled)) * size_of::<u64>(),
        )?;
        self.nodes.reserve(2, 0)?;
        self.roots.reserve(new_roots, 1)?;
        self.keys.reserve(new_keys, 0)?;
        self.spill.reserve(spilled.into(), 0)?;

        let key = context.keep(&mut self.keys);
        let leaf = self.nodes.push(Node {
            children: [key as u32, (key >> 32) as u32],
            depth: len as u16,
            levels: self.levels_between(trail.fork.unwrap_or(0), len) + u16::from(trail.len == 0),
            weight: self.rule.fresh(),
            tally: T::EMPTY,
        });
        trail.nodes[trail.len] = leaf;
        if let Some([mut upper, mut lower]) = halves {
            match (upper.levels, lower.levels) {
                (0, _) => upper.tally = T::EMPTY,
                (_, 0) => lower.tally = T::EMPTY,
                _ => upper.tally = lower.tally.duplicate(&mut self.entries),
            }
            if spilled > 0 {
                self.rule.allot(&mut upper.weight, spilled, &mut self.spill);
            }
            // The upper half takes the old place, so its parent needs no change.
            upper.children = [self.nodes.push(lower); 2];
            upper.children[context.bit(&self.keys, upper.depth.into())] = leaf;
            *self.nodes.edit(trail.nodes[trail.len - 1]) = upper;
        } else {
            for _ in 0..new_roots {
                self.roots.push(Root { node: NO_NODE, len: 0 });
            }
            *self.roots.edit(root as u32) = Root { node: leaf, len };
        }
        (trail.len, trail.fork) = (trail.len + 1, None);
        Ok(())
    }
}
