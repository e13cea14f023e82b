//! The frame: a header, segments that stand alone, blocks that share their segment's model, and
//! an end marker.

mod batch;
mod block;
mod calls;
mod layout;
mod meter;
mod parallel;
mod reader;
mod scanner;
mod survey;
mod tail;
mod writer;

pub use layout::MAGIC;
pub use meter::Meter;
pub use reader::{DecodeOptions, Reader, decompress};
pub use scanner::Frames;
pub use survey::{Summary, Survey};
pub use tail::Repair;
pub use writer::{Compressor, EncodeOptions, Flush, compress};
