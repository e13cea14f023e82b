//! Adding up code lengths without drift.

/// The bits that an event of this probability costs.
#[inline]
pub fn cost(probability: f64) -> f64 {
    0.0 - libm::log2(probability)
}

/// A sum that carries its rounding error along.
#[derive(Debug, Clone, Copy, Default)]
pub struct KahanSum {
    pub rounded: f64,
    pub excess: f64,
}

impl KahanSum {
    #[inline]
    pub fn add(&mut self, term: f64) {
        let (old, term) = (self.rounded, term - self.excess);
        self.rounded += term;
        self.excess = (self.rounded - old) - term;
    }
}

/// The cost of many probabilities, at a logarithm for each 500 bits. The result does not depend
/// on the pieces in which they come.
#[derive(Debug)]
pub struct CodeLength {
    flushed: KahanSum,
    pending: f64,
}

impl CodeLength {
    pub fn new() -> Self {
        Self { flushed: KahanSum::default(), pending: 1.0 }
    }

    #[inline]
    pub fn add(&mut self, probabilities: impl Iterator<Item = f64>) {
        self.pending = probabilities.fold(self.pending, |pending, probability| {
            if pending * probability > 1e-150 {
                return pending * probability;
            }
            self.flush(pending, probability);
            1.0
        });
    }

    #[cold]
    fn flush(&mut self, pending: f64, probability: f64) {
        self.flushed.add(cost(pending) + cost(probability));
    }

    pub fn bits(&self) -> f64 {
        self.flushed.rounded + (cost(self.pending) - self.flushed.excess)
    }
}
