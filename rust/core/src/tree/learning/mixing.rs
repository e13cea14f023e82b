//! Predicting along a path, and learning one symbol on it.

use super::path::TreePath;
use crate::Result;
use crate::tree::nodes::update::{Blend, NodeUpdater, leaf_pw};
use crate::tree::rules::rule::Shares;
use crate::tree::{ContextBits, Counts, Node, NodeEstimator, Prediction, Rule, Tree};

type NodeUnder<T, R> = Node<T, <R as Rule>::Weight>;

impl<T: Counts, R: Rule, E: NodeEstimator> Tree<T, R, E> {
    /// The probabilities after `context`: of every symbol with dense counts, or else of `symbol`.
    #[inline(always)]
    pub fn predict(
        &self,
        path: &mut TreePath<T>,
        root: usize,
        context: ContextBits<'_>,
        symbol: u32,
    ) -> T::PerSymbol {
        self.locate(path, root, context);
        self.predict_located(path, context.len, symbol)
    }

    /// Does [`predict`](Self::predict) for a context that the tree has not seen past `known` bits.
    pub fn predict_from_nearest(
        &self,
        path: &mut TreePath<T>,
        root: usize,
        context: ContextBits<'_>,
        known: u32,
        symbol: u32,
    ) -> T::PerSymbol {
        self.locate(path, root, context);
        if path.len > 0 && known < path.fork.unwrap_or(context.len) {
            self.fork_at(path, known);
        }
        self.predict_located(path, context.len, symbol)
    }

    #[inline(always)]
    fn predict_located(&self, path: &TreePath<T>, len: u32, symbol: u32) -> T::PerSymbol {
        let unseen = leaf_pw(self.estimator, &T::EMPTY, &[], symbol);
        if path.len == 0 {
            return unseen;
        }
        let (last, above) = path.upwards();
        let deepest = match path.fork {
            Some(fork) => self.mix(&self.cut(last, fork, len)[0], symbol, unseen),
            None => self.at_leaf(last, symbol),
        };
        above.fold(deepest, |child_pw, index| {
            self.mix(&self.nodes[index as usize], symbol, child_pw)
        })
    }

    /// Learns `symbol`, and returns the probability that it had.
    #[inline(always)]
    pub fn learn(
        &mut self,
        path: &mut TreePath<T>,
        root: usize,
        context: ContextBits<'_>,
        symbol: u32,
    ) -> Result<f64> {
        self.locate(path, root, context);
        self.complete(path, root, context)?;
        Ok(self.learn_along(path, symbol).observed)
    }

    /// Does [`predict_path`](Self::predict_path) and [`update_path`](Self::update_path) in one
    /// pass.
    #[inline(always)]
    pub fn learn_along(&mut self, path: &mut TreePath<T>, symbol: u32) -> Prediction<T> {
        let (leaf, above) = path.upwards();
        let (nodes, updater) = self.updater(path.nodes().iter().copied());
        updater.specialised(
            #[inline(always)]
            |mut updater| updater.climb(nodes, leaf, above, symbol),
        )
    }

    /// The prediction along a [`complete`](Self::complete) path.
    #[inline(always)]
    pub fn predict_path(&self, path: &mut TreePath<T>, symbol: u32) -> T::PerSymbol {
        path.leaf = path.nodes[path.len - 1];
        let above = path.nodes[..path.len - 1].iter().rev().copied();
        self.predict_upwards(path.leaf, above, symbol, &mut path.mixed, &mut path.inner)
    }

    #[inline(always)]
    pub(in crate::tree) fn predict_upwards(
        &self,
        leaf: u32,
        above: impl Iterator<Item = u32>,
        symbol: u32,
        mixed: &mut [(u32, T::PerSymbol)],
        inner: &mut usize,
    ) -> T::PerSymbol {
        let (mut pw, mut count) = (self.at_leaf(leaf, symbol), 0);
        let nodes = &self.nodes[..];
        for index in above.take_while(|_| R::MIXES) {
            mixed[count] = (index, pw);
            count += 1;
            pw = self.mix(&nodes[index as usize], symbol, pw);
        }
        *inner = count;
        pw
    }

