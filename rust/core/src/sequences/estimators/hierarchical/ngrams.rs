//! The n-grams seen. Each counts a symbol in a context, and leads to the context that they make.

use super::index::NgramIndex;
use crate::Result;
use crate::support::memory::over_cap;
use crate::support::polling::Pacer;
use crate::support::saving::{StateReader, StateWriter, damaged};
use crate::support::undo::Undo;
use crate::support::undo_vec::UndoVec;
use crate::vector::prefetch_whole;

/// The index of no n-gram, or of no context.
pub const ABSENT: u32 = u32::MAX;
/// The empty context.
pub const EMPTY_CONTEXT: u32 = 0;
/// The context that is only the start of a sequence.
pub const START_CONTEXT: u32 = 1;
/// One occurrence. Counts are whole multiples of its 65,536th, so that their sums are exact.
pub const OCCURRENCE: u64 = 1 << 16;
/// A weight stays within this factor of one, so a node can recover from any past.
pub const MAX_BETA: f64 = (1u64 << 30) as f64;
/// The most symbols whose n-grams are fetched side by side.
pub const AHEAD: usize = 128;
/// About what the index takes for an n-gram.
const INDEX_BYTES: usize = 12;

/// A count in its two parts: the tables, and all beyond them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Seating {
    pub tables: u64,
    pub others: u64,
}

impl Seating {
    #[inline(always)]
    pub fn add(&mut self, more: Self) {
        self.tables += more.tables;
        self.others += more.others;
    }

