//! Any estimator, behind calls on whole sequences that either succeed or change nothing.

use xxhash_rust::xxh3::xxh3_64;

use super::canonical::CanonicalCopy;
use super::channel::Sampler;
use super::cost::{CodeLength, KahanSum, cost};
use super::estimator::{Estimator, Event, distribution_space};
use super::many::{GAP, SHORT, Sequences, stretches};
use super::recipe::{Recipe, partition};
use super::symbols::{SymbolVec, Symbols, not_in_alphabet};
use crate::support::memory::{over_cap, try_filled};
use crate::support::model::{ModelState, TryClone};
use crate::support::polling::{LONGEST_PIECE, Pacer, in_pieces};
use crate::support::saving::{StateReader, StateWriter};
use crate::support::undo::{Undo, atomically, try_out};
use crate::{Error, Poll, Result};

#[derive(Debug, Clone, Copy, Default)]
struct Totals {
    bits: KahanSum,
    count: u64,
}

/// An estimator of sequences, with its running totals.
///
/// ```
/// use contextree::sequences::{Recipe, SequenceModel, TreeRecipe};
///
/// let tree = TreeRecipe { discount: 0.02, ..TreeRecipe::new(16) };
/// let mut model = SequenceModel::new(Recipe::Switching(tree), 4, 1 << 20)?;
/// let bits = model.update(&[0u8, 3, 1].repeat(100))?;
/// assert!(bits < 60.0 && model.prob(0)? > 0.9);
/// # Ok::<(), contextree::Error>(())
/// ```
#[derive(Debug)]
pub struct SequenceModel {
    estimator: Box<dyn Estimator>,
    alphabet: u32,
    max_bytes: usize,
    /// A hash of the settings that shape predictions.
    identity: u64,
    totals: Totals,
    /// For each open transaction, the totals and the canonical copy's mark, while that holds.
    savepoints: Vec<(Totals, Option<usize>)>,
    canonical: CanonicalCopy,
}

impl SequenceModel {
    /// A model that has learned nothing, and refuses to grow past `max_bytes`.
    pub fn new(recipe: Recipe, alphabet: u32, max_bytes: usize) -> Result<Self> {
        let mut description = StateWriter::default();
        description.integer(alphabet);
        recipe.describe(&mut description);
        Self::wrap(recipe.build(alphabet, max_bytes)?, alphabet, max_bytes, description)
    }

    /// Partition tree weighting, in which each segment starts from a copy of `base` as it is now.
    /// Without a `depth`, the tree deepens with the data.
    pub fn partitioned_with(
        base: &Self,
        depth: Option<u32>,
        max_bytes: usize,
        poll: Poll,
    ) -> Result<Self> {
        let mut description = StateWriter::default();
        description.integer(base.fingerprint());
        description.integer(depth.map_or(0, |depth| u64::from(depth) + 1));
        let mut start = base.canonical_copy(poll)?;
        start.set_max_bytes(usize::MAX);
        let estimator = partition(start, base.alphabet, depth, max_bytes)?;
        Self::wrap(estimator, base.alphabet, max_bytes, description)
    }

    pub(super) fn wrap(
        estimator: Box<dyn Estimator>,
        alphabet: u32,
        max_bytes: usize,
        description: StateWriter,
    ) -> Result<Self> {
        if estimator.nbytes() > max_bytes {
            return Err(over_cap(max_bytes));
        }
        let (identity, totals) = (xxh3_64(&description.finish()?), Totals::default());
        Ok(Self {
            estimator,
            alphabet,
            max_bytes,
            identity,
            totals,
            savepoints: Vec::new(),
            canonical: CanonicalCopy::default(),
        })
    }

    /// The estimator inside.
    pub(super) fn estimator(&self) -> &dyn Estimator {
        &*self.estimator
    }

    /// The number of symbols in the alphabet.
    pub fn alphabet(&self) -> u32 {
        self.alphabet
    }

    /// The cost in bits of all that has been learned.
    pub fn total_bits(&self) -> f64 {
        self.totals.bits.rounded
    }

    #[inline]
    fn check(&self, symbol: u32) -> Result<()> {
        if symbol < self.alphabet { Ok(()) } else { Err(not_in_alphabet(symbol, 0, self.alphabet)) }
    }

