//! Dictionaries: models that have learned samples, shared read-only by all that code with them.

mod priming;
mod records;
mod samples;
mod saved;
mod set;
mod trained;
mod training;

pub use records::RecordCoder;
pub use set::DictionarySet;
pub use trained::Dictionary;
pub use training::Trainer;
