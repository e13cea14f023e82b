//! The model of the profiles that know a message's fields. It fits in little memory.
//!
//! It has the plain model's trees and mixer. Around them, [`cursor`] names the present field,
//! [`following`] keeps the match in step with it, [`trust`] says which bytes a [`span`] can cover,
//! and [`spelling`] lets a digit take one pass through the trees in place of two. The data's
//! [`texture`] switches the spelling for binary data, and some contexts for prose.

mod arena;
mod byte;
mod contexts;
mod cursor;
mod detection;
mod following;
mod frozen;
mod kernel;
mod model;
mod pruning;
mod span;
mod spelling;
mod state;
mod texture;
mod trust;

pub use detection::has_fields;
pub use frozen::FrozenModel;
pub use model::FieldModel;
