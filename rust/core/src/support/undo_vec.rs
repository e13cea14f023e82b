//! A growing array whose changes can be undone.

use std::ops::Deref;

use super::memory::{prefer_huge_pages, try_copy};
use super::undo::Undo;
use crate::Result;

/// The places that the log keeps between transactions.
const KEPT_LOG: usize = 1 << 10;
const KEPT_LOG_AFTER_UNDO: usize = 1 << 15;

#[derive(Debug, Clone, Copy)]
struct Savepoint {
    items: usize,
    logged: usize,
    outer_guarded: usize,
}

/// With the item first, it is copied into the log whole, and not by way of the stack.
#[derive(Debug)]
#[repr(C)]
struct Overwritten<T> {
    item: T,
    index: u32,
}

/// An array that logs the old value of each item that a transaction overwrites.
///
/// Once a transaction has logged about a quarter of the array, the whole array is logged and
/// logging stops. So undoing costs in proportion to the work, and never more than a few copies.
#[derive(Debug, Default)]
pub struct UndoVec<T> {
    items: Vec<T>,
    /// Writes below this index are logged.
    guarded: usize,
    log: Vec<Overwritten<T>>,
    savepoints: Vec<Savepoint>,
}

impl<T: Copy> UndoVec<T> {
    /// An array of these items, with no open transaction.
    pub fn new(items: Vec<T>) -> Self {
        Self { items, guarded: 0, log: Vec::new(), savepoints: Vec::new() }
    }

    /// A copy of the items, with no open transaction.
    pub fn try_clone(&self) -> Result<Self> {
        try_copy(&self.items).map(Self::new)
    }

    /// The bytes that the items take.
    pub fn nbytes(&self) -> usize {
        size_of_val(&self.items[..])
    }

    /// Makes room, so that the next `pushes` pushes and `writes` writes do not allocate.
    #[inline(always)]
    pub fn reserve(&mut self, pushes: usize, writes: usize) -> Result<()> {
        if pushes > self.items.capacity() - self.items.len() {
            self.grow(pushes)?;
        }
        if self.guarded > 0 { self.reserve_log(writes) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, pushes: usize) -> Result<()> {
        if self.items.len().saturating_add(pushes) >= u32::MAX as usize {
            return Err(crate::Error::Memory("a model cannot hold more than 2^32 nodes".into()));
        }
        self.items.try_reserve(pushes)?;
        prefer_huge_pages(&self.items);
        Ok(())
    }

    fn reserve_log(&mut self, writes: usize) -> Result<()> {
        let logged =
            self.log.len() - self.savepoints.last().map_or(0, |savepoint| savepoint.logged);
        if logged + writes <= self.guarded / 4 {
            return Ok(self.log.try_reserve(writes)?);
        }
        self.log.try_reserve(self.guarded)?;
        prefer_huge_pages(&self.log);
        let items = self.items[..self.guarded].iter().zip(0..);
        self.log.extend(items.map(|(&item, index)| Overwritten { item, index }));
        self.guarded = 0;
        Ok(())
    }

    fn end_transaction(&mut self, kept: usize) {
        let Some(savepoint) = self.savepoints.pop() else { return };
        self.guarded = savepoint.outer_guarded;
        if self.guarded == 0 {
            self.log.truncate(savepoint.logged);
        } else {
            // The enclosing transaction inherits this log, and may now be due to copy the array.
            // Without the memory for that, it goes on logging.
            drop(self.reserve_log(0));
        }
        if self.savepoints.is_empty() {
            self.log.shrink_to(kept);
        }
    }

    /// Appends an item and returns its index.
    #[inline(always)]
    pub fn push(&mut self, item: T) -> u32 {
        self.items.push(item);
        (self.items.len() - 1) as u32
    }

    /// An item to overwrite.
    #[inline(always)]
    pub fn edit(&mut self, index: u32) -> &mut T {
        let item = &mut self.items[index as usize];
        if (index as usize) < self.guarded {
            self.log.push(Overwritten { item: *item, index });
        }
        item
    }

    /// All items, of which the caller overwrites only those at `indices`.
    #[inline(always)]
    pub fn edit_many(&mut self, indices: impl IntoIterator<Item = u32>) -> &mut [T] {
        if self.guarded > 0 {
            self.log_all(indices);
        }
        &mut self.items
    }

    /// Out of line, so that the loops that call [`edit_many`](Self::edit_many) keep their
    /// registers.
    #[inline(never)]
    fn log_all(&mut self, indices: impl IntoIterator<Item = u32>) {
        for index in indices {
            self.edit(index);
        }
    }
}

impl<T> Deref for UndoVec<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T: Copy> Undo for UndoVec<T> {
    fn begin(&mut self) {
        let (items, logged) = (self.items.len(), self.log.len());
        self.savepoints.push(Savepoint { items, logged, outer_guarded: self.guarded });
        self.guarded = items;
    }

    fn commit(&mut self) {
        self.end_transaction(KEPT_LOG);
    }

    fn undo(&mut self) {
        let Some(&savepoint) = self.savepoints.last() else { return };
        for Overwritten { item, index } in self.log.drain(savepoint.logged..).rev() {
            self.items[index as usize] = item;
        }
        self.items.truncate(savepoint.items);
        if self.items.capacity() > 4 * savepoint.items + (1 << 16) {
            self.items.shrink_to_fit();
        }
        // What is undone is mostly a question, and the next will need as much room.
        self.end_transaction(KEPT_LOG_AFTER_UNDO);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_inner_transactions_leave_a_bounded_log() {
        let mut items = UndoVec::new(vec![0; 100]);
        items.begin();
        for turn in 0..10_000 {
            items.begin();
            items.reserve(0, 1).unwrap();
            *items.edit(turn % 100) = turn;
            items.commit();
        }
        assert!(items.log.len() < 200);
        items.undo();
        assert_eq!(items[..], [0; 100]);
    }

    #[test]
    fn nested_transactions_match_snapshots() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut items = UndoVec::new(vec![0; rng.usize(1..80)]);
            let mut snapshots = Vec::new();
            for _ in 0..400 {
                items.reserve(1, 1).unwrap();
                match rng.u8(..20) {
                    0 | 1 => {
                        snapshots.push(items.to_vec());
                        items.begin();
                    }
                    2 if snapshots.pop().is_some() => items.commit(),
                    3 if !snapshots.is_empty() => {
                        items.undo();
                        assert_eq!(items.to_vec(), snapshots.pop().unwrap());
                    }
                    4..8 => drop(items.push(rng.u32(..))),
                    _ => *items.edit(rng.u32(..items.len() as u32)) = rng.u32(..),
                }
            }
        }
    }
}
