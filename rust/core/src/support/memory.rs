//! Running out of memory as an error: at a cap, or where a standard allocation would abort.

use crate::{Error, Result};

/// Asks for huge pages under a large array, which makes both first and random accesses quicker.
#[allow(unsafe_code, clippy::ptr_arg)]
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
#[inline]
pub fn prefer_huge_pages<T>(items: &Vec<T>) {
    #[cfg(target_os = "linux")]
    if let bytes @ 0x40_0000.. = items.capacity() * size_of::<T>() {
        // SAFETY: `sysconf` only reads, and this advice changes neither contents nor access. It
        // covers the array's first and last pages too, so that its mapping stays in one piece.
        unsafe {
            let before = items.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let start = items.as_ptr().wrapping_byte_sub(before);
            libc::madvise(start.cast_mut().cast(), before + bytes, libc::MADV_HUGEPAGE);
        }
    }
}

/// A copy of `items` that fails with an error, not an abort, when memory runs out.
pub fn try_copy<T: Copy>(items: &[T]) -> Result<Vec<T>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(items.len())?;
    prefer_huge_pages(&copy);
    copy.extend_from_slice(items);
    Ok(copy)
}

/// `len` copies of `item`, or an error when memory runs out.
pub fn try_filled<T: Clone>(item: T, len: usize) -> Result<Vec<T>> {
    let mut filled = Vec::new();
    filled.try_reserve_exact(len)?;
    prefer_huge_pages(&filled);
    filled.resize(len, item);
    Ok(filled)
}

/// Appends to `out`, reporting a failed allocation as an error.
pub fn append<T: Copy>(out: &mut Vec<T>, items: &[T]) -> Result<()> {
    out.try_reserve(items.len())?;
    out.extend_from_slice(items);
    Ok(())
}

/// The error for a model that would pass its memory cap.
#[cold]
pub(crate) fn over_cap(max_bytes: usize) -> Error {
    Error::Memory(format!("the model would grow past max_bytes={max_bytes}; raise max_bytes"))
}
