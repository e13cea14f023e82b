//! Compression of bytes.
//!
//! | To compress | Use |
//! |---|---|
//! | Bytes in memory | [`compress`] and [`decompress`] |
//! | A file or stream | [`CompressWriter`] and [`DecompressReader`] |
//! | A stream, doing the input and output yourself | [`Compressor`] and [`Decompressor`] |
//! | Messages on one ordered connection | [`MessageEncoder`] and [`MessageDecoder`] |
//! | Short records that must each open alone | [`Dictionary`] or [`DictionarySet`], as a [`RecordCoder`] |
//!
//! ```
//! use contextree::compression::{compress, decompress};
//!
//! let text = b"to be or not to be, ".repeat(50);
//! let frame = compress(&text, 5)?;
//! assert!(frame.len() < 60);
//! assert_eq!(decompress(&frame)?, text);
//! # Ok::<(), contextree::Error>(())
//! ```

// `frame` and `message` use `dictionary`, which uses `packet` and `settings`, which use `engine`.
mod check;
mod dictionary;
mod engine;
mod frame;
mod limits;
mod message;
mod packet;
mod parallel;
mod settings;
mod sorted;
mod transform;
#[cfg(feature = "tuning")]
pub mod tuning;

pub use check::CheckBits;
pub use dictionary::{Dictionary, DictionarySet, RecordCoder, Trainer};
pub use frame::{
    CompressWriter, Compressor, DecodeOptions, DecompressReader, Decompressor, EncodeOptions,
    Flush, FrameCount, FrameSummary, FrameSurvey, Gap, MAGIC, ProgressMeter, TailRepair, compress,
    compress_with, decompress, decompress_with,
};
pub use limits::*;
pub use message::{MessageDecoder, MessageEncoder};
pub use settings::model_memory;

pub use crate::vector::Backend;
