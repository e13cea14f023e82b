//! Arithmetic coding of symbols under any estimator.

mod block;
pub mod stream;
