//! Predicting along a path, and learning one symbol on it.

use super::path::TreePath;
use crate::Result;
use crate::tree::nodes::update::{Blend, NodeUpdater, leaf_pw, pair_mut};
use crate::tree::rules::rule::Shares;
use crate::tree::{ContextBits, CountEntry, Counts, Node, NodeEstimator, Prediction, Rule, Tree};

type NodeUnder<T, R> = Node<T, <R as Rule>::Weight>;

/// An inner node's prediction.
#[inline(always)]
fn mix<T: Counts, R: Rule>(
    rule: &R,
    estimator: impl NodeEstimator,
    (entries, level_weights): (&[CountEntry], &[f64]),
    node: &NodeUnder<T, R>,
    symbol: u32,
    child_pw: T::PerSymbol,
) -> T::PerSymbol {
    if node.levels == 0 || rule.is_negligible(node.weight) {
        return child_pw;
    }
    let shares = rule.shares(node.weight, node.levels, level_weights);
    let blend = Blend::new(estimator, &node.counts, shares);
    blend.pw_each::<T>(node.counts.per_symbol(entries, symbol), child_pw)
}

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
        let (nodes, updater) = self.updater(changed);
        updater.specialised(
            #[inline(always)]
            |mut updater| {
                updater.learn_leaf(&mut nodes[path.leaf as usize], symbol);
                let (pairs, last) = mixed.as_chunks();
                for [(lower, its_child), (upper, upper_child)] in pairs {
                    let [lower, upper] = pair_mut(nodes, *lower, *upper);
                    let child_pw = [T::pick(its_child, symbol), T::pick(upper_child, symbol)];
                    if R::can_pair(lower.levels) & R::can_pair(upper.levels) {
                        updater.learn_pair([lower, upper], symbol, child_pw);
                    } else {
                        updater.learn_any(lower, symbol, child_pw[0]);
                        updater.learn_any(upper, symbol, child_pw[1]);
                    }
                }
                if let [(index, child_pw)] = last {
                    updater.learn_any(
                        &mut nodes[*index as usize],
                        symbol,
                        T::pick(child_pw, symbol),
                    );
                }
            },
        );
    }

    /// Does [`update_path`](Self::update_path) and then [`predict_path`](Self::predict_path) for
    /// each path and its symbol, in one pass, and passes each new prediction to `record`.
    #[inline(always)]
    pub fn update_and_predict(
        &mut self,
        paths: &mut [TreePath<T>],
        symbol_of: impl Fn(usize) -> u32,
        mut record: impl FnMut(usize, T::PerSymbol),
    ) {
        let (nodes, updater) = self.updater(paths.iter().flat_map(|path| path.nodes()).copied());
        updater.specialised(
            #[inline(always)]
            |mut updater| {
                for (at, path) in paths.iter_mut().enumerate() {
                    let (symbol, leaf) = (symbol_of(at), &mut nodes[path.leaf as usize]);
                    updater.learn_leaf(leaf, symbol);
                    let mut pw = leaf_pw(updater.estimator, &leaf.counts, updater.entries, symbol);
                    for (index, child_pw) in &mut path.mixed[..path.inner] {
                        let node = &mut nodes[*index as usize];
                        if node.levels > 0 {
                            updater.learn(node, symbol, T::pick(child_pw, symbol));
                            *child_pw = pw;
                            let (rule, weights) = (&*updater.rule, &*updater.level_weights);
                            pw = mix(
                                rule,
                                updater.estimator,
                                (updater.entries, weights),
                                node,
                                symbol,
                                pw,
                            );
                        }
                    }
                    record(at, pw);
                }
            },
        );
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
        mix(
            &self.rule,
            self.estimator,
            (&self.entries, &self.level_weights),
            node,
            symbol,
            child_pw,
        )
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
