//! A tree of plain counts whose branches hold the sums below them, so that a leaf can be drawn fast.

use super::trie::Tree;
use crate::tree::{Deepest, Dense, TreePath};

impl Tree<Dense<1>, Deepest> {
    fn count_at(&self, index: u32) -> f64 {
        self.nodes[index as usize].counts.0[0]
    }

    fn sum_children(&mut self, index: u32) {
        let [zero, one] = self.nodes[index as usize].children;
        self.nodes.edit(index).counts.0[0] = self.count_at(zero) + self.count_at(one);
    }

    /// Brings the sums up to date after [`add`](Self::add) has added `count` along `path`.
    pub fn add_to_subtotals(&mut self, path: &TreePath<Dense<1>>, count: f64) {
        let mut above = path.upwards().1;
        // Only the leaf's parent can be new.
        above.next().into_iter().for_each(|parent| self.sum_children(parent));
        above.for_each(|index| self.nodes.edit(index).counts.0[0] += count);
    }

    /// Works out the sums of a tree that has just been loaded, which does not save them.
    pub fn sum_subtotals(&mut self, root: usize) {
        let len = self.root(root).map_or(0, |root| root.len);
        let is_inner = |&index: &u32| u32::from(self.nodes[index as usize].depth) < len;
        let inner = Vec::from_iter(self.walk(root).filter(is_inner));
        inner.into_iter().rev().for_each(|index| self.sum_children(index));
    }

    /// The leaf at which the running count, in the order of [`walk`](Self::walk), passes this
    /// share of the whole.
    pub fn leaf_at(&self, root: usize, share: f64) -> Option<u32> {
        let root = self.root(root)?;
        let (mut index, mut left) = (root.node, share * self.count_at(root.node));
        while u32::from(self.nodes[index as usize].depth) < root.len {
            let [zero, one] = self.nodes[index as usize].children;
            let is_past = left >= self.count_at(zero);
            (index, left) = if is_past { (one, left - self.count_at(zero)) } else { (zero, left) };
        }
        Some(index)
    }

    /// The leaves, in the order of [`walk`](Self::walk), whose branches agree with `known` at the
    /// ones of `mask`. They may still differ from it between branches.
    pub fn leaves_towards(
        &self,
        root: usize,
        known: &[u64],
        mask: &[u64],
    ) -> impl Iterator<Item = u32> {
        let root = self.root(root);
        let mut stack = Vec::from_iter(root.map(|root| root.node));
        let bit = |words: &[u64], at: u32| (words[at as usize / 64] >> (at % 64)) as usize & 1;
        std::iter::from_fn(move || {
            loop {
                let index = stack.pop()?;
                let node = &self.nodes[index as usize];
                match u32::from(node.depth) {
                    depth if depth == root?.len => return Some(index),
                    depth if bit(mask, depth) == 1 => stack.push(node.children[bit(known, depth)]),
                    _ => stack.extend([node.children[1], node.children[0]]),
                }
            }
        })
    }
}
