//! Context weighting that may split on any input: a mixture over all decision trees.
//!
//! CTW asks about its contexts in one fixed order. Here a node `s` fixes the values of some inputs,
//! and may split on any of the others:
//!
//! ```text
//! Pw(s) = ½ · Pe(s) + ½ · the mean, over the free inputs j, of Πᵥ Pw(s with j = v)
//! Pw(s) = Pe(s)                                     where no input is free
//! Pe(s) = the mean, over four pseudo-counts α, of the Dirichlet(α) estimate
//! ```
//!
//! The nodes form a lattice, and a row lies in 2ᵏ of them for `k` inputs. So past
//! [`MAX_MIXED_INPUTS`], a greedy search chooses the inputs to mix over.
//!
//! Willems, Shtarkov and Tjalkens, "Context weighting for general finite-context sources", 1996.

pub mod cube;
pub mod estimator;
pub mod lattice;
mod lattice_saving;
pub mod leaves;
pub mod prior;
mod relevance;
pub mod selection;
