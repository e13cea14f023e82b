//! Context tree weighting: exact sequence estimators and a fast compressor.

pub mod coder;
pub mod distributions;
mod error;
pub mod estimators;

pub use error::{Error, Poll, Result};
