//! The ways to find a path, predict along it and learn on it.

mod counting;
pub mod growing;
pub mod lookahead;
mod mixing;
pub mod shortcuts;
