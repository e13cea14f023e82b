//! A density model of images, with a context tree for each pixel.
//!
//! A pixel's context is its left, upper, upper-left and upper-right neighbours, and its tree
//! switches as CTS does:
//!
//! ```text
//! Pw(x) = w · Pe(x) + (1 − w) · child Pw(x)
//! ρ(image) = Π over the pixels of Pw(the pixel's value)
//! ```
//!
//! Bellemare, Srinivasan, Ostrovski, Schaul, Saxton and Munos, "Unifying count-based exploration
//! and intrinsic motivation", 2016.

pub mod building;
mod counts;
pub mod density;
mod pixels;
pub mod shrinking;
