//! CTW, CTS and order-k KT: one tree over the latest symbols, under three rules.

use super::arena::Undo;
use super::channel::{Channel, bisect};
use super::estimator::{Estimator, trace_by_steps, transmit_by_steps};
use super::history::{History, SequenceRule, leave_to_history};
use super::symbols::Symbols;
use super::tree::{Context, GROUP, Lookahead, Rule, Tally, Tree};
use super::wire::{Reader, Writer};
use crate::{Poll, Result};

/// Without mixing no node is shared between contexts, so their nearest bits pick a root at once.
const MARKOV_ROOT_BITS: u32 = 12;

/// A context tree that predicts whole symbols.
#[derive(Debug)]
pub struct TreeModel<T: Tally, R: Rule> {
    history: History<T, R>,
    ahead: Lookahead,
}

impl<T: Tally, R: Rule> TreeModel<T, R> {
    pub(super) fn new(tree: Tree<T, R>, depth: u32) -> Self {
        Self { history: History::new(tree, depth), ahead: Lookahead::default() }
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

    /// Learns the symbol that `choose` picks from the prediction. A sparse tally predicts only
    /// `asked`, so that must be the one.
    #[inline(always)]
    fn step(&mut self, asked: u32, choose: impl FnOnce(&T::Lanes) -> u32) -> Result<u32> {
        if self.lacks_context() {
            let mut uniform = T::Lanes::default();
            uniform.as_mut().fill(1.0 / f64::from(self.alphabet()));
            let symbol = choose(&uniform);
            return self.history.enter(symbol).map(|()| symbol);
        }
        let (root, context) = (self.root(), self.history.context());
        let History { tree, trail, at, .. } = &mut self.history;
        tree.rule.set_time(at.learned);
        tree.locate(trail, root, context);
        tree.complete(trail, root, context)?;
        let symbol = choose(&tree.forecast(trail, asked));
        tree.absorb(trail, symbol);
        self.history.advance(symbol).map(|()| symbol)
    }

    /// Learns `symbols`, and passes each one's position and prediction to `record`.
    #[inline(always)]
    fn run(&mut self, symbols: &[u32], mut record: impl FnMut(usize, &T::Lanes)) -> Result<()> {
        let grouped = if R::MIXES { symbols.as_chunks::<GROUP>().0 } else { &[] };
        for (group, first) in grouped.iter().zip((0..).step_by(GROUP)) {
            let (time, mut contexts) = (self.history.at.learned, [self.history.context(); GROUP]);
            for (context, &symbol) in contexts.iter_mut().zip(group) {
                *context = self.history.context();
                self.history.advance(symbol)?;
            }
            let History { tree, trail, .. } = &mut self.history;
            tree.look_ahead(&mut self.ahead, 0, &contexts);
            for (lane, (&context, &symbol)) in contexts.iter().zip(group).enumerate() {
                tree.rule.set_time(time + lane as u64);
                tree.locate_next(trail, &mut self.ahead, lane, 0, context);
                tree.complete(trail, 0, context)?;
                record(first + lane, &tree.forecast(trail, symbol));
                tree.absorb(trail, symbol);
            }
        }
        for (at, &symbol) in symbols.iter().enumerate().skip(grouped.len() * GROUP) {
            self.step(symbol, |lanes| {
                record(at, lanes);
                symbol
            })?;
        }
        Ok(())
    }
}

impl<T: Tally, R: SequenceRule> Estimator for TreeModel<T, R> {
    leave_to_history!(Estimator);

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
        let mut probability = 0.0;
        self.step(symbol, |lanes| {
            probability = T::lane(lanes, symbol);
            symbol
        })?;
        Ok(probability)
    }

    fn learns_atomically(&self) -> bool {
        self.history.len <= 64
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
        Ok(Some(bits - self.history.reweigh(poll)?))
    }

    fn transmit(&mut self, channel: &mut dyn Channel, scratch: &mut [f64]) -> Result<u32> {
        if !T::DENSE {
            return transmit_by_steps(self, channel, scratch);
        }
        self.step(0, |lanes| bisect(channel, lanes.as_ref()))
    }

    fn try_clone(&self) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Self { history: self.history.try_clone()?, ahead: Lookahead::default() }))
    }

    fn load(&mut self, input: &mut Reader<'_>, poll: Poll<'_>) -> Result<()> {
        self.history.load(input, Self::root_count(self.history.len), poll)
    }
}

impl<T: Tally, R: Rule> Undo for TreeModel<T, R> {
    leave_to_history!(Undo);
}
