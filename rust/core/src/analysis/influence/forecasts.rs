//! Directed information: how much the past and present of `x` tell about `y`, beyond its own past.
//!
//! ```text
//! I(x → y) = Σₜ log₂ Pw(yₜ | y before t, x up to t) / Pw(yₜ | y before t)
//! ```
//!
//! One CTW learns the pairs and another learns `y` alone. [`Formula`] has the variants of the sum.
//!
//! Jiao, Permuter, Zhao, Kim and Weissman, "Universal estimation of directed information", 2013.

use crate::sequences::{SequenceModel, Symbols};
use crate::support::memory::try_filled;
use crate::{Error, Poll, Result};

/// The probabilities that are held at once.
const BUFFER: usize = 1 << 17;

/// The paper's four estimators, in its order. Each compares two predictions of `y`: one from the
/// past of both sequences and the present `x`, and one from the past of `y` alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Formula {
    /// The difference of their code lengths for the `y` that came.
    CodeLengths,
    /// The difference of their entropies, averaged over the prediction of `x`.
    Entropies,
    /// Their divergence, given the `x` that came.
    Divergence,
    /// Their divergence, averaged over the prediction of `x`.
    MeanDivergence,
}

fn entropy(weights: &[f64]) -> f64 {
    -weights.iter().map(|weight| weight * weight.log2()).sum::<f64>()
}

/// The sum of `row`, times the divergence of the normalised `row` from `alone`.
fn weighted_divergence(row: &[f64], alone: &[f64]) -> f64 {
    let total: f64 = row.iter().sum();
    let terms = row.iter().zip(alone).map(|(both, alone)| both * (both / (total * alone)).log2());
    terms.sum::<f64>().max(0.0)
}

impl Formula {
    /// One step's bits. `joint` has a row for each `x`, in which `alone` has a place for each `y`.
    #[inline]
    fn term(self, joint: &[f64], alone: &[f64], x: usize, y: usize) -> f64 {
        let (rows, row) = (joint.chunks(alone.len()), &joint[x * alone.len()..][..alone.len()]);
        match self {
            Self::CodeLengths => (row[y] / (row.iter().sum::<f64>() * alone[y])).log2(),
            Self::Entropies => {
                let of_x: f64 = rows.map(|row| entropy(&[row.iter().sum()])).sum();
                entropy(alone) - (entropy(joint) - of_x)
            }
            Self::Divergence => weighted_divergence(row, alone) / row.iter().sum::<f64>(),
            Self::MeanDivergence => rows.map(|row| weighted_divergence(row, alone)).sum(),
        }
    }
}

/// The bits that flow from `x` to `y` in all, as `joint` learns the pairs and `alone` learns `y`.
///
/// A pair is `x · alone.alphabet() + y`. Each step's bits go to `terms`, as far as it reaches.
pub fn directed_information(
    [joint, alone]: [&mut SequenceModel; 2],
    pairs: &[u32],
    formula: Formula,
    terms: &mut [f64],
    poll: Poll<'_>,
) -> Result<f64> {
    let (size, targets) = (joint.alphabet() as usize, alone.alphabet());
    if !joint.alphabet().is_multiple_of(targets) {
        return Err(Error::Argument("the joint model's alphabet is not one of pairs".into()));
    }
    let (width, steps) = (targets as usize, (BUFFER / size).min(pairs.len()).max(1));
    let mut joint_rows = try_filled(0.0, steps * size)?;
    let mut alone_rows = try_filled(0.0, steps * width)?;
    let (mut terms, mut total) = (terms.iter_mut(), 0.0);
    for pairs in pairs.chunks(steps) {
        poll()?;
        let ys: Vec<u32> = pairs.iter().map(|pair| pair % targets).collect();
        joint.trace_with(Symbols::Wide(pairs), &mut joint_rows, poll)?;
        alone.trace_with(Symbols::Wide(&ys), &mut alone_rows, poll)?;
        let predictions = joint_rows.chunks_exact(size).zip(alone_rows.chunks_exact(width));
        let bits = predictions.zip(pairs.iter().zip(&ys)).map(|((joint, alone), (pair, &y))| {
            let bits = formula.term(joint, alone, (pair / targets) as usize, y as usize);
            if let Some(term) = terms.next() {
                *term = bits;
            }
            bits
        });
        total += bits.sum::<f64>();
    }
    Ok(total)
}
