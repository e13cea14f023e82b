"""What the pictures share. matplotlib loads only when one of them needs a figure."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from contextree.sequences._posterior import spell

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def new_axes(height: float = 3.6) -> Axes:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install 'contextree[plot]'") from error
    return pyplot.subplots(figsize=(8, height), layout="constrained")[1]


def text_of(context: Iterable[Hashable]) -> str:
    return literal(spell(context))


def literal(name: object) -> str:
    """Text that matplotlib neither takes for mathematics nor leaves out of a legend."""
    text = str(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def legend_above(ax: Axes, columns: int) -> None:
    """A legend where it hides nothing, and takes no search for a place."""
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, fontsize=9)
