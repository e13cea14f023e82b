"""How far binarized CTW's estimate is from the observed frequencies, beside the two bounds."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from report import print_table

import contextree as ct

BITS = 3
LENGTHS = [2**BITS * 10**power for power in range(1, 10)]


def distance(counts):
    model = ct.BinarizedCTW(bits=BITS)
    model.update(np.arange(2**BITS), counts)
    return abs(model.pmf() - counts / counts.sum()).sum()


def curves():
    rng, sigmas = np.random.default_rng(0), np.arange(0.3, 0.9, 0.005)

    def parity(n):
        return max(distance(ct.bounds.parity_counts(BITS, n >> BITS, sigma)) for sigma in sigmas)

    def uniform(n):
        return np.mean([distance(c) for c in rng.multinomial(n, [2**-BITS] * 2**BITS, size=100)])

    measures = {
        "Upper bound": lambda n: ct.bounds.binarized_upper(BITS, n),
        "Parity counts, worst σ": parity,
        "Lower bound on the worst case": lambda n: ct.bounds.binarized_lower(BITS, n),
        "Uniform samples, mean of 100": uniform,
    }
    return {name: [measure(n) for n in LENGTHS] for name, measure in measures.items()}


def draw(distances, path):
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    plain, scaled = figure.subplots(1, 2)
    rate = np.sqrt(np.log(LENGTHS) / LENGTHS)
    for (name, values), style in zip(distances.items(), ["k-", "C3o-", "k--", "C0s-"], strict=True):
        plain.loglog(LENGTHS, values, style, label=name, markersize=4)
        scaled.semilogx(LENGTHS, values / rate, style, markersize=4)
    plain.set(xlabel="States seen, n", ylabel="L1 distance from the observed frequencies")
    scaled.set(xlabel="States seen, n", ylabel="The same, divided by √(ln n / n)", ylim=(0, None))
    plain.legend()
    figure.suptitle(f"Binarized CTW on {BITS} bits")
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figure", type=Path, help="where to draw the curves")
    arguments = parser.parse_args()
    distances = curves()
    rows = zip(LENGTHS, *distances.values(), strict=True)
    print_table(["n", *distances], ([f"{n:,}", *(f"{d:.3g}" for d in row)] for n, *row in rows))
    if arguments.figure:
        draw(distances, arguments.figure)


if __name__ == "__main__":
    main()
