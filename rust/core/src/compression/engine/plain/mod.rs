//! The model of the profiles whose contexts know nothing of fields.

mod budget;
mod kernel;
mod model;

pub use model::PlainModel;
