"""Directed information between every two of many series."""

import sys
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import amount, checked_threads, real, whole
from contextree._native import analysis as native
from contextree._native.model import DEFAULT_MAX_BYTES
from contextree._pickles import reduced
from contextree.analysis._symbols import Reading, read

type Query = tuple[list[int], int, list[int]]

_MAX_SERIES = 4096
_RIVALS = 6  # the most sources on which `direct` conditions
_BATCH = 256  # the most queries whose answers are held at once
_BAR = 30  # the characters of the progress bar


@dataclass(frozen=True, eq=False, repr=False)
class InformationNetwork:
    """What the past of each series tells about the present of each other.

    The arrays are square, and go from the row's series to the column's. `print` lists the edges.

    Attributes
    ----------
    names
        The series' names, or their numbers.
    rates
        Bits per symbol. The diagonal is 0.
    p_values
        For each pair by itself, the chance of as much evidence where nothing flows.
    lags
        The lag that tells most. It means something only where the p-value is small.

    >>> import contextree as ct
    >>> x = ct.sources.PiecewiseIID([0.5], [1003]).sample(seed=0)
    >>> ct.information_network([x[3:], x[:-3]]).lags[0, 1].item()
    3
    """

    names: tuple[Hashable, ...]
    rates: NDArray[np.float64]
    p_values: NDArray[np.float64]
    lags: NDArray[np.int64]

    def edges(self, level: float = 0.05) -> list[tuple[Hashable, Hashable]]:
        """The names of each source and target between which something flows, strongest first.

        The chance of any false edge in the whole network is at most `level`, by Holm's method.

        >>> import contextree as ct
        >>> x = ct.sources.PiecewiseIID([0.5], [1003]).sample(seed=0)
        >>> ct.information_network({"early": x[3:], "late": x[:-3]}).edges()
        [('early', 'late')]
        """
        return [(self.names[row], self.names[column]) for row, column in self._edges(level)]

    def _edges(self, level: float) -> list[tuple[int, int]]:
        if not 0 < real("level", level) < 1:
            raise ValueError(f"level must be above 0 and below 1, not {level}")
        count = len(self.names)
        rows, columns = np.nonzero((self.p_values <= level) & ~np.eye(count, dtype=bool))
        order = np.argsort(self.p_values[rows, columns], kind="stable")
        tests_left = count * (count - 1) - np.arange(len(order))
        passes = self.p_values[rows, columns][order] * tests_left <= level
        kept = order[np.logical_and.accumulate(passes)]
        pairs = zip(rows[kept].tolist(), columns[kept].tolist(), strict=True)
        return sorted(pairs, key=lambda pair: -self.rates[pair])

    def __reduce__(self) -> tuple[Any, ...]:
        tables = (self.rates, self.p_values, self.lags)
        return reduced(self, (self.names, *(tuple(map(tuple, each.tolist())) for each in tables)))

    @classmethod
    def _from_saved(cls, names: Any, rates: Any, p_values: Any, lags: Any) -> Self:
        return cls(names, np.array(rates), np.array(p_values), np.array(lags, np.int64))

    def __repr__(self) -> str:
        return f"<InformationNetwork: {len(self.names)} series, {len(self.edges())} edges>"

    def __str__(self) -> str:
        table = [["from", "to", "lag", "bits", "p-value"]]
        for pair in self._edges(0.05):
            numbers = str(self.lags[pair]), f"{self.rates[pair]:.4f}", f"{self.p_values[pair]:.0e}"
            table.append([*(str(self.names[at]) for at in pair), *numbers])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, widths, strict=True)) for row in table)


