//! Compressing segments side by side.

pub use crate::support::threads::{for_each, thread_count};

/// A stream gathers this many segments for each thread, so that one slow segment idles none.
pub const SEGMENTS_PER_THREAD: usize = 2;

/// It also gathers this much content for each, which is worth starting a thread for.
pub const LEAST_SHARE: usize = 2 << 20;
