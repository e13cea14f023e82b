"""Redundancy per symbol against length on piecewise i.i.d. sources.

It reproduces the claim of Vellambi, Cameron and Hutter, "Universal Compression of Piecewise i.i.d.
Sources": KT of a growing order, and CTW, are universal for such sources, and KT of order 0 is not.
Run as `python benches/redundancy.py`. It prints a table and draws docs/img/redundancy.png.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from report import print_table

import contextree as ct

# Each source's chances of a 1, and its pieces' shares of the length.
SOURCES = {
    "Equal pieces": ([0.2, 0.8], [0.5, 0.5]),
    "Unequal pieces": ([0.1, 0.6, 0.9], [0.6, 0.1, 0.3]),
}
MODELS = {
    "KT()": lambda n: ct.KT(),
    "MarkovKT.for_length(n)": ct.MarkovKT.for_length,
    "CTW(20)": lambda n: ct.CTW(20),
    "PTW()": lambda n: ct.PTW(),
    "PiecewiseKT()": lambda n: ct.PiecewiseKT(),
}
LENGTHS = [step * 10**power for power in range(2, 7) for step in (1, 3)] + [10**7]
TABULATED = (10**3, 10**5, 10**7)


def redundancies(chances: list[float], shares: list[float], n: int) -> np.ndarray:
    """Each model's mean redundancy per symbol. Short sequences are drawn more often."""
    source = ct.sources.PiecewiseIID(chances, [round(n * share) for share in shares])
    samples = [source.sample(seed=seed) for seed in range(np.clip(2 * 10**6 // n, 1, 100))]
    bits = [[make(n).update(x) for make in MODELS.values()] for x in samples]
    return (np.mean(bits, axis=0) - np.mean([source.code_length(x) for x in samples])) / n


def draw(results: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    panels = figure.subplots(1, len(SOURCES), sharey=True)
    for axes, (title, (chances, shares)) in zip(panels, SOURCES.items(), strict=True):
        for name, curve, marker in zip(MODELS, results[title].T, "sox^v", strict=True):
            axes.loglog(LENGTHS, curve, marker=marker, markersize=5, linewidth=1.2, label=name)
        pieces = ", ".join(f"{p} for {s:.0%}" for p, s in zip(chances, shares, strict=True))
        axes.set(title=f"{title}\nP(1) = {pieces}", xlabel="Total length n")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Redundancy, bits per symbol")
    panels[0].legend(loc="lower left")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parents[1] / "docs" / "img" / "redundancy.png"
    parser.add_argument("--figure", type=Path, default=default, help="where the figure goes")
    figure_path = parser.parse_args().figure
    results = {
        title: np.array([redundancies(*source, n) for n in LENGTHS])
        for title, source in SOURCES.items()
    }
    rows = [
        (title, f"{n:,}", *(f"{value:.2g}" for value in table[LENGTHS.index(n)]))
        for title, table in results.items()
        for n in TABULATED
    ]
    print_table(("Source", "n", *(f"`{name}`" for name in MODELS)), rows)
    draw(results, figure_path)
