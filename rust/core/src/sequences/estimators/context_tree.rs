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

use super::guessing::Guesses;
use super::sequence_tree::{SequenceRule, SequenceTree, delegate_to_sequence_tree};
use crate::sequences::channel::{Channel, Transcript, bisect};
use crate::sequences::estimator::{
    Estimator, Event, trace_by_steps, transcribe_by_steps, transmit_by_steps,
};
use crate::sequences::symbols::Symbols;
use crate::support::polling::{Pacer, no_poll};
use crate::support::saving::StateReader;
use crate::support::undo::Undo;
use crate::tree::{
    ContextBits, ContextSource, Counts, Dirichlet, Fading, GuessedPaths, LatestSymbols, LeafIndex,
    MAX_INDEXED_BITS, NodeEstimator, Observation, Prediction, Rule, Tally, Tree, TreePath,
};
use crate::{Poll, Result};

/// Without mixing no node is shared between contexts, so their nearest bits pick a root at once.
const MARKOV_ROOT_BITS: u32 = 12;
/// The fewest symbols whose paths are worth finding side by side.
const FEWEST_AHEAD: usize = 8;
/// How many leaves are looked up in the index at once.
const LEAVES_AHEAD: usize = 32;
/// Guessing a decoder's next contexts can pay from so many symbols, in a tree of so many nodes.
const FEWEST_GUESSED: usize = 256;
const UNCACHED_NODES: usize = 1 << 15;

/// A context tree that predicts whole symbols.
#[derive(Debug)]
pub struct ContextTreeEstimator<T: Counts, R: Rule, E: NodeEstimator = Dirichlet, S = LatestSymbols>
{
    inner: SequenceTree<T, R, E, S>,
    leaf_index: LeafIndex,
    fading: Fading,
    guesses: Option<Guesses>,
}

impl<T: Counts, R: Rule, E: NodeEstimator, S: ContextSource> ContextTreeEstimator<T, R, E, S> {
    pub fn new(tree: Tree<T, R, E>, source: S) -> Self {
        let alphabet = tree.settings().alphabet;
        Self::over(SequenceTree::new(tree, source, alphabet))
    }