def information_network(
    series: object,
    *,
    max_lag: int = 16,
    direct: bool = False,
    threads: int = 0,
    progress: bool | None = None,
) -> InformationNetwork:
    """The directed information from the past of each series to the present of each other.

    Parameters
    ----------
    series
        Two or more sequences of one length: the rows of an array, the columns of a DataFrame, a
        list or a dict. Each may have gaps, or be a list of trials.
    max_lag
        The longest delay to look for.
    direct
        Measure each edge again, given up to six of the strongest other sources of its target.
        That removes the edges which only reflect a chain or a common cause among the series.
    threads
        How many to use, or 0 for one on each core. The result is the same.
    progress
        Whether to draw a bar on standard error; by default, if that is a terminal.

    >>> import contextree as ct
    >>> x = ct.sources.PiecewiseIID([0.5], [1003]).sample(seed=0)
    >>> ct.information_network([x[3:], x[:-3]]).rates.round(1).tolist()
    [[0.0, 1.0], [0.0, 0.0]]
    """
    names, members = named_series("series", series)
    if not 2 <= len(names) <= _MAX_SERIES:
        raise ValueError(f"series must hold from 2 to {_MAX_SERIES} sequences, not {len(names)}")
    threads, everyone = checked_threads(threads), range(len(names))
    readings = {f"series {name!r}": each for name, each in zip(names, members, strict=True)}
    flows = prepared({name: read(name, x, None) for name, x in readings.items()}, False, max_lag)
    shape = (len(names), len(names))
    network = InformationNetwork(names, np.zeros(shape), np.ones(shape), np.zeros(shape, np.int64))
    shows = bool(sys.stderr and sys.stderr.isatty()) if progress is None else progress
    queries: list[Query] = [([at for at in everyone if at != to], to, []) for to in everyone]
    _measure(network, flows, queries, threads, shows)
    if direct:
        edges, pairwise = network._edges(0.05), network.p_values.copy()
        sources: list[list[int]] = [[] for _ in everyone]
        for at, to in edges:
            sources[to].append(at)
        strongest = [each[: _RIVALS + 1] for each in sources]
        rivals = {(at, to): [each for each in strongest[to] if each != at] for at, to in edges}
        queries = [([at], to, given[:_RIVALS]) for (at, to), given in rivals.items() if given]
        _measure(network, flows, queries, threads, shows)
        np.maximum(network.p_values, pairwise, out=network.p_values)
    return network


def named_series(name: str, series: Any) -> tuple[tuple[Hashable, ...], list[Any]]:
    """The names and the sequences of a table's columns, a dict, or rows."""
    if hasattr(series, "columns"):
        names = list(getattr(series, "column_names", series.columns))
        if len(set(names)) < len(names):
            raise ValueError(f"{name} has two columns of one name; rename them")
        return tuple(names), [series[each] for each in names]
    if isinstance(series, np.ndarray) and series.dtype.names:
        return series.dtype.names, [series[each] for each in series.dtype.names]
    if isinstance(series, Mapping):
        return tuple(series), list(series.values())
    if isinstance(series, np.ndarray) and series.ndim == 2 and series.shape[0] > series.shape[1]:
        raise ValueError(
            f"{name} has {series.shape[0]} rows of {series.shape[1]} symbols, and each row is one "
            f"series; pass {name}.T if the columns are, or else list({name})"
        )
    is_listed = isinstance(series, Iterable) and not isinstance(series, str | bytes)
    members = list(series) if is_listed else [None]
    if not all(isinstance(each, Iterable) for each in members):
        raise TypeError(f"{name} must be a list of sequences; for one, pass [x]")
    return tuple(range(len(members))), members


def check_aligned(readings: Mapping[str, Reading]) -> None:
    """Refuses series whose times do not match."""
    (first, model), *others = readings.items()
    for name, reading in others:
        if len(reading.indices) != len(model.indices):
            raise ValueError(
                f"{first} has {len(model.indices)} symbols and {name} has "
                f"{len(reading.indices)}; cut them to one length"
            )
        if reading.ends != model.ends:
            raise ValueError(f"{first} and {name} must hold sequences of the same lengths")


def prepared(
    readings: Mapping[str, Reading],
    has_present: bool,
    max_lag: int,
    max_bytes: int | None = DEFAULT_MAX_BYTES,
) -> native.Flows:
    """The series in the core, with their trials so far apart that no lag reaches across."""
    max_lag = whole("max_lag", max_lag, 1, native.MAX_LAG)
    check_aligned(readings)
    series = [(each.separated(max_lag), each.alphabet.size) for each in readings.values()]
    return native.Flows(series, has_present, max_lag, amount("max_bytes", max_bytes))


def _measure(
    network: InformationNetwork,
    flows: native.Flows,
    queries: list[Query],
    threads: int,
    shows: bool,
) -> None:
    """Fills in the network's entries for the queries."""
    step = min(max(8, threads, len(queries) // _BAR if shows else len(queries)), _BATCH)
    try:
        for done in range(0, len(queries), step):
            if shows:
                bar = "#" * (_BAR * done // len(queries))
                print(
                    f"\r[{bar:{_BAR}}] {done}/{len(queries)}", end="", file=sys.stderr, flush=True
                )
            batch = queries[done : done + step]
            pairs = [(at, target) for sources, target, _ in batch for at in sources]
            for pair, flow in zip(pairs, flows.measure(batch, threads), strict=True):
                network.rates[pair], network.p_values[pair], network.lags[pair] = flow
    finally:
        if shows:
            print(f"\r{'':{_BAR + 20}}\r", end="", file=sys.stderr, flush=True)
