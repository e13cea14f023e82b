//! A node's symbol counts: inline for small alphabets, and a search tree for large ones.

use std::fmt::Debug;

use crate::support::undo_vec::UndoVec;

/// One count of a node with [`Sparse`] counts. Links are indices plus one, and zero is no link.
#[derive(Debug, Clone, Copy)]
pub struct CountEntry {
    pub(in crate::tree) count: f64,
    symbol: u32,
    links: [u32; 2],
    /// Zero, unless the node's discounts are [delayed](crate::tree::Fading). The node's top entry
    /// then has its clock, and any other the time up to which it has been discounted.
    pub(in crate::tree) time: u32,
}

impl CountEntry {
    /// The discounts that this count is owed. A clock starts at one.
    #[inline(always)]
    pub(in crate::tree) fn delay(&self, clock: u32) -> u32 {
        clock.saturating_sub(self.time.max(1))
    }

    /// Visits an entry and all that hang from it, each with its index.
    pub(in crate::tree) fn for_each_under(
        entries: &[Self],
        index: u32,
        visit: &mut impl FnMut(u32, &Self),
    ) {
        let entry = &entries[index as usize];
        visit(index, entry);
        for link in entry.links.into_iter().filter(|&link| link != 0) {
            Self::for_each_under(entries, link - 1, visit);
        }
    }
}

/// How often each symbol has followed a context.
pub trait Counts: Copy + Debug + Send + Sync + 'static {
    /// The values that one pass over a path works out: one for each symbol if [`DENSE`], or else
    /// one for the symbol asked about.
    ///
    /// [`DENSE`]: Self::DENSE
    type PerSymbol: Copy + Debug + Default + Send + Sync + AsRef<[f64]> + AsMut<[f64]>;
    /// Whether a pass works out every symbol's value.
    const DENSE: bool;
    /// Whether the counts lie outside the node, in entries.
    const HAS_ENTRIES: bool = false;
    /// No counts.
    const EMPTY: Self;

    /// The sum of the counts.
    fn total(&self) -> f64;
    /// The counts for a pass that asks about `symbol`.
    fn per_symbol(&self, entries: &[CountEntry], symbol: u32) -> Self::PerSymbol;
    /// Adds to a count, and returns what it was.
    fn add(&mut self, entries: &mut UndoVec<CountEntry>, symbol: u32, amount: f64) -> f64;
    /// Multiplies every count.
    fn scale(&mut self, entries: &mut UndoVec<CountEntry>, factor: f64);
    /// Visits each symbol seen and its count. The order is arbitrary.
    fn for_each(&self, entries: &[CountEntry], visit: &mut impl FnMut(u32, f64));

    /// One symbol's count.
    #[inline(always)]
    fn count(&self, entries: &[CountEntry], symbol: u32) -> f64 {
        Self::pick(&self.per_symbol(entries, symbol), symbol)
    }

    /// Multiplies every count by `kept`, adds one to that of `symbol`, and returns what that was.
    #[inline(always)]
    fn discount_and_add(
        &mut self,
        entries: &mut UndoVec<CountEntry>,
        symbol: u32,
        kept: f64,
    ) -> f64 {
        discount_at_once(self, entries, symbol, kept)
    }

    /// The index of the first entry, if there is any.
    fn top_entry(&self) -> Option<u32> {
        None
    }

    /// The index of a symbol's entry, if it has one.
    fn entry_of(&self, _entries: &[CountEntry], _symbol: u32) -> Option<u32> {
        None
    }

    /// The most writes to entries that discounting takes.
    #[inline(always)]
    fn writes_to_scale(&self, entries: &[CountEntry]) -> usize {
        let is_delayed = self.top_entry().is_some_and(|top| entries[top as usize].time > 0);
        4 + if is_delayed { 0 } else { self.entries() }
    }

    /// A copy that shares nothing.
    fn duplicate(&self, _entries: &mut UndoVec<CountEntry>) -> Self {
        *self
    }

    /// How many entries hold the counts.
    fn entries(&self) -> usize {
        0
    }

    /// Overwrites a total that discounting has rounded differently from the counts' sum.
    fn restore_total(&mut self, _total: f64) {}

    /// The same value for each symbol.
    #[inline(always)]
    fn filled(value: f64) -> Self::PerSymbol {
        let mut values = Self::PerSymbol::default();
        values.as_mut().fill(value);
        values
    }

    /// The value for `symbol` in a pass that asked about it.
    #[inline(always)]
    fn pick(values: &Self::PerSymbol, symbol: u32) -> f64 {
        let values = values.as_ref();
        values[symbol as usize % values.len()]
    }
}

