//! Copying what a caller passed, with an error in place of an abort when memory runs out.

/// Appends `items` to `out`.
pub fn append<T: Copy>(out: &mut Vec<T>, items: &[T]) -> contextree::Result<()> {
    Ok(out.try_reserve(items.len()).map(|()| out.extend_from_slice(items))?)
}

/// A copy of `items`.
pub fn try_copy<T: Copy>(items: &[T]) -> contextree::Result<Vec<T>> {
    let mut copy = Vec::new();
    append(&mut copy, items).map(|()| copy)
}
