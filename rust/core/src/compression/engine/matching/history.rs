//! The recent bytes, and an index of where short strings last occurred in them.

use crate::Result;
use crate::compression::engine::growing_table::GrowingTable;
use crate::compression::engine::hash::hash;

/// Zeros before the first byte, so that looking this far back never leaves the buffer.
pub const PADDING: usize = 32;

/// The binary logarithm of a history's largest window. An index entry is a position, which has one
/// bit more, with a check of the string's hash above it.
#[derive(Clone, Copy)]
pub struct Reach(u32);

impl Reach {
    pub const SHORT: Self = Self(24);
    pub const LONG: Self = Self(26);

    pub const fn window(self) -> usize {
        1 << self.0
    }

    #[inline(always)]
    fn position_mask(self) -> u32 {
        (2 << self.0) - 1
    }

    /// The position in an index's `entry`.
    pub fn position(self, entry: u32) -> u32 {
        entry & self.position_mask()
    }

    /// The key of the last five bytes of `recent`.
    #[inline(always)]
    pub fn key(self, recent: u64) -> IndexKey {
        IndexKey { hash: hash(recent & 0xff_ffff_ffff, 0), position_mask: self.position_mask() }
    }

    /// Keeps an index true when its history drops the first `dropped` bytes.
    pub fn slide(self, index: &mut [u32], dropped: usize) {
        for entry in index {
            let kept = self.position(*entry) as usize >= PADDING + dropped;
            *entry = if kept { *entry - dropped as u32 } else { 0 };
        }
    }
}

/// The sliding window of bytes in which matches are found, and its index.
pub struct ByteHistory {
    pub bytes: Vec<u8>,
    pub index: GrowingTable<u32>,
    pub reach: Reach,
}

impl ByteHistory {
    pub fn new(reach: Reach) -> Self {
        Self { bytes: Vec::new(), index: GrowingTable::EMPTY, reach }
    }

    pub fn view(&self) -> HistoryView<'_> {
        HistoryView { bytes: &self.bytes, index: &self.index, reach: self.reach }
    }

    /// Makes room for `count` more bytes, at most half of `window`. If they would overflow the
    /// window, drops all but its last half, and returns how far positions moved.
    pub fn make_room(&mut self, count: usize, window: usize) -> Result<usize> {
        let held = self.bytes.len().saturating_sub(PADDING);
        let dropped = if held + count > window { held - window / 2 } else { 0 };
        if dropped > 0 {
            self.bytes.drain(..dropped);
            self.reach.slide(&mut self.index, dropped);
        }
        let capacity = PADDING + (held - dropped + count).next_power_of_two();
        self.bytes.try_reserve_exact(capacity - self.bytes.len())?;
        self.bytes.resize(PADDING + held - dropped, 0);
        Ok(dropped)
    }
}

/// A borrowed [`ByteHistory`]: the model's own, or a dictionary's.
#[derive(Clone, Copy)]
pub struct HistoryView<'a> {
    pub bytes: &'a [u8],
    pub index: &'a [u32],
    pub reach: Reach,
}

/// The hash of a string: its top 24 bits pick the slot, and the next 5 or 7 are the check.
#[derive(Clone, Copy)]
pub struct IndexKey {
    hash: u64,
    position_mask: u32,
}

impl IndexKey {
    #[inline(always)]
    pub fn slot<T>(self, index: &[T]) -> usize {
        (self.hash >> 40) as usize & (index.len() - 1)
    }

    #[inline(always)]
    fn check(self) -> u32 {
        (self.hash >> 8) as u32 & !self.position_mask
    }

    /// The position after the string's last occurrence, or 0. It may be another string's.
    #[inline(always)]
    pub fn find(self, index: &[u32]) -> usize {
        let position = index[self.slot(index)] ^ self.check();
        std::hint::select_unpredictable(position <= self.position_mask, position as usize, 0)
    }

    #[inline(always)]
    pub fn insert(self, index: &mut [u32], position: usize) {
        index[self.slot(index)] = self.check() | position as u32;
    }
}

/// The places after `bytes[from..]` that are indexed in stored data, one in 32, each with the 16
/// bytes before it. They depend on the content, so that a repeat has them in the same places.
pub fn anchors(bytes: &[u8], from: usize) -> impl Iterator<Item = (usize, u128)> {
    let ends = (from + 1..).zip(&bytes[from..]).filter(|&(_, &byte)| byte < 8);
    ends.filter_map(|(end, _)| Some((end, last_16(bytes, end)?)))
}

/// The 16 bytes before `bytes[end]`, the latest in the lowest bits.
#[inline(always)]
pub fn last_16(bytes: &[u8], end: usize) -> Option<u128> {
    Some(u128::from_be_bytes(*bytes.get(..end)?.last_chunk()?))
}

/// How many bytes of `last`, the latest in its lowest bits, come just before `bytes[end]`.
#[inline(always)]
pub(super) fn shared_suffix(bytes: &[u8], end: usize, last: u128) -> u32 {
    match last_16(bytes, end) {
        Some(earlier) => (earlier ^ last).trailing_zeros() / 8,
        None => 0,
    }
}
