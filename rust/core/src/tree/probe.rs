//! Finding out how much of a context a tree knows.

use super::{Context, Rule, Tally, Trail, Tree};

/// A trail, and the known context nearest to the one last looked for.
pub struct Probe<T: Tally> {
    pub trail: Trail<T>,
    /// A context in the tree that shares as many of the nearest bits as any does.
    pub nearest: Vec<u64>,
}

impl<T: Tally> Default for Probe<T> {
    fn default() -> Self {
        Self { trail: Trail::default(), nearest: Vec::new() }
    }
}

impl<T: Tally> Probe<T> {
    /// Locates a context whose bits past `len` are zero, and returns the first bit at which it
    /// differs from `nearest`: none if the tree has the context, or is empty.
    pub fn find<R: Rule>(
        &mut self,
        tree: &Tree<T, R>,
        root: usize,
        context: &[u64],
        len: u32,
    ) -> Option<u32> {
        tree.locate(&mut self.trail, root, Context::long(context, len));
        let mut leaf = *self.trail.path().last()?;
        while u32::from(tree.nodes()[leaf as usize].depth) < len {
            leaf = tree.nodes()[leaf as usize].children[0];
        }
        tree.leaf_context(leaf, &mut self.nearest);
        let mut differences = (0..).zip(context.iter().zip(&self.nearest).map(|(a, b)| a ^ b));
        differences.find(|word| word.1 != 0).map(|(at, word)| 64 * at + word.trailing_zeros())
    }
}
