//! A hash table's storage: a power of two of slots that grows without rehashing.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::support::memory::try_filled;
use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

/// Slots on the heap while they are few, and in a mapping of their own from 2 MiB on.
pub enum GrowingTable<T> {
    Heap(Vec<T>),
    Mapped { map: MmapMut, start: usize, end: usize },
}

impl<T: Pod> GrowingTable<T> {
    pub const EMPTY: Self = Self::Heap(Vec::new());

    /// `slots` of zeros. A large table also gets address space for `most`, which costs nothing
    /// until it is touched, so that it can grow in place.
    fn zeroed(slots: usize, most: usize) -> Result<Self> {
        let (bytes, room) = (slots * size_of::<T>(), most * size_of::<T>());
        if bytes < HUGE_PAGE {
            return try_filled(T::zeroed(), slots).map(Self::Heap);
        }
        let map = MmapMut::map_anon(room + HUGE_PAGE)
            .map_err(|cause| Error::Memory(format!("cannot allocate {room} bytes: {cause}")))?;
        let start = map.as_ptr().align_offset(HUGE_PAGE);
        // Only a hint: without it, random access is slower and nothing else changes.
        #[cfg(target_os = "linux")]
        let _ = map.advise_range(memmap2::Advice::HugePage, start, room);
        Ok(Self::Mapped { map, start, end: start + bytes })
    }

    /// Grows to `slots`, or to `most` if that is fewer. The contents are repeated, so that every
    /// key's low bits still lead to its entry. The stray copies fail their checks and are
    /// overwritten like empty slots.
    pub fn grow_to(&mut self, slots: usize, most: usize) -> Result<()> {
        let (old, slots) = (self.len(), slots.min(most));
        if slots <= old {
            return Ok(());
        }
        if let Self::Mapped { start, end, .. } = self {
            *end = *start + slots * size_of::<T>();
        } else {
            let mut grown = Self::zeroed(slots, most)?;
            grown[..old].copy_from_slice(self);
            *self = grown;
        }
        for copy in 1..slots.checked_div(old).unwrap_or(0) {
            self.copy_within(..old, copy * old);
        }
        Ok(())
    }
}

impl<T: Pod> Deref for GrowingTable<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Heap(heap) => heap,
            Self::Mapped { map, start, end } => bytemuck::cast_slice(&map[*start..*end]),
        }
    }
}

impl<T: Pod> DerefMut for GrowingTable<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Heap(heap) => heap,
            Self::Mapped { map, start, end } => bytemuck::cast_slice_mut(&mut map[*start..*end]),
        }
    }
}
