//! The tops of the trees in one array of nodes, by the numbers that the caller gives them.

use crate::Result;
use crate::support::key_set::KeySet;
use crate::support::undo::Undo;
use crate::support::undo_vec::UndoVec;

/// The index that stands for no node.
pub const NO_NODE: u32 = u32::MAX;
/// Roots below this number lie in an array. The others are hashed, since few may be in use.
const LISTED: usize = 1 << 16;
/// What a hashed root takes beside itself: its number, and its place in the index.
const HASHED_BYTES: usize = 16;

/// The top node of one tree in the array, and the length in bits of its contexts.
#[derive(Debug, Clone, Copy)]
pub struct Root {
    /// The node's index.
    pub node: u32,
    /// The `depth` of the leaves.
    pub len: u32,
}

#[derive(Debug)]
pub struct Roots {
    listed: UndoVec<Root>,
    /// Most trees have none, and their transactions should not pay for them.
    hashed: Option<Box<(KeySet, UndoVec<Root>)>>,
    open_transactions: usize,
}

impl Roots {
    pub fn new() -> Self {
        Self { listed: UndoVec::new(Vec::new()), hashed: None, open_transactions: 0 }
    }

    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = Self { listed: self.listed.try_clone()?, ..Self::new() };
        if let Some((numbers, roots)) = self.hashed.as_deref() {
            copy.hashed = Some(Box::new((numbers.try_clone()?, roots.try_clone()?)));
        }
        Ok(copy)
    }

    pub fn nbytes(&self) -> usize {
        let hashed = self.hashed.as_deref().map_or(0, |(_, roots)| roots.len());
        self.listed.nbytes() + hashed * (size_of::<Root>() + HASHED_BYTES)
    }

    #[inline(always)]
    pub fn get(&self, number: usize) -> Option<Root> {
        match self.listed.get(number) {
            Some(&root) => (root.node != NO_NODE).then_some(root),
            None => self.get_hashed(number),
        }
    }

    #[inline(never)]
    fn get_hashed(&self, number: usize) -> Option<Root> {
        let (numbers, roots) = self.hashed.as_deref()?;
        numbers.find(&[number as u64]).map(|at| roots[at as usize])
    }

    /// The numbers in use, in rising order.
    pub fn numbers(&self) -> Vec<usize> {
        let listed = (0..self.listed.len()).filter(|&at| self.listed[at].node != NO_NODE);
        let hashed = self.hashed.iter().flat_map(|hashed| hashed.0.keys());
        let mut numbers = Vec::from_iter(listed.chain(hashed.map(|key| key[0] as usize)));
        numbers.sort_unstable();
        numbers
    }

    /// The bytes that setting an empty root adds.
    pub fn growth(&self, number: usize) -> usize {
        if number >= LISTED {
            return size_of::<Root>() + HASHED_BYTES;
        }
        (number + 1).saturating_sub(self.listed.len()) * size_of::<Root>()
    }

    /// Whether setting the roots below `count` can no longer fail.
    pub fn reserve(&mut self, count: usize) -> bool {
        count <= LISTED && self.listed.reserve(count.saturating_sub(self.listed.len()), 0).is_ok()
    }

    /// Sets a root. A failure changes nothing.
    pub fn set(&mut self, number: usize, root: Root) -> Result<()> {
        if number < LISTED {
            let missing = (number + 1).saturating_sub(self.listed.len());
            self.listed.reserve(missing, 1)?;
            for _ in 0..missing {
                self.listed.push(Root { node: NO_NODE, len: 0 });
            }
            *self.listed.edit(number as u32) = root;
            return Ok(());
        }
        let (numbers, roots) = &mut **self.hashed.get_or_insert_with(|| {
            let (mut numbers, mut roots) = (KeySet::new(1), UndoVec::new(Vec::new()));
            for _ in 0..self.open_transactions {
                numbers.begin();
                roots.begin();
            }
            Box::new((numbers, roots))
        });
        roots.reserve(1, 1)?;
        match numbers.insert(&[number as u64])? {
            at if at as usize == roots.len() => drop(roots.push(root)),
            at => *roots.edit(at) = root,
        }
        Ok(())
    }

    #[inline(always)]
    fn for_each_part(&mut self, act: impl Fn(&mut dyn Undo)) {
        act(&mut self.listed);
        if let Some((numbers, roots)) = self.hashed.as_deref_mut() {
            act(numbers);
            act(roots);
        }
    }
}

impl Undo for Roots {
    fn begin(&mut self) {
        self.open_transactions += 1;
        self.for_each_part(|part| part.begin());
    }

    fn commit(&mut self) {
        self.open_transactions = self.open_transactions.saturating_sub(1);
        self.for_each_part(|part| part.commit());
    }

    fn undo(&mut self) {
        self.open_transactions = self.open_transactions.saturating_sub(1);
        self.for_each_part(|part| part.undo());
    }
}
