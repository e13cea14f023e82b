"""A picture of a context tree, folded to fit."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from contextree._arguments import whole
from contextree.plot._axes import legend_above, new_axes, text_of
from contextree.sequences import CTW
from contextree.sequences._leaves import commonest
from contextree.sequences._posterior import Context, ContextTree, labels_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FAN = 8  # the most branches from one context, and the most colours
_LABEL = 24  # the most characters of a context
_BARS = 1.3  # where the bars start; the branches span 0 to 1, and the counts lie between
_SCANT = 10  # a leaf with fewer symbols than this is drawn pale


@dataclass
class _Branch:
    """The leaves whose contexts end in `context`, or the rarer ones among them."""

    context: Context
    leaves: list[int]
    level: int
    children: list[_Branch] = field(default_factory=list)

    def tips(self) -> Iterator[_Branch]:
        if not self.children:
            yield self
        for child in self.children:
            yield from child.tips()


def tree(tree: ContextTree | CTW, *, max_rows: int = 32, ax: Axes | None = None) -> Axes:
    """Plot a tree, or a CTW's most probable one, with the next symbol's distribution at each leaf.

    The number before each bar is how many symbols followed that context. A bar is pale if they
    are under ten, so that its distribution is mostly the prior's.

    The root is on the left, and each step to the right looks one symbol further back. A tree with
    more than `max_rows` leaves has its rarest branches folded into triangles, each of which shows
    its leaves' distributions averaged by their counts.

    >>> import contextree as ct
    >>> model = ct.CTW(4, "ab")
    >>> _ = model.update("baa" * 100)
    >>> [label.get_text() for label in ct.plot.tree(model).get_yticklabels()]
    ['aa', 'ba', 'b']
    """
    tree = tree.map_tree() if isinstance(tree, CTW) else tree
    if not isinstance(tree, ContextTree):
        raise TypeError(f"tree must be a ContextTree or a CTW, not {tree!r}")
    root = _unfold(tree, whole("max_rows", max_rows, 2, 500))
    tips = list(root.tips())
    ax = ax or new_axes(1.2 + 0.2 * max(len(tips), 5))
    deepest = max(1, *(tip.level for tip in tips))
    _draw_branch(ax, root, deepest, itertools.count())
    _draw_bars(ax, tree, tips)
    ax.set_yticks(range(len(tips)), list(map(_label, tips)), family="monospace", fontsize=9)
    levels = range(0, deepest + 1, 1 + deepest // 12)
    ax.set_xticks([level / deepest for level in levels], list(map(str, levels)))
    ax.set_xticks(_BARS + np.array([0.25, 0.5, 0.75, 1]), ["¼", "½", "¾", "1"], minor=True)
    ax.set(xlim=(-0.04, _BARS + 1.01), ylim=(len(tips) - 0.4, -0.6))
    ax.set_xlabel(f"symbols back, the count, and the next symbol's distribution\n{tree._summary()}")
    ax.yaxis.tick_right()
    ax.tick_params(axis="y", length=0)
    ax.spines[:].set_visible(False)
    legend_above(ax, _FAN + 1)
    return ax


def _unfold(tree: ContextTree, max_rows: int) -> _Branch:
    """Opens the commonest branches for as long as the tips fit."""
    totals, order = tree._table.leaf_totals(), itertools.count()
    root, rows = _Branch((), list(range(len(tree))), 0), 1
    waiting = [(0, next(order), root)]
    while waiting:
        branch = heapq.heappop(waiting)[2]
        if len(branch.leaves) == 1:
            continue
        level, groups = branch.level + 1, dict[Context, list[int]]()
        for leaf in branch.leaves:
            groups.setdefault(tree.contexts[leaf][-level:], []).append(leaf)
        children = [_Branch(context, leaves, level) for context, leaves in groups.items()]
        sizes = np.array([totals[child.leaves].sum() for child in children])
        fan = len(children) if len(tree) <= max_rows else min(len(children), _FAN, max_rows)
        if rows + fan - 1 > max_rows:
            break
        rows += fan - 1
        kept = commonest(sizes, fan if fan == len(children) else fan - 1)
        branch.children = [children[at] for at in kept]
        for at in kept:
            heapq.heappush(waiting, (-sizes[at], next(order), children[at]))
        rest = [
            leaf for at, child in enumerate(children) if at not in kept for leaf in child.leaves
        ]
        if rest:
            branch.children.append(_Branch(branch.context, rest, level))
    return root


def _draw_branch(ax: Axes, branch: _Branch, deepest: int, rows: Iterator[int]) -> float:
    """Draws a branch with its tips on the next rows, and returns its height."""
    x = branch.level / deepest
    if not branch.children:
        row = next(rows)
        ax.plot([x, 1.05], [row, row], ":", color="0.75", lw=0.7)
        ax.plot(x, row, "o" if len(branch.leaves) == 1 else "<", color="0.2", ms=4)
        return row
    heights = [_draw_branch(ax, child, deepest, rows) for child in branch.children]
    ax.hlines(heights, x, x + 1 / deepest, "0.2", lw=0.9)
    ax.vlines(x, heights[0], heights[-1], "0.2", lw=0.9)
    return (heights[0] + heights[-1]) / 2


def _draw_bars(ax: Axes, tree: ContextTree, tips: list[_Branch]) -> None:
    totals, labels = tree._table.leaf_totals(), labels_of(tree.alphabet)
    rows, left, weights = range(len(tips)), np.full(len(tips), _BARS), totals + 1e-9
    for order, symbol in enumerate(tree._table.commonest_symbols(_FAN)):
        chances = tree._table.chances_of(symbol)
        shares = [np.average(chances[tip.leaves], 0, weights[tip.leaves]) for tip in tips]
        ax.barh(rows, shares, 0.75, left, color=f"C{order}", label=text_of([labels[symbol]]))
        left = left + shares
    if len(labels) > _FAN:
        ax.barh(rows, _BARS + 1 - left, 0.75, left, color="0.85", label="others")
    counts = [int(totals[tip.leaves].sum()) for tip in tips]
    for row, count in enumerate(counts):
        ax.text(_BARS - 0.02, row, f"{count:,}", ha="right", va="center", fontsize=8)
    scant = [row for row, count in enumerate(counts) if count < _SCANT]
    ax.barh(scant, 1, 0.8, _BARS, color="white", alpha=0.65)


def _label(tip: _Branch) -> str:
    text = text_of(tip.context)
    text = text if len(text) <= _LABEL else f"{text[:8]}…{text[-12:]}"
    if len(tip.leaves) == 1:
        return text or "(any)"
    kind = "contexts" if len(tip.context) == tip.level else "others"
    return f"…{text} ({len(tip.leaves)} {kind})"