    /// Learns `symbol` after a [`predict_path`](Self::predict_path), which with sparse counts must
    /// have asked about that symbol.
    #[inline(always)]
    pub fn update_path(&mut self, path: &TreePath<T>, symbol: u32) {
        let mixed = &path.mixed[..path.inner];
        let changed = mixed.iter().map(|&(index, _)| index).chain([path.leaf]);
        let (nodes, mut updater) = self.updater(changed);
        updater.learn_leaf(&mut nodes[path.leaf as usize], symbol);
        for (index, child_pw) in mixed {
            let node = &mut nodes[*index as usize];
            if node.levels > 0 {
                updater.learn(node, symbol, T::pick(child_pw, symbol));
            }
        }
    }

    /// All nodes, and what those in `changed` need to learn. No others may change.
    #[inline(always)]
    pub(in crate::tree) fn updater(
        &mut self,
        changed: impl Iterator<Item = u32> + Clone,
    ) -> (&mut [NodeUnder<T, R>], NodeUpdater<'_, R, E>) {
        let (estimator, kept) = (self.estimator, 1.0 - self.settings.discount);
        let discounts = kept < 1.0;
        let Self { rule, nodes, entries, level_weights, .. } = self;
        let runs =
            changed.clone().take_while(|_| R::WEIGHT_PER_LEVEL).map(|index| &nodes[index as usize]);
        let level_weights =
            level_weights.edit_many(runs.flat_map(|node| R::level_range(node.weight, node.levels)));
        (
            nodes.edit_many(changed),
            NodeUpdater { rule, estimator, kept, discounts, entries, level_weights },
        )
    }

    #[inline(always)]
    fn at_leaf(&self, leaf: u32, symbol: u32) -> T::PerSymbol {
        let counts = &self.nodes[leaf as usize].counts;
        leaf_pw(self.estimator, counts, &self.entries, symbol)
    }

    #[inline(always)]
    fn mix(&self, node: &Node<T, R::Weight>, symbol: u32, child_pw: T::PerSymbol) -> T::PerSymbol {
        if node.levels == 0 || self.rule.is_negligible(node.weight) {
            return child_pw;
        }
        let shares = self.rule.shares(node.weight, node.levels, &self.level_weights);
        let blend = Blend::new(self.estimator, &node.counts, shares);
        blend.pw_each::<T>(node.counts.per_symbol(&self.entries, symbol), child_pw)
    }

    /// The nodes with levels on a located path, from the root down, each with its shares. If the
    /// path forks, the last is the upper half of the node that it leaves.
    #[inline(always)]
    pub fn shares_along(
        &self,
        nodes: &[u32],
        fork: Option<u32>,
        len: u32,
    ) -> impl DoubleEndedIterator<Item = (u32, T, Shares)> {
        nodes.iter().enumerate().filter_map(move |(at, &index)| {
            let node = match fork {
                Some(fork) if at + 1 == nodes.len() => self.cut(index, fork, len)[0],
                _ => self.nodes[index as usize],
            };
            let shares = match node.levels {
                0 => return None,
                _ if u32::from(node.depth) == len => Shares { stop: 1.0, descend: 0.0, sum: 1.0 },
                levels => self.rule.shares(node.weight, levels, &self.level_weights),
            };
            Some((index, node.counts, shares))
        })
    }

    /// Fills `out` with the probability of each symbol after `context`.
    pub fn distribution(
        &self,
        path: &mut TreePath<T>,
        root: usize,
        context: ContextBits,
        out: &mut [f64],
    ) {
        if T::DENSE {
            return out
                .copy_from_slice(&self.predict(path, root, context, 0).as_ref()[..out.len()]);
        }
        self.locate(path, root, context);
        out.fill(0.0);
        // From the root down: the share that reaches a node, and what every symbol has gained.
        let (mut reaching, mut common) = (1.0, 0.0);
        for (_, counts, shares) in self.shares_along(path.nodes(), path.fork, context.len) {
            let blend = Blend::new(self.estimator, &counts, shares);
            let unit = reaching * blend.per_count;
            self.add_counts(&counts, unit, out);
            common += unit * blend.pseudo_count;
            reaching *= blend.descend;
        }
        common += reaching / f64::from(self.settings.alphabet);
        out.iter_mut().for_each(|probability| *probability += common);
    }

    /// Adds `unit` times each symbol's effective count to its place in `out`.
    #[inline(always)]
    pub(super) fn add_counts(&self, counts: &T, unit: f64, out: &mut [f64]) {
        counts.for_each(&self.entries, &mut |symbol, count| {
            out[symbol as usize] += unit * self.estimator.effective_count(count);
        });
    }
}
