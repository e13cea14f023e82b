//! States, their fields, and how the fields depend on each other.

pub mod batch;
pub mod bits;
pub mod network;
pub mod space;
