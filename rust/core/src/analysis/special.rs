//! Special functions, and draws from the distributions that go with them.

use std::f64::consts::{LOG2_E, TAU};

use fastrand::Rng;

/// log₂ of `from · (from + 1) · …` for any number of factors, from a table where they are few.
pub struct RisingLogs {
    from: f64,
    log_gamma: f64,
    table: Vec<f64>,
}

impl RisingLogs {
    pub fn new(from: f64, tabulated: usize) -> Self {
        let mut sum = 0.0;
        let next = |step| {
            let grown = sum + (from + step as f64).log2();
            std::mem::replace(&mut sum, grown)
        };
        Self { from, log_gamma: libm::lgamma(from), table: (0..tabulated).map(next).collect() }
    }

    #[inline(always)]
    pub fn of(&self, factors: u32) -> f64 {
        let computed = || (libm::lgamma(self.from + f64::from(factors)) - self.log_gamma) * LOG2_E;
        self.table.get(factors as usize).copied().unwrap_or_else(computed)
    }
}

/// log₂(2^a + 2^b), which skips the work where one is lost beside the other.
#[inline(always)]
pub fn log2_add(a: f64, b: f64) -> f64 {
    let gap = -(a - b).abs();
    a.max(b) + if gap > -40.0 { (1.0 + gap.exp2()).log2() } else { 0.0 }
}

/// The derivative of ln Γ, for `x` of one or more.
pub fn digamma(mut x: f64) -> f64 {
    let mut sum = 0.0;
    while x < 8.0 {
        sum -= 1.0 / x;
        x += 1.0;
    }
    let square = 1.0 / (x * x);
    sum + x.ln() - 0.5 / x - square * (1.0 / 12.0 - square * (1.0 / 120.0 - square / 252.0))
}

/// The chance that a χ² variable with `freedom` degrees is above `value`.
pub fn chi_square_tail(value: f64, freedom: f64) -> f64 {
    let (a, x) = (freedom / 2.0, value / 2.0);
    if x <= 0.0 || a <= 0.0 {
        return 1.0;
    }
    let front = (a * x.ln() - x - libm::lgamma(a)).exp();
    let terms = (1..200 + 20 * a.sqrt() as u32).rev().map(f64::from);
    if x < a + 1.0 {
        return (1.0 - front / a * terms.fold(1.0, |rest, n| 1.0 + x / (a + n) * rest)).max(0.0);
    }
    // Legendre's continued fraction, from its far end.
    let rest = terms.fold(0.0, |rest, n| n * (a - n) / (x + 2.0 * n + 1.0 - a + rest));
    front / (x + 1.0 - a + rest)
}

/// A standard normal draw, by Box and Muller's method.
pub fn draw_normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

/// A draw from the gamma distribution of unit scale, by Marsaglia and Tsang's method.
pub fn draw_gamma(shape: f64, rng: &mut Rng) -> f64 {
    if shape < 1.0 {
        return draw_gamma(shape + 1.0, rng) * rng.f64().powf(1.0 / shape);
    }
    let offset = shape - 1.0 / 3.0;
    loop {
        let normal = draw_normal(rng);
        let cube = (1.0 + normal / (9.0 * offset).sqrt()).powi(3);
        if cube > 0.0 && rng.f64().ln() < normal * normal / 2.0 + offset * (1.0 - cube + cube.ln())
        {
            return offset * cube;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chi_square_tail_has_its_closed_forms() {
        for value in [0.1, 1.0, 3.5, 9.0, 80.0f64] {
            let half = value / 2.0;
            for (freedom, tail) in
                [(1.0, libm::erfc(half.sqrt())), (4.0, (1.0 + half) * (-half).exp())]
            {
                assert!((chi_square_tail(value, freedom) / tail - 1.0).abs() < 1e-9);
            }
        }
    }

    #[test]
    fn gamma_draws_have_the_right_mean_logarithm() {
        let rng = &mut Rng::with_seed(0);
        for shape in [0.5, 1.0, 7.0] {
            let mean = (0..100_000).map(|_| draw_gamma(shape, rng).ln()).sum::<f64>() / 1e5;
            assert!((mean - (digamma(shape + 1.0) - 1.0 / shape)).abs() < 0.02);
        }
    }
}
