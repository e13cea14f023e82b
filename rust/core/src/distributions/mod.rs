//! Estimators of stationary distributions.
