//! A context tree together with the source of its contexts.
//!
//! A new tree's context is zeros. After a restart it is *start marks*: one more symbol, numbered
//! as the size of the alphabet, which occurs only in contexts. Where the alphabet fills its bits,
//! the first restart widens the tree to make room for the mark.

use std::ops::Range;

use crate::sequences::estimator::Event;
use crate::sequences::symbols::{Symbols, bits_per_symbol};
use crate::support::memory::try_filled;
use crate::support::polling::Pacer;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::support::undo::Undo;
use crate::tree::{
    ContextBits, ContextSource, Counts, Deepest, Dirichlet, LatestSymbols, MAX_CONTEXT_BITS,
    NodeEstimator, Rule, Switching, Tally, Tree, TreePath, Weighing, Weighting, pack_symbols,
    push_symbol,
};
use crate::{Error, Poll, Result};

/// The most bits of context and symbol that are counted in a flat table.
const MAX_TABLE_BITS: u32 = 23;
/// Longer pairs are counted by sorting, if there are at least so many, and so many at a time.
const FEWEST_SORTED: usize = 1 << 12;
const MOST_SORTED: usize = 1 << 19;

/// Where a sequence stands.
#[derive(Debug, Clone)]
pub struct SequencePosition<S> {
    /// What gives the next symbol its context.
    pub source: S,
    /// The symbols learned.
    pub learned: u64,
    /// Whether the weights are those that the counts give, rather than a product of steps.
    pub reweighed: bool,
    /// Whether there has been a restart, so that contexts may hold start marks.
    pub has_marks: bool,
}

/// A tree, and where the sequence that it learns stands.
#[derive(Debug)]
pub struct SequenceTree<T: Counts, R: Rule, E: NodeEstimator = Dirichlet, S = LatestSymbols> {
    pub tree: Tree<T, R, E>,
    pub path: TreePath<T>,
    pub at: SequencePosition<S>,
    /// The size of the contexts' alphabet, which is also the start mark.
    mark: u32,
    savepoints: Vec<SequencePosition<S>>,
    /// The tree before it was widened, and how many transactions can still go back to it.
    narrow: Option<(Tree<T, R, E>, usize)>,
    /// In a canonical copy that follows its model, the block probability of each node.
    weighed: Option<Weighing>,
}

impl<T: Counts, R: Rule, E: NodeEstimator, S: ContextSource> SequenceTree<T, R, E, S> {
    pub fn new(tree: Tree<T, R, E>, source: S, alphabet: u32) -> Self {
        let at = SequencePosition { source, learned: 0, reweighed: true, has_marks: false };
        let path = TreePath::default();
        Self { tree, path, at, mark: alphabet, savepoints: Vec::new(), narrow: None, weighed: None }
    }

    pub fn try_clone(&self) -> Result<Self> {
        let copy = Self::new(self.tree.try_clone()?, self.at.source.clone(), self.mark);
        Ok(Self { at: self.at.clone(), ..copy })
    }

    /// The symbols in a context.
    fn depth(&self) -> u32 {
        self.context().len() / self.tree.settings().width
    }

    /// The bits of a context's symbols, with room for the start mark or without.
    fn width(&self, has_marks: bool) -> Result<u32> {
        let width = bits_per_symbol(self.mark + u32::from(has_marks));
        let most = MAX_CONTEXT_BITS / width;
        if self.depth() > most {
            return Err(Error::Argument(format!("a model that restarts has depth {most} at most")));
        }
        Ok(width)
    }

