//! Maximum-likelihood estimates: observed frequencies, alone or within a network.
//!
//! ```text
//! P(state) = Π over the fields of n(field, its parents) / n(its parents)
//! ```

pub mod estimator;
mod table;
