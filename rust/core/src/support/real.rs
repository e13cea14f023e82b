//! Arithmetic that is written once, for one float and for two side by side.

use std::ops::{Add, Div, Mul, Sub};

/// `f64`, or a vector of them. Each lane rounds as a lone `f64` does.
pub trait Real:
    Copy + From<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
}

impl Real for f64 {}
impl Real for wide::f64x2 {}
