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
mod frame;
mod message;
mod settings;

pub use connection::{MessageDecoder, MessageEncoder};
pub use dictionary::{Dictionary, MAX_DICTIONARY_BYTES};
pub use frame::{
    Compressor, DecodeOptions, EncodeOptions, Flush, Frames, Meter, Reader, Summary, Survey,
    compress, decompress,
};
pub use settings::CheckBits;

pub use crate::engine::DEFAULT_LEVEL;
pub use crate::vector::Backend;

use crate::{Error, Result};

/// The most memory that one model takes at `level`, and so the least `memory_limit` to read it.
pub fn model_memory(level: u8) -> Result<u64> {
    Ok(settings::Settings::for_level(Some(level), None)?.memory())
}

/// Refuses `needed` bytes of `subject` if they are more than `argument` allows.
fn within_limit(
    subject: &'static str,
    needed: u64,
    argument: &'static str,
    limit: u64,
) -> Result<()> {
    if needed > limit { Err(Error::Limit { subject, needed, limit, argument }) } else { Ok(()) }
}
