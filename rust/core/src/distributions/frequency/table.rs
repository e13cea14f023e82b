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
        self.tree.add(&mut self.lookup.path, column, key, 0, count)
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
        self.tree.walk(column).filter(is_leaf).map(move |leaf| {
            let mut state = Vec::new();
            self.tree.leaf_context(leaf, &mut state);
            state.resize(words_for(self.bits), 0);
            (state, node(leaf).counts.0[0])
        })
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
            space
                .adopt(self.entries(column).flat_map(|(state, _)| state).collect())
                .map_err(|_| damaged())?;
        }
        Ok(())
    }
}