    /// The probability that `symbol` comes next.
    #[inline]
    pub fn prob(&mut self, symbol: u32) -> Result<f64> {
        self.check(symbol).map(|()| self.estimator.prob(symbol))
    }

    /// Fills `out`, which has a place for each symbol, with the next symbol's distribution.
    pub fn predict_into(&mut self, out: &mut [f64]) {
        self.estimator.predict(out);
    }

    /// Learns one symbol, and returns its cost in bits.
    #[inline]
    pub fn update_one(&mut self, symbol: u32) -> Result<f64> {
        self.check(symbol)?;
        let bits = cost(if self.estimator.learns_atomically() {
            self.estimator.learn(symbol)?
        } else {
            self.transact(|estimator| estimator.learn(symbol))?
        });
        self.canonical.note([Event::Learn(symbol)].into_iter());
        Ok(self.account(1, bits))
    }

    /// Learns symbols, and returns their cost in bits.
    pub fn update_with(&mut self, symbols: Symbols<'_>, poll: Poll<'_>) -> Result<f64> {
        let alphabet = self.alphabet;
        self.learn_atomically(symbols, |estimator| {
            let bits = cost_of_learning(estimator, symbols, alphabet, poll)?;
            estimator.settle(poll).map(|()| bits)
        })
    }

    /// What [`update_with`](Self::update_with) would return.
    pub fn code_length_with(&mut self, symbols: Symbols<'_>, poll: Poll<'_>) -> Result<f64> {
        let alphabet = self.alphabet;
        symbols.check(alphabet)?;
        try_out(&mut *self.estimator, |estimator| {
            cost_of_learning(estimator, symbols, alphabet, poll)
        })
    }

    /// Learns symbols, and writes each one's cost in bits to `costs`, which has a place for each.
    pub fn surprisal_with(
        &mut self,
        symbols: Symbols,
        costs: &mut [f64],
        poll: Poll,
    ) -> Result<f64> {
        let (alphabet, mut length) = (self.alphabet, CodeLength::new());
        self.learn_atomically(symbols, |estimator| {
            symbols.in_chunks(alphabet, poll, |span, chunk| {
                let costs = &mut costs[span];
                estimator.learn_each(chunk, costs)?;
                length.add(costs.iter().copied());
                costs.iter_mut().for_each(|place| *place = cost(*place));
                Ok(())
            })?;
            estimator.settle(poll).map(|()| length.bits())
        })
    }

    /// Learns symbols, and writes the distribution before each as a row of `rows`, which has
    /// room for them all.
    pub fn trace_with(
        &mut self,
        symbols: Symbols<'_>,
        rows: &mut [f64],
        poll: Poll<'_>,
    ) -> Result<f64> {
        let (alphabet, width, mut length) =
            (self.alphabet, self.alphabet as usize, CodeLength::new());
        self.learn_atomically(symbols, |estimator| {
            symbols.in_chunks(alphabet, poll, |span, chunk| {
                let rows = &mut rows[span.start * width..span.end * width];
                estimator.trace(chunk, rows)?;
                length.add(rows.chunks_exact(width).zip(chunk).map(|(row, &at)| row[at as usize]));
                Ok(())
            })?;
            Ok(length.bits())
        })
    }

    /// Enters symbols in the context without learning them.
    pub fn observe_with(&mut self, symbols: Symbols<'_>, poll: Poll<'_>) -> Result<()> {
        let alphabet = self.alphabet;
        symbols.check(alphabet)?;
        self.transact(|estimator| {
            symbols.in_chunks(alphabet, poll, |_, chunk| {
                chunk.iter().try_for_each(|&symbol| estimator.observe(symbol))
            })
        })?;
        self.note(symbols, Event::Observe);
        Ok(())
    }

    /// Makes the context that of a sequence's start. What was learned stays.
    pub fn restart(&mut self) -> Result<()> {
        self.transact(|estimator| estimator.restart())?;
        self.canonical.note([Event::Restart].into_iter());
        Ok(())
    }

