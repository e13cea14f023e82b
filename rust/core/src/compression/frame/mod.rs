//! The frame: a header, segments that stand alone, blocks that share their segment's model, and
//! an end marker.

mod batch;
mod block;
mod compressor;
mod decompressor;
mod io;
mod layout;
mod meter;
mod scanner;
mod survey;
mod tail;

pub use compressor::{Compressor, EncodeOptions, Flush, compress, compress_with};
pub use decompressor::{DecodeOptions, Decompressor, decompress, decompress_with};
pub use io::{CompressWriter, DecompressReader};
pub use layout::MAGIC;
pub use meter::ProgressMeter;
pub use scanner::FrameCount;
pub use survey::{FrameSummary, FrameSurvey};
pub use tail::TailRepair;
