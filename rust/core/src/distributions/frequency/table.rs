//! Plain counts of states, in a context tree that does no weighting.

use crate::distributions::states::bits::words_for;
use crate::distributions::states::space::Space;
use crate::support::saving::{StateReader, damaged};
use crate::tree::{ContextBits, Deepest, Dense, Dirichlet, Lookup, Tree, TreeSettings};
use crate::{Poll, Result};

/// Numbered columns, each counting the part of a state that a mask selects.
pub struct CountTable {
    pub tree: Tree<Dense<1>, Deepest>,
    bits: u32,
    lookup: Lookup<Dense<1>>,
    key: Vec<u64>,
}

fn masked<'a>(key: &'a mut Vec<u64>, state: &[u64], mask: &[u64]) -> &'a [u64] {
    key.clear();
    key.extend(state.iter().zip(mask).map(|(word, mask)| word & mask));
    key
}

impl CountTable {
    pub fn new(bits: u32, max_bytes: usize) -> Result<Self> {
        let settings = TreeSettings { alphabet: 1, ..TreeSettings::binary(max_bytes) };
        Ok(Self::over(Tree::new(settings, Deepest, Dirichlet::new(0.5, 1)?)?, bits))
    }

    fn over(tree: Tree<Dense<1>, Deepest>, bits: u32) -> Self {
        Self { tree, bits, lookup: Lookup::default(), key: Vec::new() }
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self::over(self.tree.try_clone()?, self.bits))
    }

    pub fn add(&mut self, column: usize, state: &[u64], mask: &[u64], count: f64) -> Result<()> {
        let key = ContextBits::long(masked(&mut self.key, state, mask), self.bits);
        self.tree.add(&mut self.lookup.path, column, key, 0, count)?;
        self.tree.add_to_subtotals(&self.lookup.path, count);
        Ok(())
    }

    pub fn get(&mut self, column: usize, state: &[u64], mask: &[u64]) -> f64 {
        let fork =
            self.lookup.find(&self.tree, column, masked(&mut self.key, state, mask), self.bits);
        let leaf = self.lookup.path.nodes().last().filter(|_| fork.is_none());
        leaf.map_or(0.0, |&leaf| self.tree.nodes()[leaf as usize].counts.0[0])
    }

    /// A column's masked states and their counts.
    pub fn entries(&self, column: usize) -> impl Iterator<Item = (Vec<u64>, f64)> {
        let node = |index: u32| &self.tree.nodes()[index as usize];
        let is_leaf = move |&index: &u32| u32::from(node(index).depth) == self.bits;
        self.tree.walk(column).filter(is_leaf).map(|leaf| self.entry(leaf))
    }

    /// The entries of a column that are `known` wherever `mask` has ones.
    pub fn entries_given(
        &self,
        column: usize,
        known: &[u64],
        mask: &[u64],
    ) -> impl Iterator<Item = (Vec<u64>, f64)> {
        let near = self.tree.leaves_towards(column, known, mask).map(|leaf| self.entry(leaf));
        near.filter(move |(state, _)| {
            state.iter().zip(mask).map(|(word, mask)| word & mask).eq(known.iter().copied())
        })
    }

    /// The state that a uniform draw from 0 to 1 picks from a column, by its count.
    pub fn state_at(&self, column: usize, draw: f64) -> Option<Vec<u64>> {
        self.tree.leaf_at(column, draw).map(|leaf| self.entry(leaf).0)
    }

    fn entry(&self, leaf: u32) -> (Vec<u64>, f64) {
        let mut state = Vec::new();
        self.tree.leaf_context(leaf, &mut state);
        state.resize(words_for(self.bits), 0);
        (state, self.tree.nodes()[leaf as usize].counts.0[0])
    }

    /// Fills an empty table from what its tree saved.
    pub fn load(
        &mut self,
        input: &mut StateReader<'_>,
        space: &Space,
        columns: usize,
        poll: Poll<'_>,
    ) -> Result<()> {
        self.tree.load(input, |column| (column < columns).then_some(space.bits), poll)?;
        for column in 0..columns {
            poll()?;
            self.tree.sum_subtotals(column);
            space
                .adopt(self.entries(column).flat_map(|(state, _)| state).collect())
                .map_err(|_| damaged())?;
        }
        Ok(())
    }
}