#[inline(always)]
fn discount_at_once(
    counts: &mut impl Counts,
    entries: &mut UndoVec<CountEntry>,
    symbol: u32,
    kept: f64,
) -> f64 {
    let old = counts.count(entries, symbol);
    counts.scale(entries, kept);
    counts.add(entries, symbol, 1.0);
    old
}

/// Counts of up to `N` symbols.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Dense<const N: usize>(pub [f64; N]);

/// Counts of zeros and ones.
pub type Binary = Dense<2>;

impl<const N: usize> Dense<N> {
    /// One occurrence of each symbol.
    const UNITS: &[[f64; N]; N] = &{
        let (mut units, mut symbol) = ([[0.0; N]; N], 0);
        while symbol < N {
            units[symbol][symbol] = 1.0;
            symbol += 1;
        }
        units
    };
}

impl<const N: usize> Counts for Dense<N>
where
    [f64; N]: Default,
{
    type PerSymbol = [f64; N];
    const DENSE: bool = true;
    const EMPTY: Self = Self([0.0; N]);

    #[inline(always)]
    fn total(&self) -> f64 {
        self.0[1..].iter().fold(self.0[0], |sum, count| sum + count)
    }

    #[inline(always)]
    fn per_symbol(&self, _: &[CountEntry], _: u32) -> [f64; N] {
        self.0
    }

    #[inline(always)]
    fn count(&self, _: &[CountEntry], symbol: u32) -> f64 {
        self.0[symbol as usize % N]
    }

    #[inline(always)]
    fn add(&mut self, _: &mut UndoVec<CountEntry>, symbol: u32, amount: f64) -> f64 {
        // A table spares a branch on the symbol, and storing all counts at once lets the next load
        // of them be forwarded from the store.
        let (old, unit) = (self.0[symbol as usize % N], Self::UNITS[symbol as usize % N]);
        self.0 = std::array::from_fn(|at| self.0[at] + amount * unit[at]);
        old
    }

    #[inline(always)]
    fn scale(&mut self, _: &mut UndoVec<CountEntry>, factor: f64) {
        self.0 = self.0.map(|count| decayed(count, factor));
    }

    fn for_each(&self, _: &[CountEntry], visit: &mut impl FnMut(u32, f64)) {
        (0..)
            .zip(self.0)
            .filter(|&(_, count)| count > 0.0)
            .for_each(|(at, count)| visit(at, count));
    }
}

/// A count this small is lost in rounding beside any pseudo-count. Dropping it keeps counts from
/// becoming subnormal, which is slow.
#[inline(always)]
pub(in crate::tree) fn decayed(count: f64, factor: f64) -> f64 {
    if count > 1e-200 { count * factor } else { 0.0 }
}

/// Counts in a digital search tree over the symbols' bits, in memory that follows the data.
#[derive(Debug, Clone, Copy)]
pub struct Sparse {
    total: f64,
    top: u32,
    distinct: u32,
}

/// The link to `symbol`'s entry, or zero, and the link and side from which that hangs.
#[inline(always)]
fn search(entries: &[CountEntry], top: u32, symbol: u32) -> (u32, u32, usize) {
    let (mut link, mut parent, mut side, mut rest) = (top, 0, 0, symbol);
    while link != 0 && entries[link as usize - 1].symbol != symbol {
        (parent, side, rest) = (link, rest as usize & 1, rest >> 1);
        link = entries[link as usize - 1].links[side];
    }
    (link, parent, side)
}

