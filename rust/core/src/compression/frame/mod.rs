//! The frame: segments that stand alone, each with a mark and blocks, and then an end.
//!
//! | Modules | Job |
//! |---|---|
//! | [`place`], [`layout`] | The bytes of marks and of blocks' headers |
//! | [`block`], [`parts`] | The payloads |
//! | [`choice`], [`probing`] | Which method and transforms the encoder takes |
//! | [`segment`], [`compressor`] | Compressing |
//! | [`cursor`], [`scanner`], [`batch`], [`decompressor`] | Decompressing, seeking and skipping damage |
//! | [`survey`], [`tail`] | Describing a file, and mending its end after a crash |

mod batch;
mod block;
mod choice;
mod compressor;
mod cursor;
mod decompressor;
mod io;
mod layout;
mod meter;
mod options;
mod parts;
mod place;
mod probing;
mod scanner;
mod segment;
mod survey;
mod tail;

pub use compressor::{Compressor, Flush, compress, compress_with};
pub use decompressor::{Decompressor, decompress, decompress_with};
pub use io::{CompressWriter, DecompressReader};
pub use meter::ProgressMeter;
pub use options::{DecodeOptions, EncodeOptions};
pub use place::MAGIC;
pub use scanner::{FrameCount, Gap};
pub use survey::{FrameSummary, FrameSurvey};
pub use tail::TailRepair;
