"""Accuracy and speed on words, spike trains, entropy rates and change points, beside alternatives.

CORPUS is the folder of corpora, of which this reads large/dickens.
"""

import argparse
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import sequence_tasks as tasks
from report import print_table
from timing import cpu_seconds

import contextree as ct

Row = tuple[str, str, str]
REPEATS = 3


def timed(*works: Callable[[], object]) -> list[float]:
    """The median CPU time of each. Their runs alternate, so that a busy machine slows all."""
    runs = [[cpu_seconds(work) for work in works] for _ in range(REPEATS)]
    return [statistics.median(times) for times in zip(*runs, strict=True)]


def word_rows(corpus: Path) -> Iterator[Row]:
    everything = tasks.sentences(corpus / "large/dickens")
    words = sorted({word for sentence in everything for word in sentence})
    train, test = [each for at, each in enumerate(everything) if at % 10 != 9], everything[9::10]
    length, rival = sum(map(len, test)), partial(tasks.KneserNey, train, len(words))
    theirs = rival().bits(test) / length

    def learned(depth: int) -> ct.Estimator:
        model = ct.HierarchicalCTW(depth, words)
        model.update_many(train)
        return model

    depths = (2, 3, 5)
    rival_time, *times = timed(rival, *(partial(learned, depth) for depth in depths))
    for depth, seconds in zip(depths, times, strict=True):
        bits = learned(depth).score_many(test).sum() / length
        yield (
            f"Bits a word, depth {depth}",
            f"{bits:.3f}",
            f"Kneser–Ney: {theirs:.3f} (× {bits / theirs:.4f})",
        )
        yield (
            f"Learning, depth {depth}",
            f"{seconds:.3f} s",
            f"Kneser–Ney: {rival_time:.2f} s ({rival_time / seconds:.1f} × as long)",
        )
    model, decomposed = learned(3), ct.DecomposedCTW(2, words)
    decomposed.update([word for sentence in train for word in sentence])

    def ask(model: ct.Estimator, query: Callable[[], object], times: int) -> None:
        for sentence in test[:times]:
            model.observe(sentence[:3])
            query()

    top, predict = timed(
        partial(ask, model, partial(model.top, 10), 1000),
        partial(ask, decomposed, decomposed.predict, 50),
    )
    top, predict = top / 1000, predict / 50
    yield (
        "`top(10)`, depth 3",
        f"{top * 1e6:.0f} µs",
        f"`DecomposedCTW.predict`: {predict * 1e6:,.0f} µs (× {top / predict:.4f})",
    )


def network_rows(runs: int = 100) -> Iterator[Row]:
    areas, rival_areas, found, false = [], [], [], 0
    for seed in range(runs):
        trains, lags = tasks.spike_trains(seed)
        network = ct.information_network(trains)
        areas.append(tasks.area_under_curve(network.rates, lags))
        are_true = [lags[edge] > 0 for edge in network.edges()]
        found.append(sum(are_true) / np.count_nonzero(lags))
        false += not all(are_true)
        if seed < 10:
            rival_areas.append(tasks.area_under_curve(tasks.plug_in_transfer_entropy(trains), lags))
    yield (
        "Area under the curve, first 10 runs",
        f"{np.mean(areas[:10]):.3f}",
        f"Plug-in: {np.mean(rival_areas):.3f}",
    )
    yield f"Area under the curve, {runs} runs", f"{np.mean(areas):.3f}", ""
    yield "Links that `edges()` finds", f"{np.mean(found):.0%}", ""
    yield "Runs with a false edge", f"{false} of {runs}", ""
    for max_lag in 5, 16:
        ours = partial(ct.information_network, trains, max_lag=max_lag, threads=1)
        seconds, theirs = timed(ours, partial(tasks.plug_in_transfer_entropy, trains, max_lag))
        yield f"12 trains, {max_lag} lags", f"{seconds:.3f} s", f"Plug-in: {theirs:.3f} s"
    hundred = partial(ct.information_network, tasks.spike_trains(0, 100, 125)[0], threads=1)
    yield "100 trains, 16 lags", f"{cpu_seconds(hundred):.1f} s", ""


def entropy_rows(runs: int = 1000) -> Iterator[Row]:
    truth = tasks.true_rate(tasks.FOUR_LEAVES)
    samples = [tasks.FOUR_LEAVES.sample(300, seed=seed) for seed in range(runs)]
    ours, theirs = (
        np.sqrt(np.mean([(ct.entropy_rate(x, estimator=name) - truth) ** 2 for x in samples]))
        for name in ("posterior", "code_length")
    )
    yield (
        "Root mean square error, 300 symbols",
        f"{ours:.4f}",
        f"Code length: {theirs:.4f} (× {ours / theirs:.2f})",
    )
    ranges = np.array(
        [np.quantile(ct.entropy_rate_posterior(x, seed=0), [0.025, 0.975]) for x in samples]
    )
    yield (
        "95% intervals that hold the truth",
        f"{np.mean((ranges[:, 0] <= truth) & (truth <= ranges[:, 1])):.1%}",
        "",
    )


def change_rows() -> Iterator[Row]:
    for n, runs in (1000, 200), (10_000, 200), (100_000, 50):
        samples = (
            each.sample(n, seed=at) for each in tasks.STATIONARY.values() for at in range(runs)
        )
        alarms = [len(ct.change_points(x).positions) > 0 for x in samples]
        yield f"A false change, {n:,} symbols", f"{sum(alarms)} of {len(alarms)}", ""
    sources = [tasks.FOUR_LEAVES, ct.sources.TreeSource({(0,): 0.6, (1,): 0.4})] * 2
    for n in 10**6, 10**7:
        x = np.concatenate([source.sample(n // 4, seed=at) for at, source in enumerate(sources)])
        assert np.allclose(ct.change_points(x).positions, np.arange(1, 4) * n / 4, 0, 500)
        passes = (
            lambda x=x, name=name: getattr(ct.CTW(8), name)(x) for name in ("surprisal", "update")
        )
        seconds, stepping, counting = timed(partial(ct.change_points, x), *passes)
        yield (
            f"Three changes in {n:,} bits",
            f"{seconds:.3f} s",
            f"{seconds / stepping:.1f} × `CTW(8).surprisal`, {seconds / counting:.0f} × `update`",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    parser.add_argument("--only", choices=["words", "network", "entropy", "changes"])
    arguments = parser.parse_args()
    tables = {
        "words": partial(word_rows, arguments.corpus),
        "network": network_rows,
        "entropy": entropy_rows,
        "changes": change_rows,
    }
    for name, rows in tables.items():
        if arguments.only in (None, name):
            print_table(("Measure", "contextree", "Beside"), rows())
