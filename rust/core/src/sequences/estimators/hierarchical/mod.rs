//! CTW for thousands of symbols: each node backs off to its parent, so new contexts cost little.
//!
//! A node estimates as a restaurant of the hierarchical Pitman–Yor process does. Of a symbol's
//! count `n[x]`, a part `t[x]` (its *tables*) is put down to the parent's estimate, and only that
//! part is counted in the parent too. With a discount `d` and a concentration `θ` for each level:
//!
//! ```text
//! Pe(x) = (n[x] − d · t[x] + (θ + d · Σt) · parent's Pe(x)) / (Σn + θ)
//! Pw(x) = (β · Pe(x) + child Pw(x)) / (β + 1),  then β ← β · Pe(x) / child Pw(x)
//! ```
//!
//! Tables grow by their expected value, and `d` and `θ` follow the gradient of log Pw.
//!
//! Teh, "A hierarchical Bayesian language model based on Pitman-Yor processes", 2006.

mod estimator;
mod index;
mod levels;
mod ngrams;
mod ranges;

pub use estimator::{HierarchicalCtw, MAX_HIERARCHICAL_DEPTH};
