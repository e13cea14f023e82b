//! Weighting over change points, with a fresh KT estimator for each piece.
//!
//! Each possible start `s` of the current piece has a posterior weight, and a KT estimate Pe from
//! the symbols since then. With `h` the prior chance of a change:
//!
//! ```text
//! P(x) = Σₛ w(s) · Peₛ(x)
//! w(s) ← w(s) · Peₛ(x) / P(x) · (1 − h),  and a start after x gets the weight that they lost
//! ```
//!
//! Willems, "Coding for a binary independent piecewise-identically-distributed source", 1996.
//! Shamir and Merhav, "Low-complexity sequential lossless coding for piecewise-stationary
//! memoryless sources", 1999.

use std::ops::Range;

use crate::sequences::estimator::Estimator;
use crate::support::memory::over_cap;
use crate::support::odds::Odds;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::support::undo::Undo;
use crate::support::undo_vec::UndoVec;
use crate::{Poll, Result};

/// The chance that a new piece starts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ChangePrior {
    /// `1 / (2ℓ)` after `ℓ` symbols of a piece.
    Willems,
    /// `t^-(1+ε) / Σ_{j≥t} j^-(1+ε)` after `t` symbols in all.
    ShamirMerhav {
        /// A positive ε.
        epsilon: f64,
    },
}

/// `t^-s / Σ_{j≥t} j^-s` for `s = 1 + epsilon`, by the Euler–Maclaurin formula.
fn hazard(time: f64, epsilon: f64) -> f64 {
    const BERNOULLI: [f64; 4] = [1.0 / 12.0, -1.0 / 720.0, 1.0 / 30240.0, -1.0 / 1209600.0];
    let (s, from) = (1.0 + epsilon, time.max(100.0));
    let (mut tail, mut term) = (from / epsilon + 0.5, s / from);
    for (order, coefficient) in (1..).step_by(2).map(f64::from).zip(BERNOULLI) {
        tail += coefficient * term;
        term *= (s + order) * (s + order + 1.0) / (from * from);
    }
    // `tail` is the sum in units of its first term. Take it back to `time` one term at a time.
    for j in (time as u64..from as u64).rev() {
        tail = 1.0 + tail * libm::pow(j as f64 / (j + 1) as f64, s);
    }
    1.0 / tail
}

/// The hypothesis that the current piece began `age` symbols ago.
#[derive(Debug, Clone, Copy)]
struct PieceStart {
    /// The posterior probability.
    weight: Odds,
    age: f64,
}

#[derive(Debug)]
pub struct PiecewiseKt {
    alphabet: usize,
    prior: ChangePrior,
    max_starts: usize,
    max_bytes: usize,
    time: u64,
    starts: UndoVec<PieceStart>,
    /// A row of counts for each start.
    counts: UndoVec<f64>,
    savepoints: Vec<u64>,
}

impl PiecewiseKt {
    pub fn new(
        alphabet: u32,
        prior: ChangePrior,
        max_starts: usize,
        max_bytes: usize,
    ) -> Result<Self> {
        let (starts, counts) = (UndoVec::new(Vec::new()), UndoVec::new(Vec::new()));
        let alphabet = alphabet as usize;
        let mut model = Self {
            alphabet,
            prior,
            max_starts,
            max_bytes,
            time: 0,
            starts,
            counts,
            savepoints: Vec::new(),
        };
        model.add_start(Odds::ONE).map(|()| model)
    }

    fn add_start(&mut self, weight: Odds) -> Result<()> {
        if self.nbytes() + size_of::<PieceStart>() + self.alphabet * size_of::<f64>()
            > self.max_bytes
        {
            return Err(over_cap(self.max_bytes));
        }
        self.starts.reserve(1, 0)?;
        self.counts.reserve(self.alphabet, 0)?;
        self.starts.push(PieceStart { weight, age: 0.0 });
        for _ in 0..self.alphabet {
            self.counts.push(0.0);
        }
        Ok(())
    }

    #[inline]
    fn mixture(&self, symbol: u32) -> f64 {
        self.rows().map(|(counts, unit)| (counts[symbol as usize] + 0.5) * unit).sum()
    }

    /// Each start's counts, and what multiplies them in the prediction.
    fn rows(&self) -> impl Iterator<Item = (&[f64], f64)> {
        let pseudo_total = self.alphabet as f64 / 2.0;
        let units =
            self.starts.iter().map(move |start| start.weight.value() / (start.age + pseudo_total));
        self.counts.chunks_exact(self.alphabet).zip(units)
    }
}

impl Estimator for PiecewiseKt {
    fn prob(&mut self, symbol: u32) -> f64 {
        self.mixture(symbol)
    }

