//! CTW for large alphabets: a symbol is a path of binary decisions, each with its own tree.

use super::history::{History, leave_to_history};
use crate::sequences::channel::Channel;
use crate::sequences::estimator::Estimator;
use crate::sequences::symbols::Symbols;
use crate::support::saving::{Reader, Writer};
use crate::support::undo::Undo;
use crate::tree::{Binary, Context, Lesson, Tree, Weighting};
use crate::{Poll, Result};

/// Tjalkens's decomposition by the bits of a symbol, the highest first.
#[derive(Debug)]
pub struct Decomposed {
    history: History<Binary, Weighting>,
    code: Code,
}

/// The decisions that spell the symbols of an alphabet.
#[derive(Debug, Clone, Copy)]
struct Code {
    alphabet: u32,
    width: u32,
}

impl Code {
    /// Spells a symbol. `decide` gets each decision's root, and the least symbol that answers one.
    /// A bit that only a code outside the alphabet could set is no decision.
    #[inline(always)]
    fn spell<E>(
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

impl Decomposed {
    pub fn new(tree: Tree<Binary, Weighting>, depth: u32, alphabet: u32) -> Self {
        let code = Code { alphabet, width: tree.settings().width };
        Self { history: History::new(tree, depth), code }
    }

    fn decision(&mut self, root: usize) -> [f64; 2] {
        let context = self.history.context();
        self.history.tree.predict(&mut self.history.trail, root, context, 0)
    }

    /// Learns the symbol that `answer` spells, given each threshold and the decision's prediction.
    #[inline(always)]
    fn step(&mut self, mut answer: impl FnMut(u32, [f64; 2]) -> bool) -> Result<u32> {
        let context = self.history.context();
        let History { tree, trail, .. } = &mut self.history;
        let symbol = self.code.spell(|root, threshold| -> Result<bool> {
            tree.locate(trail, root, context);
            tree.complete(trail, root, context)?;
            let bit = answer(threshold, tree.forecast(trail, 0));
            tree.absorb(trail, bit.into());
            Ok(bit)
        })?;
        self.history.advance(symbol).map(|()| symbol)
    }
}

impl Estimator for Decomposed {
    leave_to_history!();

    fn prob(&mut self, symbol: u32) -> f64 {
        let mut probability = 1.0;
        let Ok(_) = self.code.spell::<std::convert::Infallible>(|root, threshold| {
            probability *= self.decision(root)[usize::from(symbol >= threshold)];
            Ok(symbol >= threshold)
        });
        probability
    }

    fn predict(&mut self, out: &mut [f64]) {
        // The least symbol of each range holds the range's probability until the range is halved.
        out[0] = 1.0;
        for half in (0..self.code.width).rev().map(|place| 1 << place) {
            for threshold in (half..out.len()).step_by(2 * half) {
                let [zero, one] = self.decision(threshold - 1);
                out[threshold] = out[threshold - half] * one;
                out[threshold - half] *= zero;
            }
        }
    }

    fn learn(&mut self, symbol: u32) -> Result<f64> {
        let mut probability = 1.0;
        self.step(|threshold, lanes| {
            probability *= lanes[usize::from(symbol >= threshold)];
            symbol >= threshold
        })?;
        Ok(probability)
    }

    fn learn_each(&mut self, symbols: &[u32], probabilities: &mut [f64]) -> Result<()> {
        let (first, contexts) = (self.history.at.learned, self.history.advance_all(symbols)?);
        let mut lessons = Vec::with_capacity(symbols.len() * self.code.width as usize);
        for ((time, context), &symbol) in (first..).zip(contexts).zip(symbols) {
            self.code.spell(|root, threshold| -> Result<bool> {
                lessons.push(Lesson { root, context, symbol: (symbol >= threshold).into(), time });
                Ok(symbol >= threshold)
            })?;
        }
        probabilities.fill(1.0);
        let History { tree, trail, .. } = &mut self.history;
        tree.learn_each(trail, lessons.into_iter(), |lesson, prediction| {
            probabilities[(lesson.time - first) as usize] *= prediction.came;
        })
    }

    fn learn_by_counting(&mut self, symbols: Symbols<'_>, poll: Poll<'_>) -> Result<Option<f64>> {
        if !self.history.follows_counts() || !self.history.counting_pays(symbols.len()) {
            return Ok(None);
        }
        let (before, code) = (self.history.reweigh(poll)?, self.code);
        self.history.count(symbols, code.alphabet, poll, |history, near, symbol, count| {
            let context = Context::short(near, history.len);
            let add = |root, threshold| {
                let bit = symbol >= threshold;
                history.tree.add(&mut history.trail, root, context, bit.into(), count).map(|()| bit)
            };
            code.spell(add).map(drop)
        })?;
        Ok(Some(before - self.history.reweigh(poll)?))
    }

    fn transmit(&mut self, channel: &mut dyn Channel, _: &mut [f64]) -> Result<u32> {
        self.step(|threshold, [_, one]| channel.at_least(threshold, one))
    }

    fn try_clone(&self) -> Result<Box<dyn Estimator>> {
        Ok(Box::new(Self { history: self.history.try_clone()?, code: self.code }))
    }

    fn load(&mut self, input: &mut Reader<'_>, poll: Poll<'_>) -> Result<()> {
        self.history.load(input, self.code.alphabet as usize - 1, poll)
    }
}

impl Undo for Decomposed {
    fn begin(&mut self) {
        self.history.begin();
    }

    fn commit(&mut self) {
        self.history.commit();
    }

    fn undo(&mut self) {
        self.history.undo();
    }
}
