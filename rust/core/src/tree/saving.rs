//! A tree's saved form: its contexts, then each node's counts and weight.
//!
//! Loading inserts the contexts afresh, so no data can make a malformed tree.

use super::trie::Tree;
use crate::support::memory::over_cap;
use crate::support::polling::Pacer;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::tree::{ContextBits, Counts, NodeEstimator, Rule, TreePath};
use crate::{Poll, Result};

/// A key of up to 64 bits is saved as its difference from the one before, which shares its start.
fn key_difference(key: u64, previous: u64, len: u32) -> u64 {
    if len > 64 { key } else { (key ^ previous).reverse_bits().unbounded_shr(64 - len) }
}

fn key_from_difference(difference: u64, previous: u64, len: u32) -> u64 {
    if len > 64 { difference } else { difference.unbounded_shl(64 - len).reverse_bits() ^ previous }
}

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// Writes all that the tree has learned, exactly. The settings and the rule are the caller's.
    pub fn save(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        let mut pacer = Pacer::new(poll);
        out.integer(self.keys.len() as u64);
        self.keys.iter().for_each(|word| out.bytes(&word.to_le_bytes()));
        let count = self.roots().last().map_or(0, |last| last + 1);
        out.integer(count as u64);
        for root in 0..count {
            let Some(len) = self.root(root).map(|root| root.len) else {
                pacer.add(16)?;
                out.integer(0u8);
                continue;
            };
            let order = self.order(root, &mut pacer)?;
            let nodes = || order.iter().map(|&index| &self.nodes[index as usize]);
            out.integer(order.len().div_ceil(2) as u64);
            let mut previous = 0;
            for leaf in nodes().filter(|node| u32::from(node.depth) == len) {
                out.integer(key_difference(leaf.key(), previous, len));
                previous = leaf.key();
            }
            for node in nodes().filter(|node| node.levels > 0) {
                pacer.step()?;
                self.save_counts(&node.counts, out);
                let levels = (u32::from(node.depth) < len).then_some(node.levels);
                self.rule.save(node.weight, levels, &self.level_weights, out);
            }
        }
        Ok(())
    }

    fn order(&self, root: usize, pacer: &mut Pacer<'_>) -> Result<Vec<u32>> {
        let mut order = Vec::new();
        for index in self.walk(root) {
            order.try_reserve(1)?;
            order.push(index);
            pacer.step()?;
        }
        Ok(order)
    }

    fn save_counts(&self, counts: &T, out: &mut StateWriter) {
        if T::DENSE {
            let seen = counts.per_symbol(&self.entries, 0);
            let seen = &seen.as_ref()[..self.settings.alphabet as usize];
            return seen.iter().for_each(|&count| out.count(count));
        }
        let mut seen = Vec::with_capacity(counts.entries());
        counts.for_each(&self.entries, &mut |symbol, count| seen.push((symbol, count)));
        seen.sort_unstable_by_key(|&(symbol, _)| symbol);
        out.integer(seen.len() as u64);
        for (symbol, count) in seen {
            out.integer(symbol);
            out.count(count);
        }
        if self.settings.discount > 0.0 {
            out.count(counts.total());
        }
    }

    /// Fills an empty tree from what [`save`](Self::save) wrote.
    ///
    /// `context_len` gives each root's context length in bits, or `None` if there is no such root.
    pub fn load(
        &mut self,
        input: &mut StateReader<'_>,
        context_len: impl Fn(usize) -> Option<u32>,
        poll: Poll<'_>,
    ) -> Result<()> {
        // A step reserves a little more than it may use, so a tree at its cap could not be rebuilt.
        let max_bytes = std::mem::replace(&mut self.settings.max_bytes, usize::MAX);
        let words = input.length()?;
        self.keys.reserve(words, 0)?;
        for _ in 0..words {
            self.keys.push(input.word()?);
        }
        let mut pacer = Pacer::new(poll);
        let mut path = TreePath::default();
        for root in 0..input.length()? {
            let len = context_len(root).ok_or_else(damaged)?;
            let mut key = 0;
            for _ in 0..input.length()? {
                pacer.step()?;
                let max = if len > 64 { 64 * words as u64 } else { u64::MAX };
                key = key_from_difference(input.integer(max)?, key, len);
                let context = ContextBits::from_key(&self.keys, key, len);
                self.locate(&mut path, root, context);
                self.complete(&mut path, root, context)?;
                if self.nbytes() > max_bytes {
                    return Err(over_cap(max_bytes));
                }
            }
            for index in self.order(root, &mut pacer)? {
                pacer.step()?;
                if self.nodes[index as usize].levels > 0 {
                    let counts = self.load_counts(input)?;
                    let node = self.nodes.edit(index);
                    node.counts = counts;
                    let levels = (u32::from(node.depth) < len).then_some(node.levels);
                    self.rule.load(&mut node.weight, levels, &mut self.level_weights, input)?;
                }
            }
        }
        self.settings.max_bytes = max_bytes;
        Ok(())
    }

    fn load_counts(&mut self, input: &mut StateReader<'_>) -> Result<T> {
        let mut counts = T::EMPTY;
        let alphabet = self.settings.alphabet;
        if T::DENSE {
            for symbol in 0..alphabet {
                counts.add(&mut self.entries, symbol, input.count()?);
            }
            return Ok(counts);
        }
        let distinct = input.length()?;
        self.entries.reserve(distinct, 0)?;
        for _ in 0..distinct {
            let symbol = input.integer(u64::from(alphabet) - 1)? as u32;
            counts.add(&mut self.entries, symbol, input.count()?);
        }
        if self.settings.discount > 0.0 {
            let (sum, total) = (counts.total(), input.count()?);
            if (total - sum).abs() > 1e-6 * sum {
                return Err(damaged());
            }
            counts.restore_total(total);
        }
        Ok(counts)
    }
}
