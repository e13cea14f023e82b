//! Giving each symbol of a context one more bit, to make room for a mark of a sequence's start.

use super::roots::Root;
use super::trie::Tree;
use crate::Result;
use crate::tree::{ContextBits, Counts, NodeEstimator, Rule, TreePath, pack_symbols};

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// The symbols of a leaf's context, the nearest first.
    pub fn leaf_symbols(&self, leaf: u32) -> impl Iterator<Item = u32> + use<T, R, E> {
        let (width, mut words) = (self.settings.width as usize, Vec::new());
        self.leaf_context(leaf, &mut words);
        words.push(0);
        (0..usize::from(self.nodes[leaf as usize].depth)).step_by(width).map(move |at| {
            let pair = u128::from(words[at / 64 + 1]) << 64 | u128::from(words[at / 64]);
            (pair >> (at % 64)) as u32 & u32::MAX >> (32 - width)
        })
    }

    /// Empties the tree, and sets the bits of a context's symbols.
    pub fn clear_to_width(&mut self, width: u32) {
        self.clear();
        self.settings.width = width;
    }

    /// The bits of the keys, to the end of their last word.
    pub fn key_bits(&self) -> u64 {
        64 * self.keys.len() as u64
    }

    /// A copy that predicts the same, and whose contexts have one more bit for each symbol. Under
    /// a rule that does not mix, `root_of` gives each new context its root.
    pub fn widened(&self, root_of: impl Fn(ContextBits<'_>) -> usize) -> Result<Self> {
        let (width, mut wide) = (self.settings.width, self.try_clone()?);
        let stretch = |bits: u32| bits + bits / width;
        if R::MIXES {
            (wide.settings.width, wide.keys) = (width + 1, Default::default());
        } else {
            wide.clear_to_width(width + 1);
        }
        let (mut words, mut path, mut counts) = (Vec::new(), TreePath::default(), Vec::new());
        for root in self.roots() {
            let Some(Root { node: top, len }) = self.root(root) else { continue };
            if R::MIXES {
                wide.roots.set(root, Root { node: top, len: stretch(len) })?;
            }
            for index in self.walk(root) {
                let mut node = self.nodes[index as usize];
                if u32::from(node.depth) == len {
                    pack_symbols(&mut words, width + 1, self.leaf_symbols(index));
                    let context = ContextBits::long(&words, stretch(len));
                    if !R::MIXES {
                        node.counts.for_each(&self.entries, &mut |at, n| counts.push((at, n)));
                        for (symbol, count) in counts.drain(..) {
                            wide.add(&mut path, root_of(context), context, symbol, count)?;
                        }
                        continue;
                    }
                    wide.check_cap(8 * context.words_to_store() as usize)?;
                    wide.keys.reserve(context.words_to_store() as usize, 0)?;
                    let key = context.store(&mut wide.keys);
                    node.children = [key as u32, (key >> 32) as u32];
                }
                if R::MIXES {
                    // The new bit is each symbol's last, and zero so far, so no branch moves.
                    node.depth = stretch(node.depth.into()) as u16;
                    *wide.nodes.edit(index) = node;
                }
            }
        }
        Ok(wide)
    }
}
