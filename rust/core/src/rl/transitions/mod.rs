//! A model of an environment's steps, from which any policy can be evaluated.
//!
//! The next state is predicted field by field, and then the termination and the reward:
//!
//! ```text
//! P(s′ | s, a) = Π over the fields i of P(s′ᵢ | s, a, s′₁ … s′ᵢ₋₁)
//! ```
//!
//! Each factor is a mixture over all decision trees on the inputs that it needs. A node spells a
//! field in two ways, as its value and as its change, so that "one step left" is learned once for
//! all places. Trees are weighted by Pw, but a leaf predicts only what it has seen. Otherwise it
//! would leak a little probability into every impossible state, and a chain gathers it where it sticks.
//! A leaf may also conclude that all that it has seen is equally likely, as dice and resets are.

mod factor;
pub mod graph;
pub mod model;
mod rewards;
mod variables;
pub mod walking;
