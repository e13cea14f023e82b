//! CTW, CTS and order-k KT: one tree over the latest symbols, under three rules.

use super::arena::Undo;
use super::channel::{Channel, bisect};
use super::estimator::{Estimator, trace_by_steps, transmit_by_steps};
use super::history::{History, SequenceRule, leave_to_history};
use super::symbols::Symbols;
use super::tree::{Context, GROUP, Lookahead, Rule, Shortcuts, Tally, Tree};
use super::wire::{Reader, Writer};
use crate::{Poll, Result};

/// Without mixing no node is shared between contexts, so their nearest bits pick a root at once.
const MARKOV_ROOT_BITS: u32 = 12;

/// A context tree that predicts whole symbols.
#[derive(Debug)]
pub struct TreeModel<T: Tally, R: Rule> {
    history: History<T, R>,
    ahead: Lookahead,
    shortcuts: Shortcuts,
}

impl<T: Tally, R: Rule> TreeModel<T, R> {
    pub(super) fn new(tree: Tree<T, R>, depth: u32) -> Self {
        Self::over(History::new(tree, depth))
    }

    fn over(history: History<T, R>) -> Self {
        Self { history, ahead: Lookahead::default(), shortcuts: Shortcuts::default() }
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

    /// The leaf of the present context, if the index has it. The rule is readied for a step.
    #[inline(always)]
    fn shortcut(&mut self) -> Option<u32> {
        self.history.tree.rule.set_time(self.history.at.learned);
        self.shortcuts.leaf(self.history.context()).filter(|_| T::DENSE && R::MIXES)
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

    /// Learns a symbol, and returns the prediction before it.
    #[inline(always)]
    fn step(&mut self, symbol: u32) -> Result<T::Lanes> {
        if self.lacks_context() {
            let mut uniform = T::Lanes::default();
            uniform.as_mut().fill(1.0 / f64::from(self.alphabet()));
            return self.history.enter(symbol).map(|()| uniform);
        }
        let lanes = if let Some(leaf) = self.shortcut() {
            self.history.tree.learn_from(&self.shortcuts, leaf, symbol)?
        } else {
            self.descend()?;
            self.history.tree.learn_along(&self.history.trail, symbol)
        };
        self.history.advance(symbol).map(|()| lanes)
    }

    /// Does [`step`](Self::step) for a group of symbols, whose paths are found together.
    #[inline(never)]
    fn step_group(&mut self, symbols: &[u32; GROUP]) -> Result<[T::Lanes; GROUP]> {
        let (time, mut contexts) = (self.history.at.learned, [self.history.context(); GROUP]);
        for (context, &symbol) in contexts.iter_mut().zip(symbols) {
            *context = self.history.context();
            self.history.advance(symbol)?;
        }
        let History { tree, trail, .. } = &mut self.history;
        tree.look_ahead(&mut self.ahead, &[0; GROUP], &contexts);
        let mut predictions = [T::Lanes::default(); GROUP];
        for lane in 0..GROUP {
            tree.rule.set_time(time + lane as u64);
            tree.locate_next(trail, &mut self.ahead, lane, 0, contexts[lane]);
            tree.complete(trail, 0, contexts[lane])?;
            predictions[lane] = tree.learn_along(trail, symbols[lane]);
        }
        self.shortcuts.record(tree, trail, GROUP);
        Ok(predictions)
    }

    /// Learns `symbols`, and passes each one's position and prediction to `record`.
    #[inline(always)]
    fn run(&mut self, symbols: &[u32], mut record: impl FnMut(usize, &T::Lanes)) -> Result<()> {
        let mut done = 0;
        while let Some(group) =
            symbols[done..].first_chunk().filter(|_| R::MIXES && !self.shortcuts.is_built())
        {
            (done..).zip(&self.step_group(group)?).for_each(|(at, lanes)| record(at, lanes));
            done += GROUP;
        }
        for (at, &symbol) in symbols.iter().enumerate().skip(done) {
            if at % GROUP == 0 {
                let coming = &symbols[at..symbols.len().min(at + GROUP)];
                self.shortcuts.fetch(&self.history.tree, self.history.context(), coming);
            }
            record(at, &self.step(symbol)?);
        }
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
        self.step(symbol).map(|lanes| T::lane(&lanes, symbol))
    }

    fn learns_atomically(&self) -> bool {
        true
    }

    fn learn_each(&mut self, symbols: &[u32], probabilities: &mut [f64]) -> Result<()> {
        self.run(symbols, |at, lanes| probabilities[at] = T::lane(lanes, symbols[at]))
    }

    fn trace(&mut self, symbols: &[u32], rows: &mut [f64]) -> Result<()> {
        if !T::DENSE {
            return trace_by_steps(self, symbols, rows);
        }
        let alphabet = T::Lanes::default().as_ref().len();
        self.run(symbols, |at, lanes| {
            rows[at * alphabet..][..alphabet].copy_from_slice(lanes.as_ref());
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
        let lanes = if let Some(leaf) = self.shortcut() {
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