    /// Fills the context with start marks. `root_of` is as for `Tree::widened`.
    pub fn restart(&mut self, root_of: impl Fn(ContextBits<'_>) -> usize) -> Result<()> {
        let width = self.width(true)?;
        if width != self.tree.settings().width {
            let narrow = self.tree.widened(root_of)?;
            let narrow = std::mem::replace(&mut self.tree, narrow);
            let open = self.savepoints.len();
            (0..open).for_each(|_| self.tree.begin());
            self.narrow = (open > 0).then_some((narrow, open));
            self.at.source = self.at.source.with_width(width, self.tree.key_bits());
        }
        self.at.has_marks = true;
        (0..self.depth()).try_for_each(|_| self.enter(self.mark))
    }

    /// Calls `visit` for each position in `span` of a sequence that follows a restart, with its
    /// context and how many bits of that the tree can have seen. The tree's own context stays.
    pub fn visit_contexts(
        &self,
        symbols: &[u32],
        span: Range<usize>,
        mut visit: impl FnMut(usize, ContextBits<'_>, u32),
    ) {
        let (width, len, depth) = (self.tree.settings().width, self.context().len(), self.depth());
        let padding = std::iter::repeat(if self.at.has_marks { self.mark } else { 0 });
        let before = symbols[..span.start].iter().rev().copied().chain(padding);
        let mut words = Vec::new();
        pack_symbols(&mut words, width, before.take(depth as usize));
        for at in span {
            let known = if self.at.has_marks { depth } else { at.min(depth as usize) as u32 };
            visit(at, ContextBits::long(&words, len), known * width);
            push_symbol(&mut words, width, symbols[at]);
        }
    }

    /// The context of the next symbol.
    #[inline(always)]
    pub fn context(&self) -> ContextBits<'static> {
        self.at.source.context()
    }

    /// Enters a symbol in the context.
    #[inline(always)]
    pub fn enter(&mut self, symbol: u32) -> Result<()> {
        self.at.source.store(symbol, &mut self.tree)?;
        self.at.source.push(symbol);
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
    ) -> Result<impl Iterator<Item = ContextBits<'static>> + use<'a, T, R, E, S>> {
        let mut source = self.at.source.clone();
        symbols.iter().try_for_each(|&symbol| self.advance(symbol))?;
        Ok(symbols.iter().map(move |&symbol| {
            let context = source.context();
            source.push(symbol);
            context
        }))
    }

    /// The bits that a symbol takes in the table of [`count`](Self::count).
    fn symbol_bits(&self) -> u32 {
        self.tree.settings().width.max(bits_per_symbol(self.tree.settings().alphabet))
    }

    /// Whether so many symbols are best counted in a flat table.
    fn suits_table(&self, symbols: usize) -> bool {
        let bits = self.context().len() + self.symbol_bits();
        bits <= MAX_TABLE_BITS && symbols >= 256 + (1 << bits)
    }

    /// Whether counting `symbols` more, then weighing every node, beats single steps, of which
    /// each symbol takes so many.
    pub fn counting_pays(&self, symbols: usize, steps: u32) -> bool {
        let (nodes, bits) = (self.tree.nodes().len(), self.context().len() + self.symbol_bits());
        let can_sort = R::MIXES && bits <= 64 && symbols >= FEWEST_SORTED;
        (self.suits_table(symbols) || can_sort) && symbols * steps as usize >= 2 * nodes
    }

    /// Enters `symbols`, then passes `add` the tallies of their contexts and symbols, in one or more
    /// parts. The caller has checked that [`counting_pays`](Self::counting_pays).
    pub fn count(
        &mut self,
        symbols: Symbols<'_>,
        alphabet: u32,
        poll: Poll<'_>,
        mut add: impl FnMut(&mut Self, &mut dyn Iterator<Item = Tally>, &mut Pacer<'_>) -> Result<()>,
    ) -> Result<()> {
        let (len, bits) = (self.context().len(), self.symbol_bits());
        let mut pacer = Pacer::new(poll);
        self.at.learned += symbols.len() as u64;
        let tally = |context: u64, pair: u64, count: u64| Tally {
            context,
            symbol: (pair & ((1 << bits) - 1)) as u32,
            count: count as f64,
        };
        if self.suits_table(symbols.len()) {
            let mut table = try_filled(0u64, 1 << (len + bits))?;
            symbols.in_chunks(alphabet, pacer.poll, |_, chunk| {
                self.at.source.count_into(chunk, bits, &mut table);
                Ok(())
            })?;
            let seen = (0u64..).zip(&table).filter(|(_, count)| **count > 0);
            let mut tallies = seen.map(|(pair, &count)| tally(pair >> bits, pair, count));
            return add(self, &mut tallies, &mut pacer);
        }
        // With the nearest bit highest, neighbours in the order share most of their paths.
        let mask = u64::MAX.unbounded_shr(64 - len);
        let mut pairs = try_filled(0u64, symbols.len().min(MOST_SORTED))?;
        for start in (0..symbols.len()).step_by(MOST_SORTED) {
            pairs.truncate(symbols.len() - start);
            for (pair, at) in pairs.iter_mut().zip(start..) {
                let symbol = symbols.get(at).min(alphabet - 1);
                *pair = (self.context().nearest() & mask).reverse_bits() | u64::from(symbol);
                self.at.source.push(symbol);
            }
            pairs.sort_unstable();
            let runs = pairs.chunk_by(|a, b| a == b);
            let mut tallies =
                runs.map(|run| tally(run[0].reverse_bits() & mask, run[0], run.len() as u64));
            add(self, &mut tallies, &mut pacer)?;
        }
        Ok(())
    }

    pub fn save(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        self.at.source.save(out);
        out.integer(self.at.learned);
        out.integer(u8::from(self.at.reweighed) | u8::from(self.at.has_marks) << 1);
        self.tree.save(out, poll)
    }

    pub fn load(
        &mut self,
        input: &mut StateReader<'_>,
        root_count: impl Fn(u32) -> usize,
        poll: Poll<'_>,
    ) -> Result<()> {
        // The source comes before the flag that gives its width, so it is read twice.
        let mut source_input = input.clone();
        self.at.source.load(input)?;
        let (learned, flags) = (input.integer(1 << 62)?, input.integer(3)?);
        let (reweighed, has_marks) = (flags & 1 != 0, flags & 2 != 0);
        let mut width = self.tree.settings().width;
        if has_marks != self.at.has_marks {
            width = self.width(has_marks).map_err(|_| damaged())?;
        }
        let mut source = self.at.source.with_width(width, 0);
        source.load(&mut source_input)?;
        self.at = SequencePosition { source, learned, reweighed, has_marks };
        let len = self.context().len();
        let roots = root_count(len);
        self.tree.clear_to_width(width);
        self.tree.load(input, |root| (root < roots).then_some(len), poll)?;
        if self.at.source.is_stored_in(&self.tree) { Ok(()) } else { Err(damaged()) }
    }
}

impl<T: Counts, R: Rule, E: NodeEstimator, S: ContextSource> Undo for SequenceTree<T, R, E, S> {
    fn begin(&mut self) {
        self.savepoints.push(self.at.clone());
        self.tree.begin();
    }

    fn commit(&mut self) {
        self.savepoints.pop();
        self.tree.commit();
        let left = self.savepoints.len();
        if let Some((narrow, open)) = self.narrow.as_mut().filter(|(_, open)| *open > left) {
            narrow.commit();
            *open = left;
        }
        self.narrow.take_if(|_| left == 0);
    }

    fn undo(&mut self) {
        if let Some(at) = self.savepoints.pop() {
            self.at = at;
        }
        if let Some((narrow, _)) = self.narrow.take_if(|(_, open)| *open > self.savepoints.len()) {
            let max_bytes = self.tree.settings().max_bytes;
            self.tree = narrow;
            self.tree.set_max_bytes(max_bytes);
        }
        self.tree.undo();
    }
}

/// A rule that a [`SequenceTree`] can use.
pub trait SequenceRule: Rule {
    /// Whether, without a discount, a tree's state follows from its counts.
    const BY_COUNTS: bool;

    /// Sets a root's weights from its counts, and returns log₂ of its block probability.
    fn weigh<T: Counts>(
        tree: &mut Tree<T, Self, impl NodeEstimator>,
        root: usize,
        known: &mut Weighing,
        poll: Poll<'_>,
    ) -> Result<f64>;
}

impl SequenceRule for Weighting {
    const BY_COUNTS: bool = true;

    fn weigh<T: Counts>(
        tree: &mut Tree<T, Self, impl NodeEstimator>,
        root: usize,
        known: &mut Weighing,
        poll: Poll<'_>,
    ) -> Result<f64> {
        tree.reweigh(root, known, poll)
    }
}

impl SequenceRule for Deepest {
    const BY_COUNTS: bool = true;

    fn weigh<T: Counts>(
        tree: &mut Tree<T, Self, impl NodeEstimator>,
        root: usize,
        _: &mut Weighing,
        _: Poll<'_>,
    ) -> Result<f64> {
        Ok(tree.walk(root).map(|node| tree.log2_pe(&tree.nodes()[node as usize].counts)).sum())
    }
}

impl SequenceRule for Switching {
    const BY_COUNTS: bool = false;

    fn weigh<T: Counts>(
        _: &mut Tree<T, Self, impl NodeEstimator>,
        _: usize,
        _: &mut Weighing,
        _: Poll<'_>,
    ) -> Result<f64> {
        unreachable!("switching weights depend on the order of the data")
    }
}

impl<T: Counts, R: SequenceRule, E: NodeEstimator, S: ContextSource> SequenceTree<T, R, E, S> {
    pub fn follows_counts(&self) -> bool {
        R::BY_COUNTS && E::BY_COUNTS && self.tree.settings().discount == 0.0
    }

    /// Whether the state is the same however the data was learned. Models that do not follow
    /// their counts have only one way to learn.
    pub fn is_canonical(&self) -> bool {
        self.at.reweighed || !self.follows_counts() || !R::MIXES
    }

    /// Sets all weights from the counts, and returns log₂ of the block probability.
    pub fn reweigh(&mut self, poll: Poll<'_>) -> Result<f64> {
        self.at.reweighed = true;
        let (known, roots) = (&mut Weighing::new(self.tree.nodes().len()), self.tree.roots());
        let weigh = |root| poll().and_then(|()| R::weigh(&mut self.tree, root, known, poll));
        roots.into_iter().map(weigh).sum()
    }

    /// Does `Estimator::replay`. `lessons` gives the roots that learn a symbol, and what each does.
    pub fn replay(
        &mut self,
        events: &[Event],
        poll: Poll<'_>,
        lessons: impl Fn(u32, &mut dyn FnMut(usize, u32) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let mut known = self.weighed.take().unwrap_or_else(|| Weighing::new(usize::MAX));
        let (mut pacer, mut roots) = (Pacer::new(poll), Vec::new());
        for &event in events {
            pacer.step()?;
            match event {
                Event::Restart => self.restart(|_| 0)?,
                Event::Observe(symbol) => self.enter(symbol)?,
                Event::Learn(symbol) => {
                    let (context, Self { tree, path, .. }) = (self.context(), &mut *self);
                    lessons(symbol, &mut |root, value| {
                        tree.add(path, root, context, value, 1.0)?;
                        roots.push(root);
                        known.note(path, tree.nodes().len())
                    })?;
                    self.at.learned += 1;
                    self.enter(symbol)?;
                }
            }
        }
        roots.sort_unstable();
        roots.dedup();
        for root in roots {
            R::weigh(&mut self.tree, root, &mut known, pacer.poll)?;
        }
        self.weighed = Some(known);
        Ok(())
    }
}

/// The methods of `Estimator` that a model leaves to its `inner`.
macro_rules! delegate_to_sequence_tree {
    () => {
        fn observe(&mut self, symbol: u32) -> Result<()> {
            self.inner.enter(symbol)
        }

        fn nbytes(&self) -> usize {
            self.inner.tree.nbytes()
        }

        fn set_max_bytes(&mut self, max_bytes: usize) {
            self.inner.tree.set_max_bytes(max_bytes);
        }

        fn is_canonical(&self) -> bool {
            self.inner.is_canonical()
        }

        fn make_canonical(&mut self, poll: Poll<'_>) -> Result<()> {
            if self.is_canonical() { Ok(()) } else { self.inner.reweigh(poll).map(drop) }
        }

        fn save(
            &self,
            out: &mut $crate::support::saving::StateWriter,
            poll: Poll<'_>,
        ) -> Result<()> {
            self.inner.save(out, poll)
        }
    };
}
pub(super) use delegate_to_sequence_tree;
