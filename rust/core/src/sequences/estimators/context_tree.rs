//! CTW, CTS and order-k KT: one context tree that predicts whole symbols, under three rules.
//!
//! The prediction is Pw(x) at the root, worked out from the leaf of the present context upwards:
//!
//! ```text
//! Pe(x) = (n[x] + α) / (Σn + α · alphabet)
//! CTW:     Pw(x) = (β · Pe(x) + child Pw(x)) / (β + 1),  then β ← β · Pe(x) / child Pw(x)
//! CTS:     Pw(x) = w · Pe(x) + (1 − w) · child Pw(x)
//! Markov:  Pw(x) = Pe(x) of the full context
//! ```
//!
//! Willems, Shtarkov and Tjalkens, "The context-tree weighting method: basic properties", 1995.
//! Veness, Ng, Hutter and Bowling, "Context tree switching", 2012.

use std::ops::Range;

use super::sequence_tree::{SequenceRule, SequenceTree, delegate_to_sequence_tree};
use crate::sequences::channel::{Channel, bisect};
use crate::sequences::estimator::{Estimator, trace_by_steps, transmit_by_steps};
use crate::sequences::symbols::Symbols;
use crate::support::saving::StateReader;
use crate::support::undo::Undo;
use crate::tree::{
    ContextBits, ContextSource, Counts, Dirichlet, LatestSymbols, LeafIndex, NodeEstimator,
    Observation, Prediction, Rule, Tree, TreePath,
};
use crate::{Poll, Result};

/// Without mixing no node is shared between contexts, so their nearest bits pick a root at once.
const MARKOV_ROOT_BITS: u32 = 12;
/// The fewest symbols whose paths are worth finding side by side.
const FEWEST_AHEAD: usize = 8;
/// How many leaves are looked up in the index at once.
const LEAVES_AHEAD: usize = 32;

/// A context tree that predicts whole symbols.
#[derive(Debug)]
pub struct ContextTreeEstimator<T: Counts, R: Rule, E: NodeEstimator = Dirichlet, S = LatestSymbols>
{
    inner: SequenceTree<T, R, E, S>,
    leaf_index: LeafIndex,
}

impl<T: Counts, R: Rule, E: NodeEstimator, S: ContextSource> ContextTreeEstimator<T, R, E, S> {
    pub fn new(tree: Tree<T, R, E>, source: S) -> Self {
        let alphabet = tree.settings().alphabet;
        Self::over(SequenceTree::new(tree, source, alphabet))
    }

    fn over(inner: SequenceTree<T, R, E, S>) -> Self {
        Self { inner, leaf_index: LeafIndex::default() }
    }

    /// The tree. Under a rule that mixes, its one root is 0.
    pub fn tree(&self) -> &Tree<T, R, E> {
        &self.inner.tree
    }

    /// Whether the tree's contexts may hold start marks.
    pub fn has_marks(&self) -> bool {
        self.inner.at.has_marks
    }

    fn root_count(len: u32) -> usize {
        if R::MIXES { 1 } else { 1 << len.min(MARKOV_ROOT_BITS) }
    }

    #[inline(always)]
    fn root(context: ContextBits<'_>) -> usize {
        context.nearest() as usize & (Self::root_count(context.len()) - 1)
    }

    /// A Markov model neither predicts nor learns until it has a whole context.
    #[inline(always)]
    fn lacks_context(&self) -> bool {
        !R::MIXES && !self.inner.at.source.is_complete()
    }

    fn alphabet(&self) -> u32 {
        self.tree().settings().alphabet
    }

    /// Finds the path of the present context, and adds any nodes that it lacks.
    #[inline(never)]
    fn descend(&mut self) -> Result<()> {
        let context = self.inner.context();
        let root = Self::root(context);
        let SequenceTree { tree, path, .. } = &mut self.inner;
        if context.len() > 64 {
            tree.reserve_symbol()?;
        }
        tree.locate(path, root, context);
        tree.complete(path, root, context)?;
        self.leaf_index.record(tree, path, 1);
        Ok(())
    }

    /// Learns a symbol by descending, and returns the prediction before it.
    #[inline(always)]
    fn step(&mut self, symbol: u32) -> Result<Prediction<T>> {
        if self.lacks_context() {
            let observed = 1.0 / f64::from(self.alphabet());
            return self
                .inner
                .enter(symbol)
                .map(|()| Prediction { all: T::filled(observed), observed });
        }
        self.inner.tree.rule.set_time(self.inner.at.learned);
        self.descend()?;
        let prediction = self.inner.tree.learn_along(&mut self.inner.path, symbol);
        self.inner.advance(symbol).map(|()| prediction)
    }

    /// Learns `symbols`, and passes each one's position and prediction to `record`.
    #[inline(always)]
    fn run(&mut self, symbols: &[u32], mut record: impl FnMut(usize, Prediction<T>)) -> Result<()> {
        if R::MIXES && !self.leaf_index.is_built() && symbols.len() >= FEWEST_AHEAD {
            return self.run_ahead(symbols, record);
        }
        let (mut done, mut leaves) = (0, [0; LEAVES_AHEAD]);
        while let rest @ [symbol, ..] = &symbols[done..] {
            let SequenceTree { tree, at, .. } = &mut self.inner;
            let found = self.leaf_index.find_leaves(tree, at.source.clone(), rest, &mut leaves);
            if found == 0 || !(T::DENSE && R::MIXES) {
                record(done, self.step(*symbol)?);
                done += 1;
                continue;
            }
            let (leaves, known) = (&leaves[..found], &rest[..found]);
            tree.learn_from(&self.leaf_index, leaves, known, at.learned, |at, prediction| {
                record(done + at, prediction)
            })?;
            self.inner.advance_all(known).map(drop)?;
            done += found;
        }
        Ok(())
    }

