//! Searches for the constants of a profile that make a corpus smallest.
//!
//! Each trial runs the real encoder and kernel, with the profile's contexts compiled in and its
//! constants given at run time. The program `examples/tune.rs` is the command line for this.

mod constants;
mod corpus;
mod entry;
mod search;

pub use corpus::{Corpus, CorpusUse};
pub use search::Tuner;
