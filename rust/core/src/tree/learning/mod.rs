//! The ways to find a path, predict along it and learn on it.

pub mod abreast;
pub mod counting;
pub mod fading;
pub mod leaf_index;
pub mod lookahead;
mod mixing;
pub mod path;
