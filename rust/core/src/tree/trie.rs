//! The storage of context trees: an array of path-compressed nodes under any number of roots.
//!
//! A context is a bit string in which each symbol takes `width` bits, and the tree is a binary
//! Patricia trie over those bits. The levels of the context tree lie at whole symbols, and a node
//! stands for all the levels on the edge above it. A node with none only branches. So each new
//! context adds two nodes, whatever the depth and the alphabet.

use super::roots::{Root, Roots};
use crate::support::memory::over_cap;
use crate::support::undo::Undo;
use crate::support::undo_vec::UndoVec;
use crate::tree::{ContextBits, CountEntry, Counts, Dirichlet, Node, NodeEstimator, Rule};
use crate::vector::prefetch_whole;
use crate::{Error, Result};

/// What all nodes of a tree share.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TreeSettings {
    /// How many symbols a node predicts. Dense counts must have room for them.
    pub alphabet: u32,
    /// The bits that one symbol of a context takes, from 1 to 32.
    pub width: u32,

    /// The share of its counts that a node forgets at each visit.
    pub discount: f64,
    /// The cap on [`Tree::nbytes`].
    pub max_bytes: usize,
}

impl TreeSettings {
    /// Bits predicted from bits, with no forgetting.
    pub fn binary(max_bytes: usize) -> Self {
        Self { alphabet: 2, width: 1, discount: 0.0, max_bytes }
    }
}

/// About what the caches nearest to a core hold.
const CACHED_BYTES: usize = 1 << 20;
/// The bytes that every step leaves free for its symbol to be appended to the keys.
const SYMBOL_WORD: usize = size_of::<u64>();