    /// Learns each sequence after a [`restart`](Self::restart), and returns each one's cost.
    pub fn update_many_with(&mut self, many: Sequences<'_>, poll: Poll<'_>) -> Result<Vec<f64>> {
        let (alphabet, mut costs) = (self.alphabet, try_filled(0.0, many.len())?);
        many.check(alphabet)?;
        let (mut pacer, mut chances) = (Pacer::new(poll), [0.0; SHORT]);
        self.transact(|estimator| {
            for (number, (cost, sequence)) in costs.iter_mut().zip(many.iter()).enumerate() {
                if let Some((symbols, starts)) = many.group_from(number) {
                    estimator.fetch_ahead(symbols, &starts);
                }
                estimator.restart()?;
                for (at, stretch) in stretches(sequence).enumerate() {
                    if at > 0 {
                        estimator.restart()?;
                    }
                    pacer.add(stretch.len().min(SHORT) << 10)?;
                    *cost += if stretch.len() > SHORT {
                        cost_of_learning(estimator, stretch.into(), alphabet, pacer.poll)?
                    } else {
                        let (chances, mut length) =
                            (&mut chances[..stretch.len()], CodeLength::new());
                        estimator.learn_each(stretch, chances)?;
                        length.add(chances.iter().copied());
                        length.bits()
                    };
                }
                if sequence.last() == Some(&GAP) {
                    estimator.restart()?;
                }
            }
            estimator.settle(pacer.poll)
        })?;
        self.canonical = CanonicalCopy::default();
        self.account(many.iter().flat_map(stretches).map(<[u32]>::len).sum(), costs.iter().sum());
        Ok(costs)
    }

