//! Cutting a sequence into pieces that each have a model of their own.

mod candidates;
mod cuts;
mod exact;
pub mod independent;
mod piece;
pub mod search;
mod skeleton;
