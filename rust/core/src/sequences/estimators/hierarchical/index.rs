//! A hash table of n-grams' numbers. Unlike a standard one, it can fetch a slot ahead of its use.

use crate::Result;
use crate::support::memory::{try_copy, try_filled};
use crate::vector::prefetch;

/// The most slots in ten that are taken.
const FULLEST: usize = 7;

/// An n-gram's number with its hash, so that growing reads no n-grams.
#[derive(Debug, Clone, Copy)]
struct IndexSlot {
    ngram: u32,
    hash: u32,
}

const VACANT: IndexSlot = IndexSlot { ngram: u32::MAX, hash: 0 };

/// Each n-gram is in the first slot from its home on that was vacant.
#[derive(Debug)]
pub struct NgramIndex {
    slots: Vec<IndexSlot>,
    len: usize,
}

impl NgramIndex {
    pub fn new() -> Self {
        Self { slots: vec![VACANT], len: 0 }
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { slots: try_copy(&self.slots)?, len: self.len })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Homes rise with the hash, so growing writes in order.
    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u128::from(hash) * self.slots.len() as u128) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        if at + 1 < self.slots.len() { at + 1 } else { 0 }
    }

    /// The first place from a hash's home on that is vacant or wanted.
    #[inline(always)]
    fn probe(&self, hash: u32, is_wanted: impl Fn(IndexSlot) -> bool) -> usize {
        let mut at = self.home(hash);
        while self.slots[at].ngram != VACANT.ngram && !is_wanted(self.slots[at]) {
            at = self.after(at);
        }
        at
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u32) {
        prefetch(&self.slots, self.home(hash));
        prefetch(&self.slots, self.home(hash) + 3);
    }

    /// The n-gram of this hash that `is_same` accepts, or `u32::MAX`.
    #[inline(always)]
    pub fn find(&self, hash: u32, is_same: impl Fn(u32) -> bool) -> u32 {
        self.slots[self.probe(hash, |slot| slot.hash == hash && is_same(slot.ngram))].ngram
    }

    #[inline(always)]
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        if 10 * (self.len + more) > FULLEST * self.slots.len() { self.grow(more) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, more: usize) -> Result<()> {
        let slots = try_filled(VACANT, 20 * (self.len + more) / FULLEST + 16)?;
        let old = std::mem::replace(self, Self { slots, len: 0 });
        for slot in old.slots.into_iter().filter(|slot| slot.ngram != VACANT.ngram) {
            self.insert(slot.hash, slot.ngram);
        }
        Ok(())
    }

    /// Adds an n-gram in room that was reserved.
    #[inline(always)]
    pub fn insert(&mut self, hash: u32, ngram: u32) {
        let at = self.probe(hash, |_| false);
        self.slots[at] = IndexSlot { ngram, hash };
        self.len += 1;
    }

    /// Takes an n-gram out, if it is there.
    pub fn remove(&mut self, hash: u32, ngram: u32) {
        let mut at = self.probe(hash, |slot| slot.ngram == ngram);
        if std::mem::replace(&mut self.slots[at], VACANT).ngram == VACANT.ngram {
            return;
        }
        self.len -= 1;
        // Those that follow may have passed over the place, so they look for theirs again.
        loop {
            at = self.after(at);
            let slot = std::mem::replace(&mut self.slots[at], VACANT);
            if slot.ngram == VACANT.ngram {
                return;
            }
            self.len -= 1;
            self.insert(slot.hash, slot.ngram);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_just_what_is_in_it_through_collisions_and_removals() {
        let rng = &mut fastrand::Rng::with_seed(0);
        // The hashes repeat, and some are at home in the last slot.
        let hashes = Vec::from_iter((0..200).map(|_| !(rng.u32(..64) << 26)));
        let (mut index, mut is_in) = (NgramIndex::new(), [false; 200]);
        for _ in 0..3000 {
            let at = rng.usize(..200);
            if is_in[at] || rng.u8(..4) == 0 {
                index.remove(hashes[at], at as u32);
                is_in[at] = false;
            } else {
                index.reserve(1).unwrap();
                index.insert(hashes[at], at as u32);
                is_in[at] = true;
            }
            let found = |at: usize| index.find(hashes[at], |it| it == at as u32) == at as u32;
            assert_eq!(std::array::from_fn(found), is_in);
            assert_eq!(index.len(), is_in.iter().filter(|&&it| it).count());
        }
    }
}
