//! A tree whose contexts are the latest symbols of a sequence.

use crate::sequences::symbols::Symbols;
use crate::support::memory::try_filled;
use crate::support::polling::pace;
use crate::support::saving::{Reader, Writer, damaged};
use crate::support::undo::Undo;
use crate::tree::{Context, Rule, Tally, Trail, Tree};
use crate::{Poll, Result};

/// The most bits of context and symbol that are counted in a flat table.
const MAX_TABLE_BITS: u32 = 23;

/// Where a sequence stands.
#[derive(Debug, Clone, Copy)]
pub struct Position {
    /// The latest 64 bits.
    pub near: u64,
    /// The bits that have entered the context. Past 64 bits of depth, the tree keeps them all.
    pub end: u64,
    /// The symbols learned.
    pub learned: u64,
    /// Whether the weights are those that the counts give, rather than a product of steps.
    pub reweighed: bool,
}

impl Position {
    #[inline(always)]
    fn shift(&mut self, symbol: u32, width: u32) {
        self.near = self.near << width | u64::from(symbol);
        self.end += u64::from(width);
    }
}

/// A tree, and the sequence that gives it contexts. Zeros precede the sequence.
#[derive(Debug)]
pub struct History<T: Tally, R: Rule> {
    pub tree: Tree<T, R>,
    pub trail: Trail<T>,
    pub at: Position,
    /// The bits of a context.
    pub len: u32,
    marks: Vec<Position>,
}

impl<T: Tally, R: Rule> History<T, R> {
    pub fn new(tree: Tree<T, R>, depth: u32) -> Self {
        let at = Position { near: 0, end: 0, learned: 0, reweighed: true };
        let len = depth * tree.settings().width;
        Self { tree, trail: Trail::default(), at, len, marks: Vec::new() }
    }

    pub fn try_clone(&self) -> Result<Self> {
        let tree = self.tree.try_clone()?;
        Ok(Self { tree, trail: Trail::default(), at: self.at, len: self.len, marks: Vec::new() })
    }

    #[inline(always)]
    pub fn context(&self) -> Context<'static> {
        Context::kept(self.at.near, self.at.end, self.len)
    }

    /// Enters a symbol in the context.
    #[inline(always)]
    pub fn enter(&mut self, symbol: u32) -> Result<()> {
        if self.len > 64 {
            self.tree.remember(self.at.end, symbol)?;
        }
        self.at.shift(symbol, self.tree.settings().width);
        Ok(())
    }

    /// Enters a symbol that the tree has learned by a single step.
    #[inline(always)]
    pub fn advance(&mut self, symbol: u32) -> Result<()> {
        self.at.learned += 1;
        self.at.reweighed = false;
        self.enter(symbol)
    }

    /// Enters symbols that the tree is about to learn one by one, and returns their contexts.
    pub fn advance_all<'a>(
        &mut self,
        symbols: &'a [u32],
    ) -> Result<impl Iterator<Item = Context<'static>> + use<'a, T, R>> {
        let (mut at, len, width) = (self.at, self.len, self.tree.settings().width);
        symbols.iter().try_for_each(|&symbol| self.advance(symbol))?;
        Ok(symbols.iter().map(move |&symbol| {
            let context = Context::kept(at.near, at.end, len);
            at.shift(symbol, width);
            context
        }))
    }

    /// Whether counting `symbols` more in a table, then weighing every node, beats single steps.
    pub fn counting_pays(&self, symbols: usize) -> bool {
        let bits = self.len + self.tree.settings().width;
        bits <= MAX_TABLE_BITS && symbols >= 256 + (1 << bits) + 8 * self.tree.nodes().len()
    }

    /// Enters `symbols`, then calls `add` once for each context and symbol among them, with how
    /// often the pair came. The caller has checked that [`counting_pays`](Self::counting_pays).
    pub fn count(
        &mut self,
        symbols: Symbols<'_>,
        alphabet: u32,
        poll: Poll<'_>,
        mut add: impl FnMut(&mut Self, u64, u32, f64) -> Result<()>,
    ) -> Result<()> {
        let width = self.tree.settings().width;
        let mut table = try_filled(0u64, 1 << (self.len + width))?;
        symbols.in_chunks(alphabet, poll, |_, chunk| {
            let (table, mut near) = (&mut table[..], self.at.near);
            for &symbol in chunk {
                near = near << width | u64::from(symbol);
                table[near as usize & (table.len() - 1)] += 1;
            }
            self.at.near = near;
            Ok(())
        })?;
        self.at.end += symbols.len() as u64 * u64::from(width);
        self.at.learned += symbols.len() as u64;
        for (done, (pair, &count)) in
            (0u64..).zip(&table).filter(|(_, count)| **count > 0).enumerate()
        {
            pace(done, poll)?;
            add(self, pair >> width, pair as u32 & ((1 << width) - 1), count as f64)?;
        }
        Ok(())
    }

    pub fn save(&self, out: &mut Writer, poll: Poll<'_>) -> Result<()> {
        let Position { near, end, learned, reweighed } = self.at;
        [near, end, learned, reweighed.into()].into_iter().for_each(|value| out.integer(value));
        self.tree.save(out, poll)
    }

    pub fn load(&mut self, input: &mut Reader<'_>, roots: usize, poll: Poll<'_>) -> Result<()> {
        let (near, end) = (input.integer(u64::MAX)?, input.integer(1 << 62)?);
        let (learned, reweighed) = (input.integer(end)?, input.integer(1)? == 1);
        self.at = Position { near, end, learned, reweighed };
        self.tree.clear();
        self.tree.load(input, |root| (root < roots).then_some(self.len), poll)?;
        if self.len > 64 && self.tree.recall(end) != Some(near) { Err(damaged()) } else { Ok(()) }
    }
}

