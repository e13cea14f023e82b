//! Compression of bytes: frames for files and streams, packets for connections, and records.
//!
//! ```
//! use contextree::compression::{DecodeOptions, EncodeOptions, compress, decompress};
//!
//! let text = b"to be or not to be, ".repeat(50);
//! let frame = compress(&text, EncodeOptions::default(), &mut || Ok(()))?;
//! assert!(frame.len() < 60);
//! assert_eq!(decompress(&frame, DecodeOptions::default(), 1 << 20, &mut || Ok(()))?, text);
//! # Ok::<(), contextree::Error>(())
//! ```

mod connection;
mod dictionary;
mod engine;
mod frame;
mod message;
mod settings;

pub use connection::{MessageDecoder, MessageEncoder};
pub use dictionary::{Dictionary, MAX_DICTIONARY_BYTES};
pub use frame::{
    Compressor, DecodeOptions, EncodeOptions, Flush, Frames, MAGIC, Meter, Reader, Repair, Summary,
    Survey, compress, decompress,
};
pub use settings::CheckBits;

pub use crate::vector::Backend;
pub use engine::DEFAULT_LEVEL;

use crate::Result;
use crate::support::error::within_limit;

/// The most memory that one model takes at `level`, and so the least `memory_limit` to read it.
pub fn model_memory(level: u8) -> Result<u64> {
    Ok(settings::Settings::for_level(Some(level), None)?.memory())
}
