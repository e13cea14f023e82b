//! How a node weighs its own estimate against its children's.
//!
//! A node stands for a run of `levels` levels of the uncompressed tree that never branch, and so
//! share their counts. A rule says what the run does as a whole, and how to cut it in two.

mod switching;

pub use switching::Switching;

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use crate::support::arena::Arena;
use crate::support::odds::Odds;
use crate::support::saving::{Reader, Writer};
use crate::{Error, Result};

/// A node predicts `(stop · own + go · deeper) / sum`.
#[derive(Debug, Clone, Copy)]
pub struct Shares {
    /// The share of the node's own estimate.
    pub stop: f64,
    /// The share of the deeper nodes' estimate.
    pub go: f64,
    /// The two together.
    pub sum: f64,
}

/// What a node and those below it gave the symbol that came: `own / total`, and `deeper`.
#[derive(Debug, Clone, Copy)]
pub struct Outcome {
    /// The symbol's count, with its pseudo-count.
    pub own: f64,
    /// All counts, with their pseudo-counts.
    pub total: f64,
    /// The probability from the deeper nodes.
    pub deeper: f64,
}

/// A node rule. `spill` holds the weights that do not fit in their nodes.
pub trait Rule: Clone + Debug + Send + Sync + 'static {
    /// What a node keeps.
    type Weight: Copy + Debug + Send + Sync;
    /// Whether inner nodes predict at all.
    const MIXES: bool = true;
    /// Whether each level has a weight of its own in `spill`.
    const SPILLS: bool = false;

    /// The weight of a new leaf.
    fn fresh(&self) -> Self::Weight;
    /// How an inner node of one level or more mixes.
    fn shares(&self, weight: Self::Weight, levels: u16, spill: &[f64]) -> Shares;
    /// Updates an inner node of one level or more.
    fn learn(&self, weight: &mut Self::Weight, levels: u16, spill: &mut [f64], seen: Outcome);
    /// The weights of the `upper` and `lower` levels of an inner node, both one or more.
    fn cut(&self, weight: Self::Weight, upper: u16, lower: u16, spill: &[f64])
    -> [Self::Weight; 2];
    /// The weight of the `upper` levels of a leaf, one or more.
    fn cut_leaf(&self, weight: Self::Weight, upper: u16) -> Self::Weight;
    /// Writes a node's weight. A leaf has no `levels`.
    fn save(&self, weight: Self::Weight, levels: Option<u16>, spill: &[f64], out: &mut Writer);
    /// Reads into a new node's weight what [`save`](Self::save) wrote.
    fn load(
        &self,
        weight: &mut Self::Weight,
        levels: Option<u16>,
        spill: &mut Arena<f64>,
        input: &mut Reader<'_>,
    ) -> Result<()>;

    /// Whether an inner node's own estimate is lost in rounding, as most near the root soon are.
    #[inline(always)]
    fn is_negligible(&self, _weight: Self::Weight) -> bool {
        false
    }
    /// Updates a leaf.
    #[inline(always)]
    fn learn_leaf(&self, _weight: &mut Self::Weight) {}
    /// The places in `spill` that [`learn`](Self::learn) changes.
    #[inline(always)]
    fn spilled(_weight: Self::Weight, _levels: u16) -> Range<u32> {
        0..0
    }
    /// Gives the result of [`cut_leaf`](Self::cut_leaf) its room in `spill`.
    fn allot(&self, _weight: &mut Self::Weight, _levels: u16, _spill: &mut Arena<f64>) {}
    /// Tells the rule how many symbols the model has learned before the next.
    #[inline(always)]
    fn set_time(&mut self, _time: u64) {}
}

pub(super) fn check_split(split: f64) -> Result<()> {
    if (1e-30..1.0).contains(&split) {
        return Ok(());
    }
    Err(Error::Argument(format!("split must be above 0 (1e-30 or more) and below 1, not {split}")))
}

/// Context tree weighting. A node's weight is the posterior odds of stopping within its levels.
#[derive(Debug, Clone)]
pub struct Weighting {
    /// The prior odds of stopping within 1, 2, … levels: `split^-levels - 1`.
    priors: Arc<[Odds]>,
}

impl Weighting {
    /// The rule for trees of up to `depth` context symbols.
    pub fn new(split: f64, depth: u32) -> Result<Self> {
        check_split(split)?;
        let one = Odds::new((1.0 - split) / split);
        let next = |&odds: &Odds| Some(one * (odds / Odds::new(1.0 - split)).plus_one());
        Ok(Self {
            priors: std::iter::successors(Some(one), next).take(depth as usize + 1).collect(),
        })
    }

    /// The prior odds of stopping within `levels` levels, one or more.
    #[inline]
    pub fn prior(&self, levels: u16) -> Odds {
        self.priors[usize::from(levels) - 1]
    }
}

impl Rule for Weighting {
    type Weight = Odds;

    fn fresh(&self) -> Odds {
        Odds::ONE
    }

    #[inline(always)]
    fn shares(&self, odds: Odds, _: u16, _: &[f64]) -> Shares {
        Shares { stop: odds.value(), go: 1.0, sum: odds.value() + 1.0 }
    }

    #[inline(always)]
    fn is_negligible(&self, odds: Odds) -> bool {
        odds.is_tiny()
    }

    #[inline(always)]
    fn learn(&self, odds: &mut Odds, _: u16, _: &mut [f64], seen: Outcome) {
        odds.multiply(seen.own / (seen.total * seen.deeper));
    }

    #[inline(always)]
    fn cut(&self, odds: Odds, upper: u16, lower: u16, _: &[f64]) -> [Odds; 2] {
        // The ratio of the run's own block probability to its children's.
        let evidence = odds / self.prior(upper + lower);
        let below = evidence * self.prior(lower);
        [self.prior(upper) * evidence * self.prior(lower).plus_one() / below.plus_one(), below]
    }

    #[inline]
    fn cut_leaf(&self, _: Odds, upper: u16) -> Odds {
        self.prior(upper)
    }

    fn save(&self, odds: Odds, levels: Option<u16>, _: &[f64], out: &mut Writer) {
        if levels.is_some() {
            odds.save(out);
        }
    }

    fn load(
        &self,
        odds: &mut Odds,
        levels: Option<u16>,
        _: &mut Arena<f64>,
        input: &mut Reader<'_>,
    ) -> Result<()> {
        if levels.is_some() {
            *odds = Odds::load(input)?;
        }
        Ok(())
    }
}

/// No weighting: only the full context predicts, as in a Markov model.
#[derive(Debug, Clone, Copy)]
pub struct Deepest;

impl Rule for Deepest {
    type Weight = ();
    const MIXES: bool = false;

    fn fresh(&self) {}

    fn shares(&self, (): (), _: u16, _: &[f64]) -> Shares {
        Shares { stop: 0.0, go: 1.0, sum: 1.0 }
    }

    fn learn(&self, (): &mut (), _: u16, _: &mut [f64], _: Outcome) {}

    fn cut(&self, (): (), _: u16, _: u16, _: &[f64]) -> [(); 2] {
        [(); 2]
    }

    fn cut_leaf(&self, (): (), _: u16) {}

    fn save(&self, (): (), _: Option<u16>, _: &[f64], _: &mut Writer) {}

    fn load(&self, (): &mut (), _: Option<u16>, _: &mut Arena<f64>, _: &mut Reader) -> Result<()> {
        Ok(())
    }
}
