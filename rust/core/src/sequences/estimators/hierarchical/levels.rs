//! The discount and concentration that the nodes of a level share, and how they are learned.

use crate::Result;
use crate::support::saving::{StateReader, StateWriter};

/// The symbols between two steps along the gradient.
pub const STEP_INTERVAL: u64 = 16;

/// Gradients since the last step, and the squares of all earlier ones, as AdaGrad keeps them.
#[derive(Debug, Clone, Copy)]
pub struct Ascent {
    pub gradient: f64,
    squares: f64,
}

impl Ascent {
    /// The next step, from −1 to 1.
    fn step(&mut self) -> f64 {
        self.squares += self.gradient * self.gradient;
        std::mem::take(&mut self.gradient) / self.squares.sqrt()
    }
}

#[derive(Debug, Clone, Copy)]
pub struct LevelPrior {
    pub discount: f64,
    pub concentration: f64,
    pub of_discount: Ascent,
    /// For the logarithm of the concentration.
    pub of_concentration: Ascent,
}

impl LevelPrior {
    pub const INITIAL: Self = {
        let still = Ascent { gradient: 0.0, squares: 1.0 };
        Self { discount: 0.6, concentration: 1.0, of_discount: still, of_concentration: still }
    };

    pub fn step(&mut self) {
        self.discount = (self.discount + 0.05 * self.of_discount.step()).clamp(0.01, 0.99);
        let factor = 1.0 + 0.4 * self.of_concentration.step();
        self.concentration = (self.concentration * factor).clamp(0.01, 1e6);
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.float(self.discount);
        out.float(self.concentration);
        for ascent in [self.of_discount, self.of_concentration] {
            out.float(ascent.gradient);
            out.float(ascent.squares);
        }
    }

    pub fn load(input: &mut StateReader<'_>) -> Result<Self> {
        let (discount, concentration) = (input.float(0.01..=0.99)?, input.float(0.01..=1e6)?);
        let mut ascent = || -> Result<_> {
            Ok(Ascent { gradient: input.float(-1e99..=1e99)?, squares: input.float(1.0..=1e250)? })
        };
        Ok(Self { discount, concentration, of_discount: ascent()?, of_concentration: ascent()? })
    }
}
