//! Special functions, and draws from the distributions that go with them.

use std::f64::consts::LOG2_E;

use fastrand::Rng;

/// log₂ of `from · (from + 1) · …` for any number of factors, from a table where they are few.
pub struct RisingLogs {
    from: f64,
    table: Vec<f64>,
    /// Stirling's series at the end of the table.
    last_series: f64,
}

impl RisingLogs {
    /// From this many factors on, Stirling's series is as exact as a float.
    pub const LEAST_FOR_SERIES: usize = 48;

    /// `tabulated` is over all numbers that will be asked for, or is enough for the series.
    pub fn new(from: f64, tabulated: usize) -> Self {
        let mut sum = 0.0;
        let next = |step| {
            let grown = sum + (from + step as f64).log2();
            std::mem::replace(&mut sum, grown)
        };
        let table = Vec::from_iter((0..=tabulated).map(next));
        Self { from, table, last_series: stirling_tail(from + tabulated as f64) }
    }

    #[inline(always)]
    pub fn of(&self, factors: u32) -> f64 {
        self.table.get(factors as usize).copied().unwrap_or_else(|| self.beyond_table(factors))
    }

    /// Stirling's series, arranged so that nothing large cancels when `from` is huge.
    fn beyond_table(&self, factors: u32) -> f64 {
        let last = self.table.len() - 1;
        let (start, steps) = (self.from + last as f64, f64::from(factors) - last as f64);
        let end = start + steps;
        let main = (start - 0.5) * (steps / start).ln_1p() + steps * (end.ln() - 1.0);
        self.table[last] + (main + stirling_tail(end) - self.last_series) * LOG2_E
    }
}

fn stirling_tail(x: f64) -> f64 {
    let inverse = 1.0 / x;
    let square = inverse * inverse;
    inverse * (1.0 / 12.0 - square * (1.0 / 360.0 - square * (1.0 / 1260.0)))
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

/// The derivative of [`digamma`].
pub fn trigamma(mut x: f64) -> f64 {
    let mut sum = 0.0;
    while x < 8.0 {
        sum += 1.0 / (x * x);
        x += 1.0;
    }
    let square = 1.0 / (x * x);
    sum + 0.5 * square + (1.0 + square * (1.0 / 6.0 - square * (1.0 / 30.0 - square / 42.0))) / x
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

/// A standard normal draw, by the ratio of uniforms, which seldom needs a logarithm. Leva, "A fast
/// normal random number generator", 1992.
#[inline]
pub fn draw_normal(rng: &mut Rng) -> f64 {
    loop {
        let (u, v) = (1.0 - draw_uniform(rng), 1.7156 * (draw_uniform(rng) - 0.5));
        let (x, y) = (u - 0.449871, v.abs() + 0.386595);
        let bound = x * x + y * (0.196 * y - 0.25472 * x);
        if bound < 0.27597 || (bound < 0.27846 && v * v < -4.0 * u * u * u.ln()) {
            return v / u;
        }
    }
}

#[inline(always)]
fn draw_uniform(rng: &mut Rng) -> f64 {
    (rng.u64(..) >> 11) as i64 as f64 / (1u64 << 53) as f64
}

/// A draw from the gamma distribution of unit scale and a shape of one or more, by Marsaglia and
/// Tsang's method.
#[inline]
pub fn draw_gamma(shape: f64, rng: &mut Rng) -> f64 {
    let offset = shape - 1.0 / 3.0;
    let scale = (9.0 * offset).sqrt().recip();
    loop {
        let (normal, uniform) = (draw_normal(rng), draw_uniform(rng));
        let (cube, square) = ((1.0 + normal * scale).powi(3), normal * normal);
        let is_plainly_in = uniform < 1.0 - 0.0331 * square * square;
        if cube > 0.0
            && (is_plainly_in || uniform.ln() < square / 2.0 + offset * (1.0 - cube + cube.ln()))
        {
            return offset * cube;
        }
    }
}

/// A gamma draw of any shape, and its logarithm. One that is surely below 10⁻¹⁵ is given as zero.
#[inline]
pub fn draw_gamma_and_log(shape: f64, rng: &mut Rng) -> (f64, f64) {
    if shape >= 1.0 {
        let draw = draw_gamma(shape, rng);
        return (draw, draw.ln());
    }
    let log_factor = (1.0 - draw_uniform(rng)).ln() / shape;
    if log_factor < -40.0 {
        return (0.0, log_factor);
    }
    let log = draw_gamma(shape + 1.0, rng).ln() + log_factor;
    (log.exp(), log)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_goes_on_as_the_table_would() {
        for from in [1e-9, 0.5, 70.0, 1e15] {
            let short = RisingLogs::new(from, RisingLogs::LEAST_FOR_SERIES);
            let long = RisingLogs::new(from, 2000);
            assert!((1..2000).all(|n| (short.of(n) - long.of(n)).abs() < 1e-11 * f64::from(n)));
        }
    }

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
    fn normal_draws_have_the_right_tails() {
        let rng = &mut Rng::with_seed(0);
        let draws = Vec::from_iter((0..400_000).map(|_| draw_normal(rng)));
        for edge in [-2.5, -1.0, 0.0, 0.5, 2.0, 3.0f64] {
            let expected = 2e5 * libm::erfc(edge / 2f64.sqrt());
            let found = draws.iter().filter(|&&draw| draw > edge).count() as f64;
            assert!((found - expected).abs() < 4.0 * expected.min(4e5 - expected).sqrt());
        }
    }

    #[test]
    fn gamma_draws_have_the_right_mean_logarithm() {
        let rng = &mut Rng::with_seed(0);
        for shape in [0.5, 1.0, 7.0] {
            let mean = (0..100_000).map(|_| draw_gamma_and_log(shape, rng).1).sum::<f64>() / 1e5;
            assert!((mean - (digamma(shape + 1.0) - 1.0 / shape)).abs() < 0.02);
        }
    }
}
