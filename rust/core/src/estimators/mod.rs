//! Exact sequence estimators.