    fn score(&self, symbols: &[u32], span: Range<usize>, out: &mut [f64]) {
        out.iter_mut().zip(&symbols[span]).for_each(|(out, &symbol)| *out = self.mixture(symbol));
    }

    fn predict(&mut self, out: &mut [f64]) {
        out.fill(0.0);
        for (counts, unit) in self.rows() {
            out.iter_mut().zip(counts).for_each(|(out, count)| *out += (count + 0.5) * unit);
        }
    }

    fn learn(&mut self, symbol: u32) -> Result<f64> {
        let (probability, alphabet, len) = (self.prob(symbol), self.alphabet, self.starts.len());
        self.starts.reserve(0, len + 1)?;
        self.counts.reserve(0, len + alphabet)?;
        self.time += 1;
        let shared_chance = match self.prior {
            ChangePrior::Willems => None,
            ChangePrior::ShamirMerhav { epsilon } => Some(hazard(self.time as f64, epsilon)),
        };
        let starts = self.starts.edit_many(0..len as u32);
        let counts = self.counts.edit_many((0..len).map(|row| (row * alphabet) as u32 + symbol));
        let (mut kept, mut changed) = (0.0, 0.0);
        for (start, counts) in starts.iter_mut().zip(counts.chunks_exact_mut(alphabet)) {
            let count = &mut counts[symbol as usize];
            let gain = (*count + 0.5) / ((start.age + alphabet as f64 / 2.0) * probability);
            *count += 1.0;
            start.age += 1.0;
            let chance = shared_chance.unwrap_or(0.5 / start.age);
            changed += start.weight.value() * gain * chance;
            start.weight.multiply(gain * (1.0 - chance));
            kept += start.weight.value();
        }
        let fresh = Odds::new(changed);
        if len < self.max_starts {
            return self.add_start(fresh).map(|()| probability);
        }
        let ranks = starts.iter().map(|start| start.weight.rank()).enumerate();
        let weakest = ranks.min_by_key(|&(_, rank)| rank).filter(|&(_, rank)| rank < fresh.rank());
        if let Some((row, _)) = weakest {
            kept += changed - starts[row].weight.value();
            starts[row] = PieceStart { weight: fresh, age: 0.0 };
            let cells = row * alphabet..(row + 1) * alphabet;
            self.counts.edit_many(cells.clone().map(|cell| cell as u32))[cells].fill(0.0);
        }
        let unit = 1.0 / kept;
        starts.iter_mut().for_each(|start| start.weight.multiply(unit));
        Ok(probability)
    }

    fn nbytes(&self) -> usize {
        self.starts.nbytes() + self.counts.nbytes()
    }

    fn set_max_bytes(&mut self, max_bytes: usize) {
        self.max_bytes = max_bytes;
    }

    fn try_clone(&self) -> Result<Box<dyn Estimator>> {
        let (starts, counts) = (self.starts.try_clone()?, self.counts.try_clone()?);
        Ok(Box::new(Self { starts, counts, savepoints: Vec::new(), ..*self }))
    }

    fn save(&self, out: &mut StateWriter, _: Poll<'_>) -> Result<()> {
        out.integer(self.time);
        for (start, counts) in self.starts.iter().zip(self.counts.chunks_exact(self.alphabet)) {
            start.weight.save(out);
            counts.iter().for_each(|&count| out.count(count));
        }
        Ok(())
    }

    fn load(&mut self, input: &mut StateReader<'_>, _: Poll<'_>) -> Result<()> {
        self.time = input.integer(1 << 62)?;
        (self.starts, self.counts) = (UndoVec::new(Vec::new()), UndoVec::new(Vec::new()));
        for row in 0..(self.time + 1).min(self.max_starts as u64) as u32 {
            self.add_start(Odds::load(input)?)?;
            for cell in row * self.alphabet as u32..self.counts.len() as u32 {
                *self.counts.edit(cell) = input.count()?;
                self.starts.edit(row).age += self.counts[cell as usize];
            }
        }
        let total: f64 = self.starts.iter().map(|start| start.weight.value()).sum();
        if (total - 1.0).abs() < 1e-6 { Ok(()) } else { Err(damaged()) }
    }
}

impl Undo for PiecewiseKt {
    fn begin(&mut self) {
        self.savepoints.push(self.time);
        self.starts.begin();
        self.counts.begin();
    }

    fn commit(&mut self) {
        self.savepoints.pop();
        self.starts.commit();
        self.counts.commit();
    }

    fn undo(&mut self) {
        self.time = self.savepoints.pop().unwrap_or(self.time);
        self.starts.undo();
        self.counts.undo();
    }
}
