//! CTW, CTS and order-k KT: one tree over the latest symbols, under three rules.

use super::history::{History, SequenceRule, leave_to_history};
use crate::sequences::channel::{Channel, bisect};
use crate::sequences::estimator::{Estimator, trace_by_steps, transmit_by_steps};
use crate::sequences::symbols::Symbols;
use crate::support::saving::{Reader, Writer};
use crate::support::undo::Undo;
use crate::tree::{Context, Lesson, Prediction, Rule, Shortcuts, Tally, Tree};
use crate::{Poll, Result};

/// Without mixing no node is shared between contexts, so their nearest bits pick a root at once.
const MARKOV_ROOT_BITS: u32 = 12;
/// The fewest symbols whose paths are worth finding side by side.
const FEWEST_AHEAD: usize = 8;
/// How many leaves are looked up in the index at once.
const LEAVES_AHEAD: usize = 32;

/// A context tree that predicts whole symbols.
#[derive(Debug)]
pub struct TreeModel<T: Tally, R: Rule> {
    history: History<T, R>,
    shortcuts: Shortcuts,
}

impl<T: Tally, R: Rule> TreeModel<T, R> {
    pub fn new(tree: Tree<T, R>, depth: u32) -> Self {
        Self::over(History::new(tree, depth))
    }

    fn over(history: History<T, R>) -> Self {
        Self { history, shortcuts: Shortcuts::default() }
    }

    /// The tree. Under a rule that mixes, its one root is 0.
    pub fn tree(&self) -> &Tree<T, R> {
        &self.history.tree
    }

    fn root_count(len: u32) -> usize {
        if R::MIXES { 1 } else { 1 << len.min(MARKOV_ROOT_BITS) }
    }

    #[inline(always)]
    fn root(&self) -> usize {
        self.history.at.near as usize & (Self::root_count(self.history.len) - 1)
    }

    /// A Markov model neither predicts nor learns until it has a whole context.
    #[inline(always)]
    fn lacks_context(&self) -> bool {
        !R::MIXES && self.history.at.end < self.history.len.into()
    }

    fn alphabet(&self) -> u32 {
        self.tree().settings().alphabet
    }

    /// Leaves the path of the present context in the trail, with any nodes that it lacked.
    #[inline(never)]
    fn descend(&mut self) -> Result<()> {
        let (root, context) = (self.root(), self.history.context());
        let History { tree, trail, len, .. } = &mut self.history;
        if *len > 64 {
            tree.reserve_history()?;
        }
        tree.locate(trail, root, context);
        tree.complete(trail, root, context)?;
        self.shortcuts.record(tree, trail, 1);
        Ok(())
    }

    /// Learns a symbol by descending, and returns the prediction before it.
    #[inline(always)]
    fn step(&mut self, symbol: u32) -> Result<Prediction<T>> {
        if self.lacks_context() {
            let (mut lanes, came) = (T::Lanes::default(), 1.0 / f64::from(self.alphabet()));
            lanes.as_mut().fill(came);
            return self.history.enter(symbol).map(|()| Prediction { lanes, came });
        }
        self.history.tree.rule.set_time(self.history.at.learned);
        self.descend()?;
        let prediction = self.history.tree.learn_along(&self.history.trail, symbol);
        self.history.advance(symbol).map(|()| prediction)
    }

    /// Learns `symbols`, and passes each one's position and prediction to `record`.
    #[inline(always)]
    fn run(&mut self, symbols: &[u32], mut record: impl FnMut(usize, Prediction<T>)) -> Result<()> {
        if R::MIXES && !self.shortcuts.is_built() && symbols.len() >= FEWEST_AHEAD {
            return self.run_ahead(symbols, record);
        }
        let (mut done, mut leaves) = (0, [0; LEAVES_AHEAD]);
        while let rest @ [symbol, ..] = &symbols[done..] {
            let (context, History { tree, at, .. }) = (self.history.context(), &mut self.history);
            let found = self.shortcuts.find_leaves(tree, context, rest, &mut leaves);
            if found == 0 || !(T::DENSE && R::MIXES) {
                record(done, self.step(*symbol)?);
                done += 1;
                continue;
            }
            let (leaves, known) = (&leaves[..found], &rest[..found]);
            tree.learn_from(&self.shortcuts, leaves, known, at.learned, |at, prediction| {
                record(done + at, prediction)
            })?;
            self.history.advance_all(known).map(drop)?;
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
        let (first, contexts) = (self.history.at.learned, self.history.advance_all(symbols)?);
        let lessons = (first..).zip(contexts).zip(symbols);
        let lessons =
            lessons.map(|((time, context), &symbol)| Lesson { root: 0, context, symbol, time });
        let History { tree, trail, .. } = &mut self.history;
        tree.learn_each(trail, lessons, |lesson, prediction| {
            record((lesson.time - first) as usize, prediction)
        })?;
        self.shortcuts.record(tree, trail, symbols.len());
        Ok(())
    }
}

impl<T: Tally, R: SequenceRule> Estimator for TreeModel<T, R> {
    leave_to_history!();

