//! What a context is, and where it comes from.

pub mod bits;
pub mod latest;
pub mod packed;
pub mod source;