impl<T: Tally, R: Rule> Undo for History<T, R> {
    fn begin(&mut self) {
        self.marks.push(self.at);
        self.tree.begin();
    }

    fn commit(&mut self) {
        self.marks.pop();
        self.tree.commit();
    }

    fn undo(&mut self) {
        self.at = self.marks.pop().unwrap_or(self.at);
        self.tree.undo();
    }
}

/// A rule that a [`History`] can use.
pub trait SequenceRule: Rule {
    /// Whether, without a discount, a tree's state follows from its counts.
    const BY_COUNTS: bool;

    /// Sets a root's weights from its counts, and returns log₂ of its block probability.
    fn weigh<T: Tally>(tree: &mut Tree<T, Self>, root: usize, poll: Poll<'_>) -> Result<f64>;
}

impl SequenceRule for crate::tree::Weighting {
    const BY_COUNTS: bool = true;

    fn weigh<T: Tally>(tree: &mut Tree<T, Self>, root: usize, poll: Poll<'_>) -> Result<f64> {
        tree.reweigh(root, poll)
    }
}

impl SequenceRule for crate::tree::Deepest {
    const BY_COUNTS: bool = true;

    fn weigh<T: Tally>(tree: &mut Tree<T, Self>, root: usize, _: Poll<'_>) -> Result<f64> {
        Ok(tree.walk(root).map(|node| tree.log2_own(&tree.nodes()[node as usize].tally)).sum())
    }
}

impl SequenceRule for crate::tree::Switching {
    const BY_COUNTS: bool = false;

    fn weigh<T: Tally>(_: &mut Tree<T, Self>, _: usize, _: Poll<'_>) -> Result<f64> {
        unreachable!("switching weights depend on the order of the data")
    }
}

impl<T: Tally, R: SequenceRule> History<T, R> {
    pub fn follows_counts(&self) -> bool {
        R::BY_COUNTS && self.tree.settings().discount == 0.0
    }

    /// Whether the state is the same however the data was learned. Models that do not follow
    /// their counts have only one way to learn.
    pub fn is_canonical(&self) -> bool {
        self.at.reweighed || !self.follows_counts() || !R::MIXES
    }

    /// Sets all weights from the counts, and returns log₂ of the block probability.
    pub fn reweigh(&mut self, poll: Poll<'_>) -> Result<f64> {
        self.at.reweighed = true;
        let roots = 0..self.tree.root_count();
        roots.map(|root| poll().and_then(|()| R::weigh(&mut self.tree, root, poll))).sum()
    }
}

/// The methods of `Estimator` that a model leaves to its `history`.
macro_rules! leave_to_history {
    () => {
        fn observe(&mut self, symbol: u32) -> Result<()> {
            self.history.enter(symbol)
        }

        fn nbytes(&self) -> usize {
            self.history.tree.nbytes()
        }

        fn set_max_bytes(&mut self, max_bytes: usize) {
            self.history.tree.set_max_bytes(max_bytes);
        }

        fn is_canonical(&self) -> bool {
            self.history.is_canonical()
        }

        fn make_canonical(&mut self, poll: Poll<'_>) -> Result<()> {
            if self.is_canonical() { Ok(()) } else { self.history.reweigh(poll).map(drop) }
        }

        fn save(&self, out: &mut Writer, poll: Poll<'_>) -> Result<()> {
            self.history.save(out, poll)
        }
    };
}
pub(super) use leave_to_history;
