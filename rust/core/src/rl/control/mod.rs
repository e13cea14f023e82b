//! Compress and Control: action values from densities of states, by Bayes' rule.
//!
//! With `z` the return that follows action `a` in state `s`:
//!
//! ```text
//! P(z | s, a) ∝ ρ(s | z, a) · ρ(z | a)      a density for each z and a, times a KT estimate
//! Q(s, a) = Σ z · P(z | s, a)
//! ```
//!
//! Veness, Bellemare, Hutter, Chua and Desjardins, "Compress and Control", 2015.

pub mod agent;
mod atoms;
mod censoring;
mod posterior;
pub mod returns;