    /// The `k` likeliest next symbols with their probabilities, best first. Ties go to the lower.
    pub fn top(&mut self, k: usize) -> Result<Vec<(u32, f64)>> {
        let k = k.min(self.alphabet as usize);
        if let Some(found) = self.estimator.top(k)? {
            return Ok(found);
        }
        let mut distribution = self.scratch()?;
        self.predict_into(&mut distribution);
        let mut all = Vec::new();
        all.try_reserve_exact(distribution.len())?;
        all.extend((0..).zip(distribution));
        let order = |a: &(u32, f64), b: &(u32, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        all.select_nth_unstable_by(k.saturating_sub(1), order);
        all.truncate(k);
        all.sort_unstable_by(order);
        Ok(all)
    }

    /// Draws a continuation of `len` symbols, each learned before the next, then forgets it.
    pub fn sample_with(&mut self, len: usize, seed: u64, poll: Poll<'_>) -> Result<SymbolVec> {
        let mut drawn = SymbolVec::with_capacity(self.alphabet, len)?;
        let mut scratch = self.scratch()?;
        let sampler = &mut Sampler(fastrand::Rng::with_seed(seed));
        let mut piece = Vec::new();
        try_out(&mut *self.estimator, |estimator| {
            in_pieces(len, poll, |steps| {
                piece.resize(steps.len(), 0);
                estimator.receive(sampler, &mut scratch, &mut piece)?;
                piece.iter().for_each(|&symbol| drawn.push(symbol));
                Ok(())
            })
        })?;
        Ok(drawn)
    }

    /// Takes on the state that a model with the same settings saved.
    pub fn restore_with(&mut self, data: &[u8], poll: Poll<'_>) -> Result<()> {
        let mut input = StateReader::new(data)?;
        if input.word()? != self.identity {
            return Err(Error::Data("the saved model has other settings".into()));
        }
        let count = input.integer(1 << 62)?;
        let bits =
            KahanSum { rounded: input.float(-1.0..=f64::MAX)?, excess: input.float(-1e3..=1e3)? };
        let mut estimator = self.estimator.try_clone()?;
        estimator.load(&mut input, poll)?;
        input.finish()?;
        (self.estimator, self.totals) = (estimator, Totals { bits, count });
        self.canonical = CanonicalCopy::default();
        self.savepoints.clear();
        Ok(())
    }

    /// Room for one distribution.
    pub(super) fn scratch(&self) -> Result<Vec<f64>> {
        distribution_space(self.alphabet, self.max_bytes)
    }

    /// Equal for models with the same settings and count.
    pub(super) fn fingerprint(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64_with_seed(&self.totals.count.to_le_bytes(), self.identity)
    }

    pub(super) fn canonical_copy(&self, poll: Poll<'_>) -> Result<Box<dyn Estimator>> {
        let mut copy = self.canonical.current().unwrap_or(&*self.estimator).try_clone()?;
        copy.make_canonical(poll).map(|()| copy)
    }

    /// This estimator in its canonical form, which the caller must leave as it is.
    pub(super) fn canonical(&mut self, poll: Poll<'_>) -> Result<&mut dyn Estimator> {
        if self.estimator.is_canonical() {
            return Ok(&mut *self.estimator);
        }
        if self.canonical.current().is_none() {
            self.savepoints.iter_mut().for_each(|(_, mark)| *mark = None);
        }
        self.canonical.of(&*self.estimator, poll)
    }

    fn note(&mut self, symbols: Symbols<'_>, event: fn(u32) -> Event) {
        // The memory may be a caller's array, which another thread can overwrite after the check.
        let last = self.alphabet - 1;
        self.canonical.note((0..symbols.len()).map(|at| event(symbols.get(at).min(last))));
    }

    fn transact<T>(
        &mut self,
        work: impl FnOnce(&mut (dyn Estimator + 'static)) -> Result<T>,
    ) -> Result<T> {
        atomically(&mut *self.estimator, work)
    }

    fn learn_atomically(
        &mut self,
        symbols: Symbols<'_>,
        work: impl FnOnce(&mut (dyn Estimator + 'static)) -> Result<f64>,
    ) -> Result<f64> {
        symbols.check(self.alphabet)?;
        if symbols.is_empty() {
            return Ok(0.0);
        }
        let bits = self.transact(work)?;
        self.note(symbols, Event::Learn);
        Ok(self.account(symbols.len(), bits))
    }

    #[inline]
    fn account(&mut self, count: usize, bits: f64) -> f64 {
        self.totals.count += count as u64;
        self.totals.bits.add(bits);
        bits
    }
}

fn cost_of_learning(
    estimator: &mut dyn Estimator,
    symbols: Symbols<'_>,
    alphabet: u32,
    poll: Poll<'_>,
) -> Result<f64> {
    if let Some(bits) = estimator.learn_by_counting(symbols, poll)? {
        return Ok(bits);
    }
    let (mut probabilities, mut length) =
        (vec![0.0; symbols.len().min(LONGEST_PIECE)], CodeLength::new());
    symbols.in_chunks(alphabet, poll, |_, chunk| {
        let probabilities = &mut probabilities[..chunk.len()];
        estimator.learn_each(chunk, probabilities)?;
        length.add(probabilities.iter().copied());
        Ok(())
    })?;
    Ok(length.bits())
}

impl ModelState for SequenceModel {
    fn count(&self) -> u64 {
        self.totals.count
    }

    fn nbytes(&self) -> usize {
        self.estimator.nbytes()
    }

    fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    fn apply_cap(&mut self, max_bytes: usize) {
        (self.max_bytes, self.canonical) = (max_bytes, CanonicalCopy::default());
        self.estimator.set_max_bytes(max_bytes);
    }

    fn write(&self, out: &mut StateWriter, poll: Poll<'_>) -> Result<()> {
        out.bytes(&self.identity.to_le_bytes());
        out.integer(self.totals.count);
        out.float(self.totals.bits.rounded);
        out.float(self.totals.bits.excess);
        self.estimator.save(out, poll)
    }
}

impl TryClone for SequenceModel {
    fn try_clone(&self) -> Result<Self> {
        let estimator = self.estimator.try_clone()?;
        Ok(Self { estimator, savepoints: Vec::new(), canonical: CanonicalCopy::default(), ..*self })
    }
}

impl Undo for SequenceModel {
    fn begin(&mut self) {
        self.savepoints.push((self.totals, Some(self.canonical.mark())));
        self.estimator.begin();
    }

    fn commit(&mut self) {
        self.savepoints.pop();
        self.estimator.commit();
    }

    fn undo(&mut self) {
        let (totals, mark) = self.savepoints.pop().unwrap_or((self.totals, None));
        match mark {
            Some(mark) => self.canonical.go_back(mark),
            None => self.canonical = CanonicalCopy::default(),
        }
        self.totals = totals;
        self.estimator.undo();
    }
}
