"""A picture of the influences among series."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from contextree.analysis import InformationNetwork
from contextree.plot._axes import literal, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABELLED = 24  # with more edges than this, their lags would hide each other
_BEND = 0.12  # arrows curve, so that those of a mutual pair lie apart


def network(result: InformationNetwork, *, level: float = 0.05, ax: Axes | None = None) -> Axes:
    """Plot the series on a circle, with an arrow for each of `result.edges(level)`.

    An arrow's width grows with its rate. Unless there are many, each is marked with its lag.

    >>> import contextree as ct
    >>> x = ct.sources.PiecewiseIID([0.5], [1003]).sample(seed=0)
    >>> ct.plot.network(ct.information_network([x[3:], x[:-3]])).get_xlabel().split(";")[0]
    '1 edge at level 0.05'
    """
    if not isinstance(result, InformationNetwork):
        raise TypeError(f"result must come from information_network, not be {result!r}")
    edges, count = result._edges(level), len(result.names)
    is_crowded = count > _LABELLED
    ax = ax or new_axes(8 if is_crowded else 5.5)
    points = np.exp(1j * (np.pi / 2 - 2 * np.pi * np.arange(count) / count))
    ax.plot(points.real, points.imag, "o", color="0.2", ms=3 if is_crowded else 7)
    for name, point in zip(result.names, points, strict=True):
        side = (
            "center"
            if abs(point.real) < 0.01 and not is_crowded
            else "left"
            if point.real >= 0
            else "right"
        )
        turn = np.angle(point if point.real >= 0 else -point, deg=True) if is_crowded else 0
        place, size = point * (1.03 if is_crowded else 1.1), 6 if is_crowded else 9
        ax.text(
            place.real,
            place.imag,
            literal(name),
            ha=side,
            va="center",
            rotation=turn,
            rotation_mode="anchor",
            fontsize=size,
        )
    strongest = max((result.rates[edge] for edge in edges), default=0.0)
    for edge in reversed(edges):
        start, end = points[list(edge)]
        strength = np.sqrt(result.rates[edge] / strongest) if strongest else 0.0
        arrow = {
            "arrowstyle": "-|>",
            "connectionstyle": f"arc3,rad={_BEND}",
            "color": "C0",
            "alpha": 0.4 + 0.6 * strength,
            "lw": 0.4 + (1.2 if is_crowded else 3) * strength,
            "shrinkA": 4,
            "shrinkB": 3 if is_crowded else 7,
        }
        ax.annotate("", (end.real, end.imag), (start.real, start.imag), arrowprops=arrow)
        if len(edges) <= _LABELLED:
            middle = (start + end) / 2 - 0.5j * _BEND * (end - start)
            box = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none"}
            ax.text(
                middle.real,
                middle.imag,
                str(result.lags[edge]),
                ha="center",
                va="center",
                fontsize=8,
                bbox=box,
                zorder=4,
            )
    caption = f"{len(edges)} edge{'s' * (len(edges) != 1)} at level {level:g}"
    if edges:
        caption += f"; the widest carries {strongest:.2g} bits a symbol"
        caption += "; numbers are lags" * (len(edges) <= _LABELLED)
    ax.set(
        xlim=(-1.5, 1.5), ylim=(-1.25, 1.25), aspect="equal", xticks=[], yticks=[], xlabel=caption
    )
    ax.spines[:].set_visible(False)
    return ax
