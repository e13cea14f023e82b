//! The default density over fields.
//!
//! Binarized CTW carries what it learns over to neighbouring codes, which costs it where a few
//! unrelated states hold all the probability. A chain of decision-tree mixtures over whole fields
//! has the opposite strength, so the default is a Bayesian mixture of the two:
//!
//! ```text
//! P(data) = ½ · P(data | binarized CTW) + ½ · Π over the fields of Pw(field | earlier fields)
//! ```
//!
//! Both take memory for each bit or field of each new state. So wide states get a cache of whole
//! states instead, over a chain whose contexts are so short that its size is bounded.

pub mod blend;
pub mod building;
pub mod cache;
pub mod chain;
mod memo;