    /// Does [`run`](Self::run) in a tree without an index.
    #[inline(never)]
    fn run_ahead(
        &mut self,
        symbols: &[u32],
        mut record: impl FnMut(usize, Prediction<T>),
    ) -> Result<()> {
        let (first, contexts) = (self.inner.at.learned, self.inner.advance_all(symbols)?);
        let observations = (first..).zip(contexts).zip(symbols);
        let observations = observations.map(|((time, context), &symbol)| Observation {
            root: 0,
            context,
            symbol,
            time,
        });
        let SequenceTree { tree, path, .. } = &mut self.inner;
        tree.learn_each(path, observations, |observation, prediction| {
            record((observation.time - first) as usize, prediction)
        })?;
        self.leaf_index.record(tree, path, symbols.len());
        Ok(())
    }
}

impl<T: Counts, R: SequenceRule, E: NodeEstimator, S: ContextSource> Estimator
    for ContextTreeEstimator<T, R, E, S>
{
    delegate_to_sequence_tree!();

    fn prob(&mut self, symbol: u32) -> f64 {
        let context = self.inner.context();
        let root = Self::root(context);
        let SequenceTree { tree, path, .. } = &mut self.inner;
        T::pick(&tree.predict(path, root, context, symbol), symbol)
    }

    fn predict(&mut self, out: &mut [f64]) {
        let context = self.inner.context();
        let root = Self::root(context);
        self.inner.tree.distribution(&mut self.inner.path, root, context, out);
    }

    fn learn(&mut self, symbol: u32) -> Result<f64> {
        let mut observed = 0.0;
        self.run(&[symbol], |_, prediction| observed = prediction.observed).map(|()| observed)
    }

    fn restart(&mut self) -> Result<()> {
        if !self.has_marks() {
            self.leaf_index = LeafIndex::default();
        }
        self.inner.restart(Self::root)
    }

    fn score(&self, symbols: &[u32], span: Range<usize>, out: &mut [f64]) {
        let (first, mut path) = (span.start, TreePath::default());
        self.inner.visit_contexts(symbols, span, |at, context, known| {
            let (root, symbol) = (Self::root(context), symbols[at]);
            let pw = self.tree().predict_from_nearest(&mut path, root, context, known, symbol);
            out[at - first] = T::pick(&pw, symbol);
        });
    }

    fn learns_atomically(&self) -> bool {
        true
    }

    fn learn_each(&mut self, symbols: &[u32], probabilities: &mut [f64]) -> Result<()> {
        self.run(symbols, |at, prediction| probabilities[at] = prediction.observed)
    }

    fn trace(&mut self, symbols: &[u32], rows: &mut [f64]) -> Result<()> {
        if !T::DENSE {
            return trace_by_steps(self, symbols, rows);
        }
        let alphabet = T::PerSymbol::default().as_ref().len();
        self.run(symbols, |at, prediction| {
            rows[at * alphabet..][..alphabet].copy_from_slice(prediction.all.as_ref());
        })
    }

    fn learn_by_counting(&mut self, symbols: Symbols<'_>, poll: Poll<'_>) -> Result<Option<f64>> {
        if !self.inner.follows_counts() || !self.inner.counting_pays(symbols.len()) {
            return Ok(None);
        }
        let mut opening = 0;
        let mut bits = self.inner.reweigh(poll)?;
        while self.lacks_context() {
            bits -= libm::log2(self.learn(symbols.get(opening))?);
            opening += 1;
        }
        self.inner.count(
            symbols.skip(opening),
            self.alphabet(),
            poll,
            |inner, context, symbol, count| {
                inner.tree.add(&mut inner.path, Self::root(context), context, symbol, count)
            },
        )?;
        self.leaf_index.check(&self.inner.tree);
        Ok(Some(bits - self.inner.reweigh(poll)?))
    }

    fn transmit(&mut self, channel: &mut dyn Channel, scratch: &mut [f64]) -> Result<u32> {
        if !T::DENSE || self.lacks_context() {
            return transmit_by_steps(self, channel, scratch);
        }
        self.inner.tree.rule.set_time(self.inner.at.learned);
        let pw = if let Some(leaf) = self.leaf_index.leaf(self.inner.context()) {
            self.inner.tree.predict_from(&self.leaf_index, leaf, &mut self.inner.path)?
        } else {
            self.descend()?;
            self.inner.tree.predict_path(&mut self.inner.path, 0)
        };
        let symbol = bisect(channel, pw.as_ref());
        self.inner.tree.update_path(&self.inner.path, symbol);
        self.inner.advance(symbol).map(|()| symbol)
    }

    fn try_clone(&self) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Self::over(self.inner.try_clone()?)))
    }

    fn load(&mut self, input: &mut StateReader<'_>, poll: Poll<'_>) -> Result<()> {
        self.leaf_index = LeafIndex::default();
        self.inner.load(input, Self::root_count, poll)
    }
}

impl<T: Counts, R: Rule, E: NodeEstimator, S: ContextSource> Undo
    for ContextTreeEstimator<T, R, E, S>
{
    fn begin(&mut self) {
        self.inner.begin();
    }

    fn commit(&mut self) {
        self.inner.commit();
    }

    fn undo(&mut self) {
        let had_marks = self.has_marks();
        self.inner.undo();
        if had_marks != self.has_marks() {
            self.leaf_index = LeafIndex::default();
        }
        self.leaf_index.check(&self.inner.tree);
    }
}
