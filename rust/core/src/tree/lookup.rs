//! Finding the context in a tree that is nearest to a given one.

use super::trie::Tree;
use crate::tree::{ContextBits, Counts, NodeEstimator, Rule, TreePath};

/// A path, and the known context nearest to the one last looked for.
pub struct Lookup<T: Counts> {
    pub path: TreePath<T>,
    /// A context in the tree that shares as many of the nearest bits as any does.
    pub nearest: Vec<u64>,
}

impl<T: Counts> Default for Lookup<T> {
    fn default() -> Self {
        Self { path: TreePath::default(), nearest: Vec::new() }
    }
}

impl<T: Counts> Lookup<T> {
    /// Locates a context whose bits past `len` are zero, and returns the first bit at which it
    /// differs from `nearest`: none if the tree has the context, or is empty.
    pub fn find<R: Rule>(
        &mut self,
        tree: &Tree<T, R, impl NodeEstimator>,
        root: usize,
        context: &[u64],
        len: u32,
    ) -> Option<u32> {
        tree.locate(&mut self.path, root, ContextBits::long(context, len));
        let mut leaf = *self.path.nodes().last()?;
        while u32::from(tree.nodes()[leaf as usize].depth) < len {
            leaf = tree.nodes()[leaf as usize].children[0];
        }
        tree.leaf_context(leaf, &mut self.nearest);
        let mut differences = (0..).zip(context.iter().zip(&self.nearest).map(|(a, b)| a ^ b));
        differences.find(|word| word.1 != 0).map(|(at, word)| 64 * at + word.trailing_zeros())
    }
}