    fn prob(&mut self, symbol: u32) -> f64 {
        let (root, context) = (self.root(), self.history.context());
        let History { tree, trail, .. } = &mut self.history;
        T::lane(&tree.predict(trail, root, context, symbol), symbol)
    }

    fn predict(&mut self, out: &mut [f64]) {
        let (root, context) = (self.root(), self.history.context());
        self.history.tree.distribution(&mut self.history.trail, root, context, out);
    }

    fn learn(&mut self, symbol: u32) -> Result<f64> {
        let mut came = 0.0;
        self.run(&[symbol], |_, prediction| came = prediction.came).map(|()| came)
    }

    fn learns_atomically(&self) -> bool {
        true
    }

    fn learn_each(&mut self, symbols: &[u32], probabilities: &mut [f64]) -> Result<()> {
        self.run(symbols, |at, prediction| probabilities[at] = prediction.came)
    }

    fn trace(&mut self, symbols: &[u32], rows: &mut [f64]) -> Result<()> {
        if !T::DENSE {
            return trace_by_steps(self, symbols, rows);
        }
        let alphabet = T::Lanes::default().as_ref().len();
        self.run(symbols, |at, prediction| {
            rows[at * alphabet..][..alphabet].copy_from_slice(prediction.lanes.as_ref());
        })
    }

    fn learn_by_counting(&mut self, symbols: Symbols<'_>, poll: Poll<'_>) -> Result<Option<f64>> {
        if !self.history.follows_counts() || !self.history.counting_pays(symbols.len()) {
            return Ok(None);
        }
        let mut opening = 0;
        let mut bits = self.history.reweigh(poll)?;
        while self.lacks_context() {
            bits -= libm::log2(self.learn(symbols.get(opening))?);
            opening += 1;
        }
        self.history.count(
            symbols.skip(opening),
            self.alphabet(),
            poll,
            |history, near, symbol, count| {
                let root = near as usize & (Self::root_count(history.len) - 1);
                let context = Context::short(near, history.len);
                history.tree.add(&mut history.trail, root, context, symbol, count)
            },
        )?;
        self.shortcuts.check(&self.history.tree);
        Ok(Some(bits - self.history.reweigh(poll)?))
    }

    fn transmit(&mut self, channel: &mut dyn Channel, scratch: &mut [f64]) -> Result<u32> {
        if !T::DENSE || self.lacks_context() {
            return transmit_by_steps(self, channel, scratch);
        }
        self.history.tree.rule.set_time(self.history.at.learned);
        let lanes = if let Some(leaf) = self.shortcuts.leaf(self.history.context()) {
            self.history.tree.forecast_from(&self.shortcuts, leaf, &mut self.history.trail)?
        } else {
            self.descend()?;
            self.history.tree.forecast(&mut self.history.trail, 0)
        };
        let symbol = bisect(channel, lanes.as_ref());
        self.history.tree.absorb(&self.history.trail, symbol);
        self.history.advance(symbol).map(|()| symbol)
    }

    fn try_clone(&self) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Self::over(self.history.try_clone()?)))
    }

    fn load(&mut self, input: &mut Reader<'_>, poll: Poll<'_>) -> Result<()> {
        self.shortcuts = Shortcuts::default();
        self.history.load(input, Self::root_count(self.history.len), poll)
    }
}

impl<T: Tally, R: Rule> Undo for TreeModel<T, R> {
    fn begin(&mut self) {
        self.history.begin();
    }

    fn commit(&mut self) {
        self.history.commit();
    }

    fn undo(&mut self) {
        self.history.undo();
        self.shortcuts.check(&self.history.tree);
    }
}
