//! Dictionaries: models that have learned samples, shared read-only by all that code with them.

mod priming;
mod trained;
mod training;

pub use trained::Dictionary;
