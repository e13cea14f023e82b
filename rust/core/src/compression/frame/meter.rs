//! Progress that another thread can watch while a call runs.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Counts the blocks' bytes as they are coded or decoded. Clones share the counts.
#[derive(Debug, Clone, Default)]
pub struct ProgressMeter(Arc<[AtomicU64; 2]>);

impl ProgressMeter {
    pub(super) fn add(&self, input: usize, content: usize) {
        self.0[0].fetch_add(input as u64, Relaxed);
        self.0[1].fetch_add(content as u64, Relaxed);
    }

    /// The bytes of input that are done, and the bytes of uncompressed content that they are.
    pub fn read(&self) -> (u64, u64) {
        (self.0[0].load(Relaxed), self.0[1].load(Relaxed))
    }
}
