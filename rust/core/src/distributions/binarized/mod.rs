//! Binarized CTW: a distribution over states, from one binary CTW for each bit of a state.
//!
//! A bit's context is the earlier bits of its own field, and then its field's parents in a network.
//! So the estimate depends on how often each state occurred, and not on when.
//!
//! ```text
//! Pw(s) = ½ · Pe(s) + ½ · Pw(0s) · Pw(1s)       in each bit's tree, with KT for Pe
//! P(data | network) = Π over the bits of Pw(root)
//! P(data) = the mean of that over the networks
//! ```
//!
//! Vellambi and Hutter, "Convergence of binarized context-tree weighting for estimating
//! distributions of stationary sources", 2018.

mod bit;
mod component;
mod forest;
pub mod mixture;
mod sweep;
