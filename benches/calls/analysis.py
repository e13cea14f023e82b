"""The analyses, the trees and sources that they give, and the plots."""

import itertools
import pickle
from functools import partial

import numpy as np

import contextree as ct
from calls import alternatives as plain
from calls.groups import group, markov


def changing(rng, symbols, alphabet):
    return np.hstack([markov(rng, symbols // 2, alphabet) for _ in range(2)])


def echo(rng, x):
    return np.roll(x, 2) * (rng.random(len(x)) < 0.5)


def flows(series, lags=16):
    return [plain.transfer_entropy(*pair, lags) for pair in itertools.permutations(series, 2)]


@group(symbols=10_000, alphabet=4)
def analyses(rng, symbols, alphabet):
    x = changing(rng, symbols, alphabet)
    y, rate, cut = echo(rng, x), partial(plain.entropy_rate, x), partial(plain.best_cut, x)
    series, flow = [x, y, rng.permutation(x)], partial(plain.transfer_entropy, x, y, 16)

    def bootstrap():
        return [plain.entropy_rate(x[at:]) for at in range(100)]

    yield "entropy_rate", lambda: ct.entropy_rate(x), rate
    yield "entropy_rate, running", lambda: ct.entropy_rate(x, running=True), rate
    yield "entropy_rate_posterior", lambda: ct.entropy_rate_posterior(x, 100), bootstrap
    yield "change_points", lambda: ct.change_points(x), cut
    yield "change_points and trees", lambda: ct.change_points(x).trees, cut
    yield "directed_information", lambda: ct.directed_information(x, y), flow
    yield "directed_information 3", lambda: ct.directed_information(x, y, estimator=3), flow
    yield "information_network", lambda: ct.information_network(series), partial(flows, series)
    chances, found = rng.dirichlet(np.ones(alphabet)), ct.change_points(x)
    pieces, costs = ct.sources.PiecewiseIID([chances], [symbols]), lambda: -np.log2(chances)[x]
    yield "Segmentation.to_source", found.to_source, lambda: np.bincount(x) / symbols
    yield "PiecewiseIID.sample", pieces.sample, lambda: rng.choice(alphabet, symbols, p=chances)
    yield "PiecewiseIID.surprisal", lambda: pieces.surprisal(x), costs
    yield "PiecewiseIID.code_length", lambda: pieces.code_length(x), lambda: costs().sum()


@group(series=3, lags=4)
def networks(rng, series, lags):
    rows = list(itertools.accumulate([markov(rng, 2000, 3)] * series, lambda x, _: echo(rng, x)))
    measure, theirs = lambda **it: ct.information_network(rows, **it), partial(flows, rows, lags)
    yield "information_network of a chain", partial(measure, max_lag=lags), theirs
    yield "information_network, direct", partial(measure, max_lag=lags, direct=True), theirs
    network = measure(max_lag=lags)
    yield "InformationNetwork.edges", network.edges, lambda: np.argwhere(network.p_values < 0.01)


@group(symbols=10_000, alphabet=4, depth=6)
def posteriors(rng, symbols, alphabet, depth):
    x, model = changing(rng, symbols, alphabet), ct.CTW(depth, alphabet)
    model.update(x)
    tree, rate = model.map_tree(), partial(plain.entropy_rate, x)
    source, table = tree.to_source(), dict(zip(tree.contexts, tree.distributions, strict=True))
    yield "CTW.map_tree", model.map_tree, rate
    yield "CTW.map_tree and distributions", lambda: model.map_tree().distributions, rate
    yield "CTW.top_trees", lambda: model.top_trees(10), rate
    yield "CTW.sample_trees", lambda: model.sample_trees(10), rate
    rows = table.values()
    yield "ContextTree.to_source", tree.to_source, lambda: [row / row.sum() for row in rows]
    yield "print ContextTree", tree.__str__, lambda: str(list(table.items())[:32])
    yield "pickle ContextTree", *(partial(pickle.dumps, it) for it in (tree, table))
    draw = partial(markov, rng, symbols, alphabet)
    yield "TreeSource.sample", lambda: source.sample(symbols), draw
    yield "TreeSource.surprisal", lambda: source.surprisal(x), rate
    yield "TreeSource.code_length", lambda: source.code_length(x), rate


@group(symbols=10_000, alphabet=4, series=4)
def plots(rng, symbols, alphabet, series):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    def drawn(plot):
        def draw():
            canvas = FigureCanvasAgg(Figure())
            plot(ax=canvas.figure.subplots())
            canvas.draw()

        return draw

    x, model = changing(rng, symbols, alphabet), ct.CTW(6, alphabet)
    model.update(x)
    tree, found = model.map_tree(), ct.change_points(x)
    windows = drawn(lambda ax: ax.plot(x.reshape(200, -1).mean(axis=1)))
    yield "plot.code_length", drawn(partial(ct.plot.code_length, x, ct.CTW(2, alphabet))), windows
    yield "plot.change_points", drawn(partial(ct.plot.change_points, x, found)), windows
    image = drawn(lambda ax: ax.imshow(tree.distributions))
    yield "plot.tree", drawn(partial(ct.plot.tree, tree)), image
    network = ct.information_network([np.roll(x[:1000] % 2, at) for at in range(series)], max_lag=2)
    image = drawn(lambda ax: ax.imshow(network.rates))
    yield "plot.network", drawn(partial(ct.plot.network, network)), image