    fn over(inner: SequenceTree<T, R, E, S>) -> Self {
        Self { inner, leaf_index: LeafIndex::default(), fading: Fading::default(), guesses: None }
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

    /// Drops the index of leaves if the tree has changed behind its back.
    fn check_index(&mut self, had_marks: bool) {
        if had_marks != self.has_marks() {
            self.leaf_index = LeafIndex::default();
        }
        self.leaf_index.check(&self.inner.tree);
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
        if !(T::DENSE && R::MIXES) {
            let mut steps = symbols.iter().enumerate();
            return steps.try_for_each(|(at, &symbol)| self.step(symbol).map(|it| record(at, it)));
        }
        let (mut done, mut leaves) = (0, [0; LEAVES_AHEAD]);
        while let rest @ [symbol, ..] = &symbols[done..] {
            let SequenceTree { tree, at, .. } = &mut self.inner;
            let found = self.leaf_index.find_leaves(tree, at.source.clone(), rest, &mut leaves);
            if found == 0 {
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

    /// Learns a symbol in a tree with sparse counts, and puts their discounts off.
    fn step_fading(&mut self, symbol: u32) -> Result<f64> {
        if self.fading.is_due() {
            self.inner.tree.catch_up(&mut self.fading, &mut Pacer::new(&mut no_poll))?;
        }
        let before = self.tree().nodes().len();
        self.inner.tree.rule.set_time(self.inner.at.learned);
        self.descend()?;
        let SequenceTree { tree, path, .. } = &mut self.inner;
        tree.note_copies(before, &mut self.fading)?;
        let observed = tree.learn_fading(path, symbol, &mut self.fading)?;
        self.inner.advance(symbol).map(|()| observed)
    }

    /// Finds the symbol after a complete path through `channel`, and learns it.
    #[inline(always)]
    fn transmit_along(&mut self, pw: T::PerSymbol, channel: &mut dyn Channel) -> Result<u32> {
        let symbol = bisect(channel, pw.as_ref());
        self.inner.tree.rule.set_time(self.inner.at.learned);
        self.inner.tree.update_path(&self.inner.path, symbol);
        self.inner.advance(symbol).map(|()| symbol)
    }

    /// Does `receive` in a large tree with dense counts, by finding the likely paths side by side.
    #[inline(never)]
    fn receive_guessing(
        &mut self,
        guesses: &mut Guesses,
        channel: &mut dyn Channel,
        symbols: &mut [u32],
    ) -> Result<()> {
        let mut paths = GuessedPaths::default();
        for place in symbols {
            let (context, SequenceTree { tree, path, at, .. }) =
                (self.inner.context(), &mut self.inner);
            if !paths.expects(context) {
                paths.clear();
                if let Some(guessed) = guesses.next(paths.taken()) {
                    let mut source = at.source.clone();
                    let later = guessed.map(|symbol| {
                        source.push(symbol);
                        source.context()
                    });
                    tree.find_guessed(&mut paths, [context].into_iter().chain(later));
                }
            }
            if paths.expects(context) {
                tree.locate_guessed(path, &mut paths);
            } else {
                tree.locate(path, 0, context);
            }
            tree.complete(path, 0, context)?;
            let pw = tree.predict_path(path, 0);
            *place = self.transmit_along(pw, channel)?;
            guesses.learn(*place);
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
        if !T::DENSE && self.tree().settings().discount > 0.0 {
            let mut steps = symbols.iter().zip(probabilities);
            return steps
                .try_for_each(|(&symbol, out)| self.step_fading(symbol).map(|it| *out = it));
        }
        self.run(symbols, |at, prediction| probabilities[at] = prediction.observed)
    }

    fn settle(&mut self, poll: Poll<'_>) -> Result<()> {
        if T::DENSE {
            return Ok(());
        }
        self.inner.tree.catch_up(&mut std::mem::take(&mut self.fading), &mut Pacer::new(poll))
    }

    fn transcribe(
        &mut self,
        symbols: &[u32],
        scratch: &mut [f64],
        transcript: &mut Transcript,
    ) -> Result<()> {
        if !(T::DENSE && R::MIXES) {
            return transcribe_by_steps(self, symbols, scratch, transcript);
        }
        let mut rows = vec![0.0; symbols.len() * scratch.len()];
        self.trace(symbols, &mut rows)?;
        let rows = rows.chunks_exact(T::PerSymbol::default().as_ref().len());
        for (at, (&symbol, row)) in symbols.iter().zip(rows).enumerate() {
            bisect(transcript.about(at, symbol), row);
        }
        Ok(())
    }

    fn replay(&mut self, events: &[Event], poll: Poll<'_>) -> Result<()> {
        let had_marks = self.has_marks();
        self.inner.replay(events, poll, |symbol, teach| teach(0, symbol))?;
        self.check_index(had_marks);
        Ok(())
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
        if !self.inner.follows_counts() || !self.inner.counting_pays(symbols.len(), 1) {
            return Ok(None);
        }
        let (mut opening, len) = (0, self.inner.context().len());
        let mut bits = self.inner.reweigh(poll)?;
        while self.lacks_context() {
            bits -= libm::log2(self.learn(symbols.get(opening))?);
            opening += 1;
        }
        self.inner.count(
            symbols.skip(opening),
            self.alphabet(),
            poll,
            |SequenceTree { tree, path, .. }, tallies, pacer| {
                if R::MIXES {
                    return tree.add_all(path, (0, len), tallies, pacer);
                }
                for Tally { context, symbol, count } in tallies {
                    let context = ContextBits::short(context, len);
                    pacer.step()?;
                    tree.add(path, Self::root(context), context, symbol, count)?;
                }
                Ok(())
            },
        )?;
        self.leaf_index.check(&self.inner.tree);
        Ok(Some(bits - self.inner.reweigh(poll)?))
    }

    #[inline(always)]
    fn transmit(&mut self, channel: &mut dyn Channel, scratch: &mut [f64]) -> Result<u32> {
        if !T::DENSE || self.lacks_context() {
            return transmit_by_steps(self, channel, scratch);
        }
        let pw = if let Some(leaf) = self.leaf_index.leaf(self.inner.context()) {
            self.inner.tree.predict_from(&self.leaf_index, leaf, &mut self.inner.path)?
        } else {
            self.descend()?;
            self.inner.tree.predict_path(&mut self.inner.path, 0)
        };
        self.transmit_along(pw, channel)
    }

    fn receive(
        &mut self,
        channel: &mut dyn Channel,
        scratch: &mut [f64],
        symbols: &mut [u32],
    ) -> Result<()> {
        let is_deep = (MAX_INDEXED_BITS + 1..=64).contains(&self.inner.context().len());
        let is_large =
            symbols.len() >= FEWEST_GUESSED && self.tree().nodes().len() >= UNCACHED_NODES;
        if T::DENSE && R::MIXES && is_deep && is_large {
            let mut guesses = match self.guesses.take() {
                Some(guesses) => guesses,
                None => Guesses::new(self.alphabet().ilog2())?,
            };
            self.receive_guessing(&mut guesses, channel, symbols)?;
            self.guesses = Some(guesses);
            return Ok(());
        }
        symbols
            .iter_mut()
            .try_for_each(|place| self.transmit(channel, scratch).map(|it| *place = it))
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
        self.fading = Fading::default();
        self.check_index(had_marks);
    }
}
