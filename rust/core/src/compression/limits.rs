//! The limits and defaults of compression. The Python package takes its own from here.

/// The fastest level.
pub const MIN_LEVEL: u8 = 1;

/// The level that gives the smallest output.
pub const MAX_LEVEL: u8 = 9;

/// The level used where none is given.
pub const DEFAULT_LEVEL: u8 = 5;

/// The content in each segment of a frame, unless another size is asked for.
pub const DEFAULT_SEGMENT_SIZE: u64 = 16 << 20;

/// The same from [`FIRST_LONG_LEVEL`] on, where it lets more distant repeats be found.
pub const LONG_SEGMENT_SIZE: u64 = 64 << 20;

/// The first level whose segments have [`LONG_SEGMENT_SIZE`].
pub const FIRST_LONG_LEVEL: u8 = 7;

/// The shortest segments that can be asked for.
pub const MIN_SEGMENT_SIZE: u64 = 4 << 10;

/// The longest segments that can be asked for.
pub const MAX_SEGMENT_SIZE: u64 = 1 << 30;

pub use crate::support::threads::MAX_THREADS;

/// The memory that a reader of frames may take for its models, unless it is told otherwise.
pub const DEFAULT_MEMORY_LIMIT: u64 = 1 << 30;

/// The most content that one call returns from frames, unless it is told otherwise.
pub const DEFAULT_MAX_OUTPUT: u64 = 1 << 30;

/// The longest message or record, unless the caller allows more.
pub const DEFAULT_MAX_MESSAGE: u64 = 16 << 20;

/// The memory to which a connection's model may grow, unless its encoder is told otherwise.
pub const DEFAULT_CONNECTION_MEMORY: u64 = 1 << 20;

/// The largest model that a connection's decoder accepts, unless it is told otherwise.
pub const DEFAULT_CONNECTION_MEMORY_LIMIT: u64 = 64 << 20;

/// The width of the check on packets and records, unless another is asked for.
pub const DEFAULT_CHECK_BITS: u64 = 32;

/// The most that a dictionary takes, saved or loaded, unless its trainer is told otherwise.
pub const DEFAULT_DICTIONARY_SIZE: u64 = 64 << 20;

/// The least that a dictionary can be held to.
pub const MIN_DICTIONARY_SIZE: u64 = 64 << 10;

/// The most that a dictionary keeps of its samples, counting one byte for the end of each.
pub const MAX_DICTIONARY_BYTES: usize = 16 << 20;
