//! Predicting along a path, and learning one symbol on it.

use crate::Result;
use crate::tree::nodes::update::{Learner, Prediction, Prior};
use crate::tree::{Context, Node, Rule, Shares, Tally, Trail, Tree};

impl<T: Tally, R: Rule> Tree<T, R> {
    /// The probabilities after `context`: of every symbol with a dense tally, or else of `symbol`.
    #[inline(always)]
    pub fn predict(
        &self,
        trail: &mut Trail<T>,
        root: usize,
        context: Context<'_>,
        symbol: u32,
    ) -> T::Lanes {
        self.locate(trail, root, context);
        let unseen = self.prior().own(&T::EMPTY, &[], symbol);
        if trail.len == 0 {
            return unseen;
        }
        let (last, above) = trail.upwards();
        let deepest = match trail.fork {
            Some(fork) => self.mix(&self.cut(last, fork, context.len)[0], symbol, unseen),
            None => self.at_leaf(last, symbol),
        };
        above.fold(deepest, |deeper, index| self.mix(&self.nodes[index as usize], symbol, deeper))
    }

    /// Learns `symbol`, and returns the probability that it had.
    #[inline(always)]
    pub fn learn(
        &mut self,
        trail: &mut Trail<T>,
        root: usize,
        context: Context<'_>,
        symbol: u32,
    ) -> Result<f64> {
        self.locate(trail, root, context);
        self.complete(trail, root, context)?;
        Ok(self.learn_along(trail, symbol).came)
    }

    /// Does [`forecast`](Self::forecast) and [`absorb`](Self::absorb) in one pass.
    #[inline(always)]
    pub fn learn_along(&mut self, trail: &Trail<T>, symbol: u32) -> Prediction<T> {
        let (leaf, above) = trail.upwards();
        let (nodes, learner) = self.learner(trail.path().iter().copied());
        learner.specialised(
            #[inline(always)]
            |mut learner| learner.climb(nodes, leaf, above, symbol),
        )
    }

    /// The prediction along a [`complete`](Self::complete) path.
    #[inline(always)]
    pub fn forecast(&self, trail: &mut Trail<T>, symbol: u32) -> T::Lanes {
        let above = trail.nodes[..trail.len - 1].iter().rev().copied();
        trail.leaf = trail.nodes[trail.len - 1];
        self.forecast_upwards(trail.leaf, above, symbol, &mut trail.mixed, &mut trail.inner)
    }

    #[inline(always)]
    pub(in crate::tree) fn forecast_upwards(
        &self,
        leaf: u32,
        above: impl Iterator<Item = u32>,
        symbol: u32,
        mixed: &mut [(u32, T::Lanes)],
        inner: &mut usize,
    ) -> T::Lanes {
        let (mut lanes, mut count) = (self.at_leaf(leaf, symbol), 0);
        let (nodes, prior) = (&self.nodes[..], self.prior());
        for index in above.take_while(|_| R::MIXES) {
            mixed[count] = (index, lanes);
            count += 1;
            lanes = prior.mix(
                &self.rule,
                &nodes[index as usize],
                &self.entries,
                &self.spill,
                symbol,
                lanes,
            );
        }
        *inner = count;
        lanes
    }

    /// Learns `symbol` after a [`forecast`](Self::forecast), which with a sparse tally must have
    /// asked about that symbol.
    #[inline(always)]
    pub fn absorb(&mut self, trail: &Trail<T>, symbol: u32) {
        let mixed = &trail.mixed[..trail.inner];
        let path = mixed.iter().map(|&(index, _)| index).chain([trail.leaf]);
        let (nodes, mut learner) = self.learner(path);
        learner.learn_leaf(&mut nodes[trail.leaf as usize], symbol);
        for (index, deeper) in mixed {
            let node = &mut nodes[*index as usize];
            if node.levels > 0 {
                learner.learn(node, symbol, T::lane(deeper, symbol));
            }
        }
    }

    /// All nodes, and what those on `path` need to learn. No others may change.
    #[inline(always)]
    pub(in crate::tree) fn learner(
        &mut self,
        path: impl Iterator<Item = u32> + Clone,
    ) -> (&mut [Node<T, R::Weight>], Learner<'_, R>) {
        let (prior, kept) = (self.prior(), 1.0 - self.settings.discount);
        let discounts = kept < 1.0;
        let Self { rule, nodes, entries, spill, .. } = self;
        let runs = path.clone().take_while(|_| R::SPILLS).map(|index| &nodes[index as usize]);
        let spill = spill.edit_many(runs.flat_map(|node| R::spilled(node.weight, node.levels)));
        (nodes.edit_many(path), Learner { rule, prior, kept, discounts, entries, spill })
    }

    #[inline(always)]
    fn at_leaf(&self, leaf: u32, symbol: u32) -> T::Lanes {
        let tally = &self.nodes[leaf as usize].tally;
        self.prior().own(tally, &self.entries, symbol)
    }

    #[inline(always)]
    fn mix(&self, node: &Node<T, R::Weight>, symbol: u32, deeper: T::Lanes) -> T::Lanes {
        self.prior().mix(&self.rule, node, &self.entries, &self.spill, symbol, deeper)
    }

    #[inline(always)]
    fn prior(&self) -> Prior {
        Prior { each: self.settings.alpha, total: self.pseudo_total() }
    }

    #[inline(always)]
    pub(in crate::tree) fn pseudo_total(&self) -> f64 {
        self.settings.alpha * f64::from(self.settings.alphabet)
    }

    /// Fills `out` with the probability of each symbol after `context`.
    pub fn distribution(
        &self,
        trail: &mut Trail<T>,
        root: usize,
        context: Context,
        out: &mut [f64],
    ) {
        if T::DENSE {
            return out
                .copy_from_slice(&self.predict(trail, root, context, 0).as_ref()[..out.len()]);
        }
        self.locate(trail, root, context);
        out.fill(0.0);
        // From the root down: the share that reaches a node, and what every symbol has gained.
        let (mut reaching, mut common) = (1.0, 0.0);
        for (at, &index) in trail.path().iter().enumerate() {
            let node = match trail.fork {
                Some(fork) if at + 1 == trail.len => self.cut(index, fork, context.len)[0],
                _ => self.nodes[index as usize],
            };
            let shares = match node.levels {
                0 => continue,
                _ if u32::from(node.depth) == context.len => {
                    Shares { stop: 1.0, go: 0.0, sum: 1.0 }
                }
                levels => self.rule.shares(node.weight, levels, &self.spill),
            };
            let (per_count, go) = self.prior().factors(&node.tally, shares);
            let unit = reaching * per_count;
            node.tally
                .for_each(&self.entries, &mut |symbol, count| out[symbol as usize] += unit * count);
            common += unit * self.settings.alpha;
            reaching *= go;
        }
        common += reaching / f64::from(self.settings.alphabet);
        out.iter_mut().for_each(|probability| *probability += common);
    }
}
