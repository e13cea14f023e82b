//! Bytes that begin on a cache line: on the heap, in a mapping of their own, or in a mapped file.

use std::fs::File;
use std::ops::{Deref, DerefMut};

use memmap2::{Mmap, MmapMut};

use super::memory::try_filled;
use crate::{Error, Result};

/// A block is mapped, so that it grows in place and leaves no holes in the heap, once it is more than
/// one part in this many of what it may become.
const HEAP_SHARE: usize = 64;

/// Up to here a mapping gets small pages, so that it takes no more memory than it uses.
#[cfg(target_os = "linux")]
const SMALL_PAGES: usize = 8 << 20;

const HUGE_PAGE: usize = 2 << 20;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct CacheLine([u8; 64]);

/// Writable bytes, which are zeros until they are written.
pub enum AlignedBlock {
    Heap(Vec<CacheLine>),
    Mapped(MmapMut),
}

impl AlignedBlock {
    pub const EMPTY: Self = Self::Heap(Vec::new());

    /// At least `size` bytes, of which the first are `start`. It may grow to `most`.
    pub fn starting_with(start: &[u8], size: usize, most: usize) -> Result<Self> {
        let mut block = Self::EMPTY;
        block.reserve(size, most)?;
        block[..start.len()].copy_from_slice(start);
        Ok(block)
    }

    /// At least `size` bytes that will all be used, and in no order.
    pub fn for_random_access(size: usize) -> Result<Self> {
        if size < HUGE_PAGE {
            return Ok(Self::Heap(try_filled(CacheLine([0; 64]), size.div_ceil(64))?));
        }
        let map = map_zeros(size.next_multiple_of(HUGE_PAGE))?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self::Mapped(map))
    }

    /// Grows to `size` bytes or more. A mapping takes address space for the `most` that will be
    /// asked for, which costs nothing until it is touched.
    pub fn reserve(&mut self, size: usize, most: usize) -> Result<()> {
        if size <= self.len() {
            return Ok(());
        }
        let mut grown = if size <= most / HEAP_SHARE {
            Self::Heap(try_filled(CacheLine([0; 64]), size.div_ceil(64))?)
        } else {
            let map = map_zeros(most)?;
            // Only hints: nothing but speed and resident memory depends on them.
            #[cfg(target_os = "linux")]
            {
                let small = most.min(SMALL_PAGES);
                let _ = map.advise_range(memmap2::Advice::NoHugePage, 0, small);
                if most > small {
                    let _ = map.advise_range(memmap2::Advice::HugePage, small, most - small);
                }
            }
            Self::Mapped(map)
        };
        grown[..self.len()].copy_from_slice(self);
        *self = grown;
        Ok(())
    }

    /// Says that `bytes` are about to be written. One call for all their pages costs less than a
    /// fault for each.
    pub fn populate(&self, _bytes: std::ops::Range<usize>) {
        #[cfg(target_os = "linux")]
        if let Self::Mapped(map) = self {
            let _ = map.advise_range(memmap2::Advice::PopulateWrite, _bytes.start, _bytes.len());
        }
    }
}

fn map_zeros(size: usize) -> Result<MmapMut> {
    MmapMut::map_anon(size)
        .map_err(|cause| Error::Memory(format!("cannot allocate {size} bytes: {cause}")))
}

impl Deref for AlignedBlock {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Heap(lines) => bytemuck::cast_slice(lines),
            Self::Mapped(map) => map,
        }
    }
}

impl DerefMut for AlignedBlock {
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(lines) => bytemuck::cast_slice_mut(lines),
            Self::Mapped(map) => map,
        }
    }
}

/// Bytes that are only read.
pub enum FrozenBytes {
    /// A block, and how much of it is in use.
    Owned(AlignedBlock, usize),
    File(Mmap),
}

impl FrozenBytes {
    pub fn copy_of(bytes: &[u8]) -> Result<Self> {
        Ok(Self::Owned(AlignedBlock::starting_with(bytes, bytes.len(), bytes.len())?, bytes.len()))
    }

    /// Maps a whole file, whose pages all processes then share.
    #[allow(unsafe_code)]
    pub fn map(file: &File) -> std::io::Result<Self> {
        // SAFETY: this needs the file to stay as it is, which `Dictionary::load` asks of its caller.
        // Its bytes are only ever read as plain numbers, and any that is an index is checked.
        unsafe { Mmap::map(file) }.map(Self::File)
    }
}

impl Deref for FrozenBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(block, size) => &block[..*size],
            Self::File(map) => map,
        }
    }
}