    /// The tables and the others, in occurrences.
    #[inline(always)]
    pub fn counts(self) -> (f64, f64) {
        let scaled = |count: u64| count as i64 as f64 / OCCURRENCE as f64;
        (scaled(self.tables), scaled(self.others))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Ngram {
    pub seating: Seating,
    context: u32,
    pub symbol: u32,
    /// Another n-gram of the same context.
    sibling: u32,
    /// The context that ends with this symbol, unless that would pass the depth.
    pub extended: u32,
}

#[derive(Debug, Clone, Copy)]
pub struct Restaurant {
    pub seating: Seating,
    pub beta: f64,
    /// Most contexts only ever have their first n-gram, so that one is not in the index.
    first: u32,
    first_symbol: u32,
}

#[derive(Debug)]
pub struct Ngrams {
    pub ngrams: UndoVec<Ngram>,
    pub contexts: UndoVec<Restaurant>,
    index: NgramIndex,
    fresh: Restaurant,
    savepoints: Vec<usize>,
}

#[inline(always)]
fn hash(context: u32, symbol: u32) -> u32 {
    let key = u64::from(context) << 32 | u64::from(symbol);
    ((key ^ key >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

impl Ngrams {
    /// A table whose new contexts have the weight `beta`.
    pub fn new(beta: f64) -> Self {
        let fresh =
            Restaurant { seating: Seating::default(), beta, first: ABSENT, first_symbol: ABSENT };
        let (ngrams, contexts) = (UndoVec::new(Vec::new()), UndoVec::new(vec![fresh; 2]));
        Self { ngrams, contexts, index: NgramIndex::new(), fresh, savepoints: Vec::new() }
    }

    pub fn try_clone(&self) -> Result<Self> {
        let (ngrams, contexts) = (self.ngrams.try_clone()?, self.contexts.try_clone()?);
        let index = self.index.try_clone()?;
        Ok(Self { ngrams, contexts, index, fresh: self.fresh, savepoints: Vec::new() })
    }

    pub fn nbytes(&self) -> usize {
        self.ngrams.nbytes() + self.contexts.nbytes() + INDEX_BYTES * self.index.len()
    }

    #[inline(always)]
    pub fn find(&self, context: u32, symbol: u32) -> u32 {
        let Restaurant { first, first_symbol, .. } = self.contexts[context as usize];
        if first_symbol == symbol || first == ABSENT {
            return first;
        }
        self.index.find(hash(context, symbol), |at| {
            let ngram = &self.ngrams[at as usize];
            (ngram.context, ngram.symbol) == (context, symbol)
        })
    }

    /// Brings into the cache the n-grams of up to `levels` symbols that follow the context `from` at
    /// each of up to [`AHEAD`] `places`.
    ///
    /// Learning waits for memory at each step. Within one level no look-up depends on another, so
    /// here the waits overlap.
    pub fn fetch_ahead(
        &self,
        symbols: &[u32],
        from: u32,
        places: impl Iterator<Item = usize>,
        levels: usize,
    ) {
        let (mut found, mut len) = ([(from, 0); AHEAD], 0);
        for (pair, at) in found.iter_mut().zip(places) {
            (pair.1, len) = (at, len + 1);
        }
        for _ in 0..levels {
            for &(context, at) in &found[..len] {
                prefetch_whole(&self.contexts, context as usize);
                self.index.prefetch(hash(context, symbols[at]));
            }
            for (context, at) in &mut found[..len] {
                let Restaurant { first, first_symbol, .. } = self.contexts[*context as usize];
                let hash = hash(*context, symbols[*at]);
                *context = first;
                // The hash alone nearly always names the n-gram, and a wrong one does no harm. A
                // new n-gram will be linked to the first.
                if first_symbol != symbols[*at] && first != ABSENT {
                    let ngram = self.index.find(hash, |_| true);
                    *context = if ngram == ABSENT { first } else { ngram };
                }
                prefetch_whole(&self.ngrams, *context as usize);
            }
            let mut kept = 0;
            for place in 0..len {
                let (ngram, at) = found[place];
                let Some(ngram) = self.ngrams.get(ngram as usize) else { continue };
                found[kept] = (ngram.extended, at + 1);
                let goes_on = (ngram.symbol == symbols[at]) & (ngram.extended != ABSENT);
                kept += usize::from(goes_on & (at + 1 < symbols.len()));
            }
            len = kept;
        }
    }

    /// Makes sure that `more` n-grams can be added or changed, with their contexts.
    #[inline(always)]
    pub fn reserve(&mut self, more: usize, max_bytes: usize) -> Result<()> {
        let each = size_of::<Ngram>() + size_of::<Restaurant>() + INDEX_BYTES;
        if self.nbytes() + more * each > max_bytes {
            return Err(over_cap(max_bytes));
        }
        self.ngrams.reserve(more, 2 * more)?;
        self.contexts.reserve(more, 2 * more)?;
        self.index.reserve(more)
    }

    /// Adds an n-gram that [`find`](Self::find) missed, in room that was reserved.
    #[inline(always)]
    pub fn insert(&mut self, context: u32, symbol: u32, extends: bool) -> u32 {
        let (at, first) = (self.ngrams.len() as u32, self.contexts[context as usize].first);
        let sibling = if first == ABSENT {
            let context = self.contexts.edit(context);
            (context.first, context.first_symbol) = (at, symbol);
            ABSENT
        } else {
            self.index.insert(hash(context, symbol), at);
            std::mem::replace(&mut self.ngrams.edit(first).sibling, at)
        };
        let extended = if extends { self.contexts.push(self.fresh) } else { ABSENT };
        self.ngrams.push(Ngram { seating: Seating::default(), context, symbol, sibling, extended })
    }

    /// The n-grams of a context.
    pub fn of_context(&self, context: u32) -> impl Iterator<Item = &Ngram> {
        let get = |at: u32| self.ngrams.get(at as usize);
        std::iter::successors(get(self.contexts[context as usize].first), move |it| get(it.sibling))
    }

    pub fn save(&self, out: &mut StateWriter, pacer: &mut Pacer<'_>) -> Result<()> {
        out.integer(self.ngrams.len() as u64);
        for &Ngram { seating, context, symbol, .. } in self.ngrams.iter() {
            pacer.add(32)?;
            out.integer(context);
            out.integer(symbol);
            out.integer(seating.tables);
            out.integer(seating.others);
        }
        self.contexts.iter().for_each(|context| out.float(context.beta));
        Ok(())
    }

    /// The table that was saved by a model with these settings.
    pub fn loaded(
        &self,
        input: &mut StateReader<'_>,
        (depth, alphabet, max_bytes): (usize, u32, usize),
        pacer: &mut Pacer<'_>,
    ) -> Result<Self> {
        let (mut table, mut levels) = (Self::new(self.fresh.beta), vec![0u8, 1]);
        for _ in 0..input.length()? {
            pacer.add(64)?;
            let context = input.integer(levels.len() as u64 - 1)? as u32;
            let symbol = input.integer(u64::from(alphabet) - 1)? as u32;
            let seating =
                Seating { tables: input.integer(1 << 61)?, others: input.integer(1 << 61)? };
            let level = levels[context as usize];
            table.reserve(1, usize::MAX)?;
            let total = &mut table.contexts.edit(context).seating;
            total.add(seating);
            if total.tables.max(total.others) > 1 << 61 || table.find(context, symbol) != ABSENT {
                return Err(damaged());
            }
            let at = table.insert(context, symbol, usize::from(level) < depth);
            table.ngrams.edit(at).seating = seating;
            levels.resize(table.contexts.len(), level + 1);
            if table.nbytes() > max_bytes {
                return Err(over_cap(max_bytes));
            }
        }
        for context in 0..levels.len() as u32 {
            table.contexts.edit(context).beta = input.float(1.0 / MAX_BETA..=MAX_BETA)?;
        }
        Ok(table)
    }
}

impl Undo for Ngrams {
    fn begin(&mut self) {
        self.savepoints.push(self.ngrams.len());
        self.ngrams.begin();
        self.contexts.begin();
    }

    fn commit(&mut self) {
        self.savepoints.pop();
        self.ngrams.commit();
        self.contexts.commit();
    }

    fn undo(&mut self) {
        let Some(kept) = self.savepoints.pop() else { return };
        for (at, ngram) in (kept as u32..).zip(&self.ngrams[kept..]) {
            self.index.remove(hash(ngram.context, ngram.symbol), at);
        }
        self.ngrams.undo();
        self.contexts.undo();
    }
}
