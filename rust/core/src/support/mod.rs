//! What every other module shares: errors, memory, polling, undoing and saving.

pub mod block;
pub mod error;
pub mod key_set;
pub mod memory;
pub mod model;
pub mod odds;
pub mod polling;
pub mod real;
#[cfg(test)]
pub mod samples;
pub mod saving;
pub mod threads;
pub mod undo;
pub mod undo_vec;
pub mod varint;
