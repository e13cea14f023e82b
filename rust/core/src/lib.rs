//! Context tree weighting: exact sequence estimators and a fast compressor.

pub mod analysis;
pub mod coder;
pub mod compression;
pub mod distributions;
mod engine;
mod error;
pub mod estimators;
#[cfg(test)]
mod samples;

pub use error::{Error, Poll, Result};
