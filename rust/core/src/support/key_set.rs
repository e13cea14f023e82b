//! Rows of words, each numbered in the order of its first arrival.

use hashbrown::HashTable;

use crate::support::undo::Undo;
use crate::support::undo_vec::UndoVec;
use crate::{Error, Result};

/// About what the index takes for a key: a number and a control byte, in a table two thirds full.
const INDEX_BYTES: usize = 8;

/// A set of keys of one length, which only grows.
#[derive(Debug)]
pub struct KeySet {
    words: usize,
    data: UndoVec<u64>,
    index: HashTable<u32>,
    savepoints: Vec<usize>,
}

#[inline(always)]
pub fn hash(key: &[u64]) -> u64 {
    key.iter().fold(0x243f_6a88_85a3_08d3, |hash, &word| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    })
}

#[inline(always)]
fn key_at(data: &[u64], words: usize, at: u32) -> &[u64] {
    &data[at as usize * words..][..words]
}

fn no_room() -> Error {
    Error::Memory("cannot grow a table of states".into())
}

impl KeySet {
    pub fn new(words: usize) -> Self {
        let (data, index) = (UndoVec::new(Vec::new()), HashTable::new());
        Self { words, data, index, savepoints: Vec::new() }
    }

    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = Self { data: self.data.try_clone()?, ..Self::new(self.words) };
        // Cloning cannot report a lack of memory, but it reuses a table of the same size.
        copy.index.try_reserve(self.index.capacity(), |_| 0).map_err(|_| no_room())?;
        copy.index.clone_from(&self.index);
        Ok(copy)
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn nbytes(&self) -> usize {
        self.data.nbytes() + INDEX_BYTES * self.len()
    }

    #[inline(always)]
    pub fn key(&self, at: u32) -> &[u64] {
        key_at(&self.data, self.words, at)
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &[u64]> {
        (0..self.len() as u32).map(|at| self.key(at))
    }

    #[inline(always)]
    pub fn find(&self, key: &[u64]) -> Option<u32> {
        let is_same = |&at: &u32| self.key(at).iter().zip(key).all(|(a, b)| a == b);
        self.index.find(hash(key), is_same).copied()
    }

    /// The key's number, which is the former length if it is new.
    #[inline(always)]
    pub fn insert(&mut self, key: &[u64]) -> Result<u32> {
        self.find(key).map_or_else(|| self.push(key), Ok)
    }

    fn push(&mut self, key: &[u64]) -> Result<u32> {
        let Self { words, data, index, .. } = self;
        let at = index.len() as u32;
        data.reserve(*words, 0)?;
        index.try_reserve(1, |&at| hash(key_at(data, *words, at))).map_err(|_| no_room())?;
        for &word in key {
            data.push(word);
        }
        index.insert_unique(hash(key), at, |&at| hash(key_at(data, *words, at)));
        Ok(at)
    }
}

impl Undo for KeySet {
    fn begin(&mut self) {
        self.savepoints.push(self.len());
        self.data.begin();
    }

    fn commit(&mut self) {
        self.savepoints.pop();
        self.data.commit();
    }

    fn undo(&mut self) {
        for at in self.savepoints.pop().unwrap_or(0) as u32..self.len() as u32 {
            if let Ok(entry) = self.index.find_entry(hash(self.key(at)), |&other| other == at) {
                entry.remove();
            }
        }
        self.data.undo();
    }
}