fn scale_from(entries: &mut UndoVec<CountEntry>, link: u32, factor: f64) {
    if link != 0 {
        let entry = entries.edit(link - 1);
        entry.count = decayed(entry.count, factor);
        entry.links.into_iter().for_each(|link| scale_from(entries, link, factor));
    }
}

fn copy_from(entries: &mut UndoVec<CountEntry>, link: u32) -> u32 {
    if link == 0 {
        return 0;
    }
    let entry = entries[link as usize - 1];
    let links = entry.links.map(|link| copy_from(entries, link));
    entries.push(CountEntry { links, ..entry }) + 1
}

impl Counts for Sparse {
    type PerSymbol = [f64; 1];
    const DENSE: bool = false;
    const HAS_ENTRIES: bool = true;
    const EMPTY: Self = Self { total: 0.0, top: 0, distinct: 0 };

    #[inline(always)]
    fn total(&self) -> f64 {
        self.total
    }

    #[inline(always)]
    fn per_symbol(&self, entries: &[CountEntry], symbol: u32) -> [f64; 1] {
        let (link, ..) = search(entries, self.top, symbol);
        [if link == 0 { 0.0 } else { entries[link as usize - 1].count }]
    }

    #[inline]
    fn add(&mut self, entries: &mut UndoVec<CountEntry>, symbol: u32, amount: f64) -> f64 {
        self.total += amount;
        let (link, parent, side) = search(entries, self.top, symbol);
        if link != 0 {
            let count = &mut entries.edit(link - 1).count;
            return std::mem::replace(count, *count + amount);
        }
        let link = entries.push(CountEntry { count: amount, symbol, links: [0; 2], time: 0 }) + 1;
        *(if parent == 0 { &mut self.top } else { &mut entries.edit(parent - 1).links[side] }) =
            link;
        self.distinct += 1;
        0.0
    }

    fn scale(&mut self, entries: &mut UndoVec<CountEntry>, factor: f64) {
        self.total *= factor;
        scale_from(entries, self.top, factor);
    }

    fn for_each(&self, entries: &[CountEntry], visit: &mut impl FnMut(u32, f64)) {
        if let Some(top) = self.top_entry() {
            CountEntry::for_each_under(entries, top, &mut |_, it| visit(it.symbol, it.count));
        }
    }

    /// While the clock runs, the symbol's count must have caught up, and only the top one follows.
    #[inline]
    fn discount_and_add(
        &mut self,
        entries: &mut UndoVec<CountEntry>,
        symbol: u32,
        kept: f64,
    ) -> f64 {
        let Some(top) = self.top_entry().filter(|&top| entries[top as usize].time > 0) else {
            return discount_at_once(self, entries, symbol, kept);
        };
        self.total *= kept;
        let clock = entries[top as usize].time + 1;
        let own = self.entry_of(entries, symbol).unwrap_or_else(|| {
            self.add(entries, symbol, 0.0);
            entries.len() as u32 - 1
        });
        let old = entries[own as usize].count;
        if own != top {
            let entry = entries.edit(top);
            (entry.count, entry.time) = (decayed(entry.count, kept), clock);
        }
        let entry = entries.edit(own);
        (entry.count, entry.time) = (decayed(old, kept) + 1.0, clock);
        self.total += 1.0;
        old
    }

    #[inline(always)]
    fn top_entry(&self) -> Option<u32> {
        self.top.checked_sub(1)
    }

    #[inline(always)]
    fn entry_of(&self, entries: &[CountEntry], symbol: u32) -> Option<u32> {
        search(entries, self.top, symbol).0.checked_sub(1)
    }

    fn duplicate(&self, entries: &mut UndoVec<CountEntry>) -> Self {
        Self { top: copy_from(entries, self.top), ..*self }
    }

    fn entries(&self) -> usize {
        self.distinct as usize
    }

    fn restore_total(&mut self, total: f64) {
        self.total = total;
    }
}
