//! A node of the trie.

/// A run of levels that never branch, and the branch or the full context at its end.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct Node<T, W> {
    /// The children by the next bit, or the two halves of a leaf's key.
    pub children: [u32; 2],
    /// The context bits above the branch. In a leaf it is the context's length.
    pub depth: u16,
    /// How many levels the node stands for. With none, its counts and weight mean nothing.
    pub levels: u16,
    /// What the rule keeps.
    pub weight: W,
    /// The counts at each of the levels.
    pub counts: T,
}

impl<T, W> Node<T, W> {
    /// The key of a leaf. A context of up to 64 bits is its own key.
    #[inline(always)]
    pub fn key(&self) -> u64 {
        u64::from(self.children[0]) | u64::from(self.children[1]) << 32
    }
}
