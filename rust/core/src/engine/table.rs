//! A hash table's storage: a power of two of slots that grows without rehashing.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::memory::try_filled;
use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

pub enum Table<T> {
    Heap(Vec<T>),
    Mapped { map: MmapMut, start: usize, end: usize },
}

impl<T: Pod> Table<T> {
    pub const EMPTY: Self = Self::Heap(Vec::new());

    fn zeroed(slots: usize) -> Result<Self> {
        let bytes = slots * size_of::<T>();
        if bytes < HUGE_PAGE {
            return try_filled(T::zeroed(), slots).map(Self::Heap);
        }
        let map = MmapMut::map_anon(bytes + HUGE_PAGE)
            .map_err(|cause| Error::Memory(format!("cannot allocate {bytes} bytes: {cause}")))?;
        let start = map.as_ptr().align_offset(HUGE_PAGE);
        // Only a hint: without it, random access is slower and nothing else changes.
        #[cfg(target_os = "linux")]
        let _ = map.advise_range(memmap2::Advice::HugePage, start, bytes);
        Ok(Self::Mapped { map, start, end: start + bytes })
    }

    /// Grows to at least `slots` by repeating the contents, so that every key's low bits still
    /// lead to its entry. The stray copies fail their checks and are overwritten like empty slots.
    pub fn grow_to(&mut self, slots: usize) -> Result<()> {
        debug_assert!(slots.is_power_of_two());
        if slots > self.len() {
            let mut grown = Self::zeroed(slots)?;
            if !self.is_empty() {
                grown.chunks_exact_mut(self.len()).for_each(|part| part.copy_from_slice(self));
            }
            *self = grown;
        }
        Ok(())
    }
}

impl<T: Pod> Deref for Table<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Heap(heap) => heap,
            Self::Mapped { map, start, end } => bytemuck::cast_slice(&map[*start..*end]),
        }
    }
}

impl<T: Pod> DerefMut for Table<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Heap(heap) => heap,
            Self::Mapped { map, start, end } => bytemuck::cast_slice_mut(&mut map[*start..*end]),
        }
    }
}
