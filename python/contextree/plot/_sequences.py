"""Pictures along a sequence. They draw a few hundred windows, whatever its length."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from contextree import analysis
from contextree._arguments import whole
from contextree.analysis._symbols import read
from contextree.plot._axes import legend_above, literal, new_axes, text_of
from contextree.sequences import Estimator
from contextree.sequences._leaves import commonest
from contextree.sequences._posterior import labels_of
from contextree.sources import PiecewiseIID, TreeSource

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type Scorer = Estimator | PiecewiseIID | TreeSource

_WINDOWS = 200
_SHORTEST_WINDOW = 20
_SYMBOLS = 6  # the most that get a line
_MARKED = 50  # more changes than this get a tick each, not a line


def code_length(
    x: object,
    models: Scorer | Iterable[Scorer] | Mapping[str, Scorer],
    *,
    baseline: Scorer | None = None,
    cumulative: bool = False,
    window: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot what each model pays along `x`. The models are left as they were.

    Parameters
    ----------
    x
        A sequence of symbols.
    models
        Estimators or sources. A mapping gives their names, which are shown as plain text.
    baseline
        A model whose cost is subtracted. With the true source, the plot shows redundancy.
    cumulative
        Plot the bits so far, not the bits per symbol in each window.
    window
        The symbols in a window; by default a 200th of all, and 20 at least.

    >>> import contextree as ct
    >>> ax = ct.plot.code_length([0, 1] * 500, [ct.KT(), ct.CTW(4)])
    >>> [line.get_label() for line in ax.lines]
    ['KT', 'CTW(4)']
    """
    x = list(x) if isinstance(x, Iterator) else x
    if isinstance(models, Mapping):
        named = [(literal(name), model) for name, model in models.items()]
    else:
        several = models if isinstance(models, Iterable) else [models]
        named = [(_name(model), model) for model in several]
    if not named:
        raise ValueError("models is empty; pass one or more estimators or sources")
    floor = 0.0 if baseline is None else _costs(baseline, x)
    curves = []
    for name, model in named:
        costs = _costs(model, x) - floor
        edges = _edges(len(costs), window)
        curves.append((name, np.add.reduceat(costs, edges[:-1])))
    ax = ax or new_axes()
    for name, bits in curves:
        if cumulative:
            ax.plot(edges, np.cumsum([0, *bits]), label=name)
        else:
            marker = "o" if len(bits) == 1 else ""
            ax.plot(_middles(edges), bits / np.diff(edges), label=name, lw=1.2, marker=marker)
    unit = "bits so far" if cumulative else "bits per symbol"
    _finish(ax, edges[-1], unit if baseline is None else f"{unit}, over {_name(baseline)}")
    legend_above(ax, 4)
    return ax


def change_points(
    x: object,
    segmentation: analysis.Segmentation | None = None,
    *,
    window: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each piece's distribution over the symbols' frequencies in windows along `x`.

    Of two symbols it shows the second, and of many the six commonest. Grey bands are the
    changes' intervals. `segmentation` is by default `change_points(x)`, and `window` is as
    in `code_length`.

    >>> import contextree as ct
    >>> ct.plot.change_points("a" * 60 + "b" * 40).get_title("right")
    '1 change'
    """
    x = list(x) if isinstance(x, Iterator) else x
    found = analysis.change_points(x) if segmentation is None else segmentation
    if not isinstance(found, analysis.Segmentation):
        raise TypeError(f"segmentation must come from change_points, not be {found!r}")
    indices, labels = read("x", x, found.alphabet).indices, labels_of(found.alphabet)
    is_present = indices < len(labels)
    if is_present.sum() != found.lengths.sum():
        raise ValueError(
            f"x has {is_present.sum()} symbols and the segmentation {found.lengths.sum()}; "
            "pass the sequence that it was found in"
        )
    edges, bounds = _edges(len(indices), window), [0, *found.positions, len(indices)]
    shown = [1] if len(labels) == 2 else commonest(found.counts.sum(axis=0), _SYMBOLS)
    ax = ax or new_axes()
    sizes = np.add.reduceat(is_present, edges[:-1], dtype=np.int64)
    sizes, distributions = np.where(sizes > 0, sizes, np.nan), found.distributions
    for order, symbol in enumerate(shown):
        shares = np.add.reduceat(indices == symbol, edges[:-1], dtype=np.int64) / sizes
        ax.plot(_middles(edges), shares, ".", color=f"C{order}", ms=3, alpha=0.4)
        chances, label = distributions[:, symbol], f"P({text_of([labels[symbol]])})"
        ax.stairs(chances, bounds, baseline=None, color=f"C{order}", lw=1.6, label=label, zorder=3)
    changes = len(found.positions)
    top = 1 if changes <= _MARKED else 0.03
    ax.vlines(found.positions, 0, top, "0.6", transform=ax.get_xaxis_transform(), lw=0.6, zorder=1)
    for low, high in found.intervals if changes <= _MARKED else []:
        ax.axvspan(low, high, color="0.9", lw=0, zorder=0)
    ax.set_title("1 change" if changes == 1 else f"{changes} changes", loc="right", fontsize=9)
    _finish(ax, len(indices), "probability")
    legend_above(ax, _SYMBOLS)
    return ax


def _name(model: Scorer) -> str:
    size = getattr(model, "depth", getattr(model, "order", None))
    has_size = isinstance(model, Estimator) and size is not None
    return f"{type(model).__name__}({size})" if has_size else type(model).__name__


def _costs(model: Scorer, x: object) -> NDArray[np.float64]:
    if not isinstance(model, Estimator | PiecewiseIID | TreeSource):
        raise TypeError(f"a model must be an estimator or a source, not {model!r}")
    costs = (model.copy() if isinstance(model, Estimator) else model).surprisal(x)
    if len(costs) == 0:
        raise ValueError("x is empty; pass a sequence of symbols")
    return costs


def _edges(length: int, window: int | None) -> NDArray[Any]:
    """The bounds of windows. The last takes in what is left over, so that none is short."""
    default = max(length // _WINDOWS, _SHORTEST_WINDOW)
    window = min(default if window is None else whole("window", window, 1), length)
    return np.append(np.arange(length // window) * window, length)


def _middles(edges: NDArray[Any]) -> NDArray[Any]:
    return np.asarray((edges[:-1] + edges[1:]) / 2)


def _finish(ax: Axes, length: int, ylabel: str) -> None:
    ax.set(xlim=(0, length), xlabel="position", ylabel=ylabel)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.locator_params(axis="x", nbins=6, integer=True)
    ax.spines[["top", "right"]].set_visible(False)
