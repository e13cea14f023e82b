//! Predicting along a path, and learning one symbol on it.

use super::{Context, Node, Outcome, Rule, Shares, Tally, Trail, Tree};
use crate::Result;

const LEAF: Shares = Shares { stop: 1.0, go: 0.0, sum: 1.0 };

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
        let unseen = self.blend(&T::EMPTY, LEAF, symbol, T::Lanes::default());
        match (trail.path().last(), trail.fork) {
            (None, _) => unseen,
            (Some(_), None) => self.forecast(trail, symbol),
            (Some(&last), Some(fork)) => {
                let [upper, _] = self.cut(last, fork, context.len);
                self.mix_upwards(trail, symbol, self.mix(&upper, symbol, unseen))
            }
        }
    }

    /// Learns `symbol`, and returns what [`predict`](Self::predict) gave before.
    #[inline(always)]
    pub fn learn(
        &mut self,
        trail: &mut Trail<T>,
        root: usize,
        context: Context<'_>,
        symbol: u32,
    ) -> Result<T::Lanes> {
        self.locate(trail, root, context);
        self.complete(trail, root, context)?;
        let lanes = self.forecast(trail, symbol);
        self.absorb(trail, symbol);
        Ok(lanes)
    }

    /// The prediction along a [`complete`](Self::complete) path.
    #[inline(always)]
    pub fn forecast(&self, trail: &mut Trail<T>, symbol: u32) -> T::Lanes {
        let leaf = &self.nodes[trail.nodes[trail.len - 1] as usize];
        self.mix_upwards(trail, symbol, self.blend(&leaf.tally, LEAF, symbol, T::Lanes::default()))
    }

    /// Takes the prediction of the path's last node up to the root.
    #[inline(always)]
    fn mix_upwards(&self, trail: &mut Trail<T>, symbol: u32, mut lanes: T::Lanes) -> T::Lanes {
        if R::MIXES {
            let (nodes, inner) = (&self.nodes[..], trail.len - 1);
            for (&index, deeper) in
                trail.nodes[..inner].iter().zip(&mut trail.deeper[..inner]).rev()
            {
                *deeper = lanes;
                lanes = self.mix(&nodes[index as usize], symbol, lanes);
            }
        }
        lanes
    }

    #[inline(always)]
    fn mix(&self, node: &Node<T, R::Weight>, symbol: u32, deeper: T::Lanes) -> T::Lanes {
        if node.levels == 0 {
            return deeper;
        }
        let shares = self.rule.shares(node.weight, node.levels, &self.spill);
        self.blend(&node.tally, shares, symbol, deeper)
    }

    #[inline(always)]
    fn blend(&self, tally: &T, shares: Shares, symbol: u32, deeper: T::Lanes) -> T::Lanes {
        let (per_count, go) = self.factors(tally, shares);
        let mut lanes = tally.lanes(&self.entries, symbol);
        for (lane, deeper) in lanes.as_mut().iter_mut().zip(deeper.as_ref()) {
            *lane = (*lane + self.settings.alpha) * per_count + go * deeper;
        }
        lanes
    }

    /// What multiplies a node's counts, and what its deeper nodes' prediction, by one division.
    #[inline(always)]
    fn factors(&self, tally: &T, shares: Shares) -> (f64, f64) {
        let total = tally.total() + self.pseudo_total();
        let unit = 1.0 / (shares.sum * total);
        (shares.stop * unit, shares.go * total * unit)
    }

    #[inline(always)]
    pub(super) fn pseudo_total(&self) -> f64 {
        self.settings.alpha * f64::from(self.settings.alphabet)
    }

    /// Learns `symbol` after a [`forecast`](Self::forecast), which with a sparse tally must have
    /// asked about that symbol.
    #[inline(always)]
    pub fn absorb(&mut self, trail: &Trail<T>, symbol: u32) {
        if self.settings.discount > 0.0 {
            self.absorb_with::<true>(trail, symbol);
        } else {
            self.absorb_with::<false>(trail, symbol);
        }
    }

    #[inline(always)]
    fn absorb_with<const DISCOUNTS: bool>(&mut self, trail: &Trail<T>, symbol: u32) {
        let (alpha, pseudo_total) = (self.settings.alpha, self.pseudo_total());
        let kept = 1.0 - self.settings.discount;
        let Self { rule, nodes, entries, spill, .. } = self;
        let Some((&leaf, inner)) = trail.path().split_last() else { return };
        let nodes = nodes.edit_many(trail.path().iter().copied());
        let mut count = |tally: &mut T| {
            if !DISCOUNTS {
                return tally.add(entries, symbol, 1.0);
            }
            let old = T::lane(&tally.lanes(entries, symbol), symbol);
            tally.scale(entries, kept);
            tally.add(entries, symbol, 1.0);
            old
        };
        let leaf = &mut nodes[leaf as usize];
        count(&mut leaf.tally);
        rule.learn_leaf(&mut leaf.weight);
        if !R::MIXES {
            return;
        }
        for (&index, deeper) in inner.iter().zip(&trail.deeper) {
            let node = &mut nodes[index as usize];
            if node.levels > 0 {
                let total = node.tally.total() + pseudo_total;
                let own = count(&mut node.tally) + alpha;
                let seen = Outcome { own, total, deeper: T::lane(deeper, symbol) };
                rule.learn(&mut node.weight, node.levels, spill, seen);
            }
        }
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
                _ if u32::from(node.depth) == context.len => LEAF,
                levels => self.rule.shares(node.weight, levels, &self.spill),
            };
            let (per_count, go) = self.factors(&node.tally, shares);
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
