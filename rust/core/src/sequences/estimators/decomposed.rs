//! CTW for large alphabets: a symbol is a path of binary decisions, each with its own tree.
//!
//! ```text
//! P(x) = Πᵢ Pw(bit i of x)      in the tree for the bits of x above i
//! ```
//!
//! Each tree is a binary CTW whose contexts are the previous whole symbols.
//!
//! Tjalkens, Volf and Willems, "A context-tree weighting method for text generating sources", 1997.

use std::convert::Infallible;
use std::ops::Range;

use super::sequence_tree::{SequenceTree, delegate_to_sequence_tree};
use crate::sequences::channel::{Channel, Transcript};
use crate::sequences::estimator::{Estimator, Event};
use crate::sequences::symbols::Symbols;
use crate::support::memory::append;
use crate::support::saving::StateReader;
use crate::support::undo::Undo;
use crate::tree::{
    Binary, LatestSymbols, Observation, Prediction, Tally, Tree, TreePath, Weighting,
};
use crate::{Poll, Result};

/// Tjalkens's decomposition by the bits of a symbol, the highest first.
#[derive(Debug)]
pub struct DecomposedCtw {
    inner: SequenceTree<Binary, Weighting>,
    decomposition: Decomposition,
}

/// The binary decisions that tell the symbols of an alphabet apart.
#[derive(Debug, Clone, Copy)]
struct Decomposition {
    alphabet: u32,
    width: u32,
}

impl Decomposition {
    /// Finds a symbol by its decisions. `decide` gets each decision's root, and the least symbol
    /// that answers one. A bit that only a code outside the alphabet could set is no decision.
    #[inline(always)]
    fn decide_each<E>(
        self,
        mut decide: impl FnMut(usize, u32) -> std::result::Result<bool, E>,
    ) -> std::result::Result<u32, E> {
        let mut symbol = 0;
        for place in (0..self.width).rev() {
            let threshold = symbol | 1 << place;
            // Each symbol but zero is the threshold of exactly one decision.
            if threshold < self.alphabet && decide(threshold as usize - 1, threshold)? {
                symbol = threshold;
            }
        }
        Ok(symbol)
    }
}

impl DecomposedCtw {
    pub fn new(tree: Tree<Binary, Weighting>, depth: u32, alphabet: u32) -> Self {
        let decomposition = Decomposition { alphabet, width: tree.settings().width };
        Self {
            inner: SequenceTree::new(
                tree,
                LatestSymbols::new(depth, decomposition.width),
                alphabet,
            ),
            decomposition,
        }
    }

    fn decision(&mut self, root: usize) -> [f64; 2] {
        let context = self.inner.context();
        self.inner.tree.predict(&mut self.inner.path, root, context, 0)
    }

    /// Learns symbols, and passes each decision to `record`, with its position and threshold.
    #[inline(always)]
    fn run(
        &mut self,
        symbols: &[u32],
        mut record: impl FnMut(usize, u32, Prediction<Binary>),
    ) -> Result<()> {
        let (first, contexts) = (self.inner.at.learned, self.inner.advance_all(symbols)?);
        let mut observations =
            Vec::with_capacity(symbols.len() * self.decomposition.width as usize);
        for ((time, context), &symbol) in (first..).zip(contexts).zip(symbols) {
            self.decomposition.decide_each(|root, threshold| -> Result<bool> {
                observations.push(Observation {
                    root,
                    context,
                    symbol: (symbol >= threshold).into(),
                    time,
                });
                Ok(symbol >= threshold)
            })?;
        }
        let SequenceTree { tree, path, .. } = &mut self.inner;
        tree.learn_each(path, observations.into_iter(), |observation, prediction| {
            record((observation.time - first) as usize, observation.root as u32 + 1, prediction);
        })
    }

    /// Learns the symbol that `answer` picks, given each threshold and the decision's prediction.
    #[inline(always)]
    fn step(&mut self, mut answer: impl FnMut(u32, [f64; 2]) -> bool) -> Result<u32> {
        let context = self.inner.context();
        let SequenceTree { tree, path, .. } = &mut self.inner;
        let symbol = self.decomposition.decide_each(|root, threshold| -> Result<bool> {
            tree.locate(path, root, context);
            tree.complete(path, root, context)?;
            let bit = answer(threshold, tree.predict_path(path, 0));
            tree.update_path(path, bit.into());
            Ok(bit)
        })?;
        self.inner.advance(symbol).map(|()| symbol)
    }
}

impl Estimator for DecomposedCtw {
    delegate_to_sequence_tree!();

