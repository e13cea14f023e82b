"""Draws the primer's picture: a context tree, and what weighting buys over any fixed depth."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

import contextree as ct

# The chance of a 1 after each context, oldest symbol first.
LEAVES = {(0,): 0.7, (0, 1): 0.3, (0, 1, 1): 0.8, (1, 1, 1): 0.4}
LENGTH, SAMPLES = 100_000, 40


def draw_node(axes: Axes, context: tuple[int, ...], x: float) -> None:
    y, is_leaf = -len(context), context in LEAVES
    label = "…" + "".join(map(str, context)) if context else "any past"
    if is_leaf:
        label += f"\nP(1) = {LEAVES[context]}"
    box = {"boxstyle": "round,pad=0.4", "facecolor": "#dbeafe" if is_leaf else "white"}
    axes.text(x, y, label, ha="center", va="center", bbox=box)
    if not is_leaf:
        for symbol, side in (0, -1), (1, 1):
            axes.plot([x, x + side], [y, y - 1], color="gray")
            axes.text(x + 0.7 * side, y - 0.42, str(symbol), ha="center", color="dimgray")
            draw_node(axes, (symbol, *context), x + side)


def draw_tree(axes: Axes) -> None:
    draw_node(axes, (), 0)
    for depth, name in enumerate(["last bit", "the one before", "the one before that"]):
        axes.text(-3.6, -depth - 0.45, name, color="dimgray", style="italic")
    axes.set(title="A context tree", xlim=(-3.7, 4), ylim=(-3.5, 0.4))
    axes.axis("off")


def draw_redundancy(axes: Axes) -> None:
    source = ct.sources.TreeSource(LEAVES)
    lengths = np.geomspace(10, LENGTH, 30).astype(int)
    samples = [source.sample(LENGTH, seed=seed) for seed in range(SAMPLES)]
    ideal = np.mean([[source.code_length(x[:n]) for n in lengths] for x in samples], axis=0)
    for label, model, style in [
        ("Always 1 bit of context: too few", ct.MarkovKT(1), {"color": "tab:orange"}),
        ("Always 12 bits: too many", ct.MarkovKT(12), {"color": "tab:green"}),
        ("Always 3 bits: the best fixed depth", ct.MarkovKT(3), {"color": "gray", "ls": "--"}),
        ("CTW, weighting all trees up to 12", ct.CTW(12), {"color": "tab:blue", "lw": 2.5}),
    ]:
        costs = np.mean([model.copy().surprisal(x).cumsum()[lengths - 1] for x in samples], axis=0)
        axes.loglog(lengths, (costs - ideal) / lengths, label=label, **style)
    axes.set(title="Learning that tree's data", xlabel="Symbols seen")
    axes.set_ylabel("Bits wasted per symbol")
    axes.legend(loc="lower left", fontsize=9)
    axes.grid(alpha=0.3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="where to save it")
    path = parser.parse_args().picture
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    draw_tree(left)
    draw_redundancy(right)
    figure.savefig(path, dpi=110)
