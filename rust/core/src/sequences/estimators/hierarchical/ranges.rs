//! A context's counts over ranges of symbols, by which coding and ranking skip the alphabet.
//!
//! A range is all symbols that share their high bits. A context with few symbols sorts them for
//! each query. One with many gets a binary trie at its first query, which learning then keeps true.

use std::collections::HashMap;

use super::ngrams::{Ngrams, Seating};
use crate::Result;

/// The most symbols of a context that has no trie.
const FEW: usize = 16;

/// The sum of a range's counts, and the most that one symbol has of each part.
#[derive(Debug, Clone, Copy, Default)]
pub struct RangeCounts {
    pub sum: Seating,
    pub most: Seating,
}

impl RangeCounts {
    /// Takes note that a symbol has gained `more`, and now has `total`.
    #[inline]
    fn add(&mut self, more: Seating, total: Seating) {
        self.sum.add(more);
        self.most.tables = self.most.tables.max(total.tables);
        self.most.others = self.most.others.max(total.others);
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct RangeNode {
    counts: RangeCounts,
    /// Node zero stands for every empty range.
    halves: [u32; 2],
}

/// One context's view of a range.
#[derive(Debug, Clone, Copy)]
pub enum RangeView {
    Trie(u32),
    /// These places in the sorted list.
    List(u32, u32),
}

#[derive(Debug)]
pub struct RangeIndex {
    /// The bits of a symbol.
    pub width: u32,
    roots: HashMap<u32, u32>,
    nodes: Vec<RangeNode>,
    list: Vec<(u32, Seating)>,
}

impl RangeIndex {
    pub fn new(width: u32) -> Self {
        Self { width, roots: HashMap::new(), nodes: vec![RangeNode::default()], list: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.len() == 1
    }

    pub fn clear(&mut self) {
        if !self.is_empty() {
            *self = Self::new(self.width);
        }
    }

    /// Makes room to [`record`](Self::record) a symbol in so many contexts.
    pub fn reserve(&mut self, contexts: usize) -> Result<()> {
        Ok(self.nodes.try_reserve(contexts * (self.width as usize + 1))?)
    }

    /// Takes note that a context's symbol has gained `more`, and now has `total`.
    pub fn record(&mut self, context: u32, symbol: u32, more: Seating, total: Seating) {
        if let Some(&root) = self.roots.get(&context) {
            self.add(root, symbol, more, total);
        }
    }

    fn add(&mut self, mut at: u32, symbol: u32, more: Seating, total: Seating) {
        for place in (0..self.width).rev() {
            let (side, fresh) = ((symbol >> place & 1) as usize, self.nodes.len() as u32);
            let node = &mut self.nodes[at as usize];
            node.counts.add(more, total);
            at = node.halves[side];
            if at == 0 {
                (node.halves[side], at) = (fresh, fresh);
                self.nodes.push(RangeNode::default());
            }
        }
        self.nodes[at as usize].counts.add(more, total);
    }

    /// Each context's view of the whole alphabet. Earlier views are void.
    pub fn open(&mut self, table: &Ngrams, contexts: &[u32]) -> Result<Vec<RangeView>> {
        self.list.clear();
        contexts.iter().map(|&context| self.view(table, context)).collect()
    }

    fn view(&mut self, table: &Ngrams, context: u32) -> Result<RangeView> {
        if let Some(&root) = self.roots.get(&context) {
            return Ok(RangeView::Trie(root));
        }
        if table.of_context(context).nth(FEW).is_none() {
            let from = self.list.len();
            self.list.extend(table.of_context(context).map(|it| (it.symbol, it.seating)));
            self.list[from..].sort_unstable_by_key(|&(symbol, _)| symbol);
            return Ok(RangeView::List(from as u32, self.list.len() as u32));
        }
        let root = self.nodes.len() as u32;
        self.reserve(1)?;
        self.nodes.push(RangeNode::default());
        for ngram in table.of_context(context) {
            self.reserve(1)?;
            self.add(root, ngram.symbol, ngram.seating, ngram.seating);
        }
        self.roots.insert(context, root);
        Ok(RangeView::Trie(root))
    }

    /// The halves of a range, of which the upper starts at `middle`.
    #[inline]
    pub fn halves(&self, view: RangeView, middle: u32) -> [RangeView; 2] {
        match view {
            RangeView::Trie(at) => self.nodes[at as usize].halves.map(RangeView::Trie),
            RangeView::List(from, to) => {
                let list = &self.list[from as usize..to as usize];
                let cut = from + list.partition_point(|&(symbol, _)| symbol < middle) as u32;
                [RangeView::List(from, cut), RangeView::List(cut, to)]
            }
        }
    }

    #[inline]
    pub fn counts(&self, view: RangeView) -> RangeCounts {
        match view {
            RangeView::Trie(at) => self.nodes[at as usize].counts,
            RangeView::List(from, to) => {
                let mut counts = RangeCounts::default();
                self.list[from as usize..to as usize].iter().for_each(|&(_, n)| counts.add(n, n));
                counts
            }
        }
    }
}
