//! The exact context tree: an arena of path-compressed nodes under any number of roots.
//!
//! A context is a bit string in which each symbol takes `width` bits, and the tree is a binary
//! Patricia trie over those bits. The levels of the context tree lie at whole symbols, and a node
//! stands for all the levels on the edge above it. A node with none only branches. So each new
//! context adds two nodes, whatever the depth and the alphabet.

mod context;
mod learning;
mod nodes;
mod probe;
mod rules;
mod saving;
#[cfg(test)]
mod tests;

pub use context::{Context, MAX_CONTEXT_BITS};
pub use learning::growing::Trail;
pub use learning::lookahead::Lesson;
pub use learning::shortcuts::Shortcuts;
pub use nodes::tally::{Binary, Dense, Entry, Sparse, Tally};
pub use nodes::update::Prediction;
pub use probe::Probe;
pub use rules::{Deepest, Outcome, Rule, Shares, Switching, Weighting};

use crate::support::arena::Arena;
use crate::support::memory::over_cap;
use crate::support::undo::Undo;
use crate::vector::prefetch_whole;
use crate::{Error, Result};

/// What all nodes of a tree share.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Settings {
    /// How many symbols a node predicts. A [`Dense`] tally must have room for them.
    pub alphabet: u32,
    /// The bits that one symbol of a context takes, from 1 to 32.
    pub width: u32,
    /// Each symbol's pseudo-count.
    pub alpha: f64,
    /// The share of its counts that a node forgets at each visit.
    pub discount: f64,
    /// The cap on [`Tree::nbytes`].
    pub max_bytes: usize,
}

impl Settings {
    /// Bits predicted from bits by the KT estimator.
    pub fn binary(max_bytes: usize) -> Self {
        Self { alphabet: 2, width: 1, alpha: 0.5, discount: 0.0, max_bytes }
    }
}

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
    pub tally: T,
}

impl<T: Tally, W> Node<T, W> {
    #[inline(always)]
    fn key(&self) -> u64 {
        u64::from(self.children[0]) | u64::from(self.children[1]) << 32
    }
}

/// Starts loading a node, which may lie in two cache lines.
#[inline(always)]
fn fetch<T, W>(nodes: &[Node<T, W>], index: u32) {
    prefetch_whole(nodes, index as usize);
}

/// The top node of one tree in the arena, and the length in bits of its contexts.
#[derive(Debug, Clone, Copy)]
pub struct Root {
    /// The node's index.
    pub node: u32,
    /// The `depth` of the leaves.
    pub len: u32,
}

const NO_NODE: u32 = u32::MAX;
/// The bytes that every step leaves free for its symbol to enter the history.
const HISTORY_WORD: usize = size_of::<u64>();

/// Context trees in one arena. The caller numbers the roots, densely from zero; each starts empty.
///
/// A call that learns one symbol and fails has changed nothing. Longer calls need a transaction.
#[derive(Debug)]
pub struct Tree<T: Tally, R: Rule> {
    /// The node rule.
    pub rule: R,
    settings: Settings,
    nodes: Arena<Node<T, R::Weight>>,
    roots: Arena<Root>,
    /// The contexts of more than 64 bits, as one bit string with the high bit of each word first.
    keys: Arena<u64>,
    entries: Arena<Entry>,
    spill: Arena<f64>,
}

impl<T: Tally, R: Rule> Tree<T, R> {
    /// An empty arena.
    pub fn new(settings: Settings, rule: R) -> Result<Self> {
        let Settings { alpha, discount, .. } = settings;
        // These keep probabilities above 2⁻¹³⁰, which is what lets mixtures ignore `Odds::scale`.
        if !(1e-20..=1e20).contains(&alpha) {
            return Err(Error::Argument(format!("alpha must be from 1e-20 to 1e20, not {alpha}")));
        }
        if !(0.0..1.0).contains(&discount) {
            let why = format!("discount must be at least 0 and below 1, not {discount}");
            return Err(Error::Argument(why));
        }
        Ok(Self {
            rule,
            settings,
            nodes: Arena::new(Vec::new()),
            roots: Arena::new(Vec::new()),
            keys: Arena::new(Vec::new()),
            entries: Arena::new(Vec::new()),
            spill: Arena::new(Vec::new()),
        })
    }

    /// Forgets everything, open transactions too.
    pub fn clear(&mut self) {
        (self.nodes, self.roots) = (Arena::new(Vec::new()), Arena::new(Vec::new()));
        (self.keys, self.entries, self.spill) =
            (Arena::new(Vec::new()), Arena::new(Vec::new()), Arena::new(Vec::new()));
    }

