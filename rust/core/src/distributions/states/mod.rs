//! States, their fields, and how the fields depend on each other.

pub mod bits;
pub mod distinct;
pub mod network;
pub mod repeats;
pub mod space;
pub mod weighted;