    fn prob(&mut self, symbol: u32) -> f64 {
        let mut probability = 1.0;
        let Ok(_) = self.decomposition.decide_each::<Infallible>(|root, threshold| {
            probability *= self.decision(root)[usize::from(symbol >= threshold)];
            Ok(symbol >= threshold)
        });
        probability
    }

    fn predict(&mut self, out: &mut [f64]) {
        // The least symbol of each range holds the range's probability until the range is halved.
        out[0] = 1.0;
        for half in (0..self.decomposition.width).rev().map(|place| 1 << place) {
            for threshold in (half..out.len()).step_by(2 * half) {
                let [zero, one] = self.decision(threshold - 1);
                out[threshold] = out[threshold - half] * one;
                out[threshold - half] *= zero;
            }
        }
    }

    fn learn(&mut self, symbol: u32) -> Result<f64> {
        let mut probability = 1.0;
        self.step(|threshold, pw| {
            probability *= pw[usize::from(symbol >= threshold)];
            symbol >= threshold
        })?;
        Ok(probability)
    }

    fn restart(&mut self) -> Result<()> {
        self.inner.restart(|_| 0)
    }

    fn score(&self, symbols: &[u32], span: Range<usize>, out: &mut [f64]) {
        let (first, tree, mut path) = (span.start, &self.inner.tree, TreePath::default());
        out.fill(1.0);
        self.inner.visit_contexts(symbols, span, |at, context, known| {
            let Ok(_) = self.decomposition.decide_each::<Infallible>(|root, threshold| {
                let bit = symbols[at] >= threshold;
                let pw = tree.predict_from_nearest(&mut path, root, context, known, 0);
                out[at - first] *= pw[usize::from(bit)];
                Ok(bit)
            });
        });
    }

    fn learn_each(&mut self, symbols: &[u32], probabilities: &mut [f64]) -> Result<()> {
        probabilities.fill(1.0);
        self.run(symbols, |at, _, prediction| probabilities[at] *= prediction.observed)
    }

    fn transcribe(
        &mut self,
        symbols: &[u32],
        _: &mut [f64],
        transcript: &mut Transcript,
    ) -> Result<()> {
        self.run(symbols, |at, threshold, prediction| {
            transcript.about(at, symbols[at]).at_least(threshold, prediction.all[1]);
        })
    }

    fn replay(&mut self, events: &[Event], poll: Poll<'_>) -> Result<()> {
        self.inner.replay(events, poll, |symbol, teach| {
            let decide = |root, threshold| {
                teach(root, (symbol >= threshold).into()).map(|()| symbol >= threshold)
            };
            self.decomposition.decide_each(decide).map(drop)
        })
    }

    fn learn_by_counting(&mut self, symbols: Symbols<'_>, poll: Poll<'_>) -> Result<Option<f64>> {
        if !self.inner.follows_counts()
            || !self.inner.counting_pays(symbols.len(), self.decomposition.width)
        {
            return Ok(None);
        }
        let (before, len) = (self.inner.reweigh(poll)?, self.inner.context().len());
        let (Decomposition { alphabet, width }, mut all) =
            (self.decomposition, Vec::<Tally>::new());
        self.inner.count(symbols, alphabet, poll, |inner, tallies, pacer| {
            all.clear();
            for tally in tallies {
                append(&mut all, &[tally])?;
            }
            // One tree after the other, each with its contexts in order, stays in the cache.
            for place in (0..width).rev() {
                let threshold = |tally: &Tally| (tally.symbol >> place | 1) << place;
                all.sort_by_key(threshold);
                for same in all.chunk_by(|a, b| threshold(a) == threshold(b)) {
                    let bits =
                        same.iter().map(|&it| Tally { symbol: it.symbol >> place & 1, ..it });
                    if threshold(&same[0]) < alphabet {
                        let root = threshold(&same[0]) as usize - 1;
                        inner.tree.add_all(&mut inner.path, (root, len), bits, pacer)?;
                    }
                }
            }
            Ok(())
        })?;
        Ok(Some(before - self.inner.reweigh(poll)?))
    }

    fn transmit(&mut self, channel: &mut dyn Channel, _: &mut [f64]) -> Result<u32> {
        self.step(|threshold, [_, one]| channel.at_least(threshold, one))
    }

    fn try_clone(&self) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Self { inner: self.inner.try_clone()?, decomposition: self.decomposition }))
    }

    fn load(&mut self, input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<()> {
        self.inner.load(input, |_| self.decomposition.alphabet as usize - 1, poll)
    }
}

impl Undo for DecomposedCtw {
    fn begin(&mut self) {
        self.inner.begin();
    }

    fn commit(&mut self) {
        self.inner.commit();
    }

    fn undo(&mut self) {
        self.inner.undo();
    }
}