    /// A copy with no open transaction.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            rule: self.rule.clone(),
            settings: self.settings,
            nodes: self.nodes.try_clone()?,
            roots: self.roots.try_clone()?,
            keys: self.keys.try_clone()?,
            entries: self.entries.try_clone()?,
            spill: self.spill.try_clone()?,
        })
    }

    /// What the tree was made with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Moves the memory cap.
    pub fn set_max_bytes(&mut self, max_bytes: usize) {
        self.settings.max_bytes = max_bytes;
    }

    /// The bytes that the nodes, counts and contexts take.
    pub fn nbytes(&self) -> usize {
        let beside = self.keys.nbytes() + self.entries.nbytes() + self.spill.nbytes();
        self.nodes.nbytes() + self.roots.nbytes() + beside
    }

    /// All nodes, by index.
    pub fn nodes(&self) -> &[Node<T, R::Weight>] {
        &self.nodes
    }

    /// What a [`Tally`] needs to read its counts.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// One more than the highest root in use.
    pub fn root_count(&self) -> usize {
        self.roots.len()
    }

    /// A root, unless it is empty.
    #[inline(always)]
    pub fn root(&self, root: usize) -> Option<Root> {
        self.roots.get(root).copied().filter(|root| root.node != NO_NODE)
    }

    /// The indices of a root's nodes, parents first, in an order that depends only on the contexts.
    pub fn walk(&self, root: usize) -> impl Iterator<Item = u32> {
        let root = self.root(root);
        let mut stack = Vec::from_iter(root.map(|root| root.node));
        std::iter::from_fn(move || {
            let index = stack.pop()?;
            let node = &self.nodes[index as usize];
            if u32::from(node.depth) < root?.len {
                stack.extend([node.children[1], node.children[0]]);
            }
            Some(index)
        })
    }

    /// Replaces `words` with a leaf's context, as [`Context::long`] takes it.
    pub fn leaf_context(&self, leaf: u32, words: &mut Vec<u64>) {
        let leaf = &self.nodes[leaf as usize];
        let context = Context::from_key(&self.keys, leaf.key(), leaf.depth.into());
        words.clear();
        words.extend((0..context.len.div_ceil(64)).map(|index| {
            let unused = (64 * (index + 1)).saturating_sub(context.len);
            context.word(&self.keys, index) & u64::MAX >> unused
        }));
    }

    /// Appends a symbol to a history of `end` bits, into which [`Context::kept`] may then point.
    pub(crate) fn remember(&mut self, end: u64, symbol: u32) -> Result<()> {
        let width = self.settings.width;
        let (index, used) = ((end / 64) as u32, (end % 64) as u32);
        let grows = (end + u64::from(width)).div_ceil(64) > self.keys.len() as u64;
        self.reserve_history()?;
        if grows {
            self.keys.push(0);
        }
        let placed = u128::from(symbol) << (128 - used - width);
        *self.keys.edit(index) |= (placed >> 64) as u64;
        if used + width > 64 {
            *self.keys.edit(index + 1) = placed as u64;
        }
        Ok(())
    }

    /// Makes sure that [`remember`](Self::remember) cannot fail, even after one more step.
    pub(crate) fn reserve_history(&mut self) -> Result<()> {
        if self.nbytes() + HISTORY_WORD > self.settings.max_bytes {
            return Err(over_cap(self.settings.max_bytes));
        }
        self.keys.reserve(1, 2)
    }

    /// The latest 64 bits of the history, if it is `end` bits long.
    pub(crate) fn recall(&self, end: u64) -> Option<u64> {
        let is_whole = end.div_ceil(64) == self.keys.len() as u64;
        is_whole.then(|| Context::from_key(&self.keys, end, u32::MAX).near)
    }

    fn check_cap(&self, growth: usize) -> Result<()> {
        let (needed, max_bytes) = (self.nbytes() + growth + HISTORY_WORD, self.settings.max_bytes);
        if needed > max_bytes { Err(over_cap(max_bytes)) } else { Ok(()) }
    }

    fn for_each_arena(&mut self, act: impl Fn(&mut dyn Undo)) {
        act(&mut self.nodes);
        act(&mut self.roots);
        act(&mut self.keys);
        act(&mut self.entries);
        act(&mut self.spill);
    }
}

impl<T: Tally, R: Rule> Undo for Tree<T, R> {
    fn begin(&mut self) {
        self.for_each_arena(|arena| arena.begin());
    }

    fn commit(&mut self) {
        self.for_each_arena(|arena| arena.commit());
    }

    fn undo(&mut self) {
        self.for_each_arena(|arena| arena.undo());
    }
}