/// Context trees in one array of nodes. The caller numbers the roots, and each starts empty.
///
/// A call that learns one symbol and fails has changed nothing. Longer calls need a transaction.
#[derive(Debug)]
pub struct Tree<T: Counts, R: Rule, E: NodeEstimator = Dirichlet> {
    /// The node rule.
    pub rule: R,
    pub(super) estimator: E,
    pub(super) settings: TreeSettings,
    pub(super) nodes: UndoVec<Node<T, R::Weight>>,
    pub(super) roots: Roots,
    /// The contexts of more than 64 bits, as one bit string with the high bit of each word first.
    pub(super) keys: UndoVec<u64>,
    pub(super) entries: UndoVec<CountEntry>,
    /// The weights that a rule keeps for each level of a run, which do not fit in its node.
    pub(super) level_weights: UndoVec<f64>,
}

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// A tree with no nodes.
    pub fn new(settings: TreeSettings, rule: R, estimator: E) -> Result<Self> {
        let discount = settings.discount;
        if !(0.0..1.0).contains(&discount) {
            let why = format!("discount must be at least 0 and below 1, not {discount}");
            return Err(Error::Argument(why));
        }
        Ok(Self {
            rule,
            estimator,
            settings,
            nodes: UndoVec::new(Vec::new()),
            roots: Roots::new(),
            keys: UndoVec::new(Vec::new()),
            entries: UndoVec::new(Vec::new()),
            level_weights: UndoVec::new(Vec::new()),
        })
    }

    /// Forgets everything, open transactions too.
    pub fn clear(&mut self) {
        (self.nodes, self.roots) = (UndoVec::new(Vec::new()), Roots::new());
        (self.keys, self.entries, self.level_weights) =
            (UndoVec::new(Vec::new()), UndoVec::new(Vec::new()), UndoVec::new(Vec::new()));
    }

    /// A copy with no open transaction.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            rule: self.rule.clone(),
            estimator: self.estimator,
            settings: self.settings,
            nodes: self.nodes.try_clone()?,
            roots: self.roots.try_clone()?,
            keys: self.keys.try_clone()?,
            entries: self.entries.try_clone()?,
            level_weights: self.level_weights.try_clone()?,
        })
    }

    /// What the tree was made with.
    pub fn settings(&self) -> &TreeSettings {
        &self.settings
    }

    /// Moves the memory cap.
    pub fn set_max_bytes(&mut self, max_bytes: usize) {
        self.settings.max_bytes = max_bytes;
    }

    /// The bytes that the nodes, counts and contexts take.
    pub fn nbytes(&self) -> usize {
        let beside = self.keys.nbytes() + self.entries.nbytes() + self.level_weights.nbytes();
        self.nodes.nbytes() + self.roots.nbytes() + beside
    }

    /// All nodes, by index.
    pub fn nodes(&self) -> &[Node<T, R::Weight>] {
        &self.nodes
    }

    /// Starts loading a node.
    #[inline(always)]
    pub fn prefetch(&self, node: u32) {
        prefetch_whole(&self.nodes, node as usize);
    }

    /// Loads all nodes if they fit the cache. In order, that is far quicker than on demand.
    pub fn fetch_if_small(&self) {
        if self.nodes.nbytes() <= CACHED_BYTES {
            std::hint::black_box(self.nodes.iter().fold(0, |any, node| any | node.depth));
        }
    }

    /// The entries in which sparse [`Counts`] are kept.
    pub fn entries(&self) -> &[CountEntry] {
        &self.entries
    }

    /// The roots that are not empty, in rising order.
    pub fn roots(&self) -> Vec<usize> {
        self.roots.numbers()
    }

    /// A root, unless it is empty.
    #[inline(always)]
    pub fn root(&self, root: usize) -> Option<Root> {
        self.roots.get(root)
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

    /// Replaces `words` with a leaf's context, as [`ContextBits::long`] takes it.
    pub fn leaf_context(&self, leaf: u32, words: &mut Vec<u64>) {
        let leaf = &self.nodes[leaf as usize];
        let context = ContextBits::from_key(&self.keys, leaf.key(), leaf.depth.into());
        words.clear();
        words.extend((0..context.len.div_ceil(64)).map(|index| {
            let unused = (64 * (index + 1)).saturating_sub(context.len);
            context.word(&self.keys, index) & u64::MAX >> unused
        }));
    }

    /// Appends a symbol to the `end` bits of the keys, into which [`ContextBits::stored`] may then
    /// point.
    pub fn append_symbol(&mut self, end: u64, symbol: u32) -> Result<()> {
        let width = self.settings.width;
        let (index, used) = ((end / 64) as u32, (end % 64) as u32);
        let grows = (end + u64::from(width)).div_ceil(64) > self.keys.len() as u64;
        self.reserve_symbol()?;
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

    /// Makes sure that [`append_symbol`](Self::append_symbol) cannot fail, even after one more
    /// step.
    pub fn reserve_symbol(&mut self) -> Result<()> {
        if self.nbytes() + SYMBOL_WORD > self.settings.max_bytes {
            return Err(over_cap(self.settings.max_bytes));
        }
        self.keys.reserve(1, 2)
    }

    /// The latest 64 bits of the keys, if they are `end` bits long.
    pub fn latest_word(&self, end: u64) -> Option<u64> {
        let is_whole = end.div_ceil(64) == self.keys.len() as u64;
        is_whole.then(|| ContextBits::from_key(&self.keys, end, u32::MAX).nearest)
    }

    /// Whether learning once under each root below `roots` can no longer fail, outside a transaction
    /// and with dense counts. Contexts have at most `len` bits.
    pub fn reserve_steps(&mut self, roots: usize, len: u32) -> bool {
        let keys = if len > 64 { roots * len.div_ceil(64) as usize } else { 0 };
        let growth = 2 * roots * size_of::<Node<T, R::Weight>>() + keys * size_of::<u64>();
        T::DENSE
            && !R::WEIGHT_PER_LEVEL
            && self.roots.reserve(roots)
            && self.check_cap(growth + roots * size_of::<Root>()).is_ok()
            && self.nodes.reserve(2 * roots, 0).is_ok()
            && self.keys.reserve(keys, 0).is_ok()
    }

    pub(super) fn check_cap(&self, growth: usize) -> Result<()> {
        let (needed, max_bytes) = (self.nbytes() + growth + SYMBOL_WORD, self.settings.max_bytes);
        if needed > max_bytes { Err(over_cap(max_bytes)) } else { Ok(()) }
    }

    fn for_each_part(&mut self, act: impl Fn(&mut dyn Undo)) {
        act(&mut self.nodes);
        act(&mut self.roots);
        act(&mut self.keys);
        act(&mut self.entries);
        act(&mut self.level_weights);
    }
}

impl<T: Counts, R: Rule, E: NodeEstimator> Undo for Tree<T, R, E> {
    fn begin(&mut self) {
        self.for_each_part(|part| part.begin());
    }

    fn commit(&mut self) {
        self.for_each_part(|part| part.commit());
    }

    fn undo(&mut self) {
        self.for_each_part(|part| part.undo());
    }
}
