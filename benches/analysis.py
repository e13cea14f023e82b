"""Times the analysis functions against the estimator passes that they need.

The genome is a gzipped FASTA file, such as NC_008253.fna.gz of Debian's bowtie-examples.
"""

import argparse
import gzip
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from report import print_table
from timing import cpu_seconds

import contextree as ct

Work = Callable[[], object]
REPEATS = 5


def read_genome(path: Path) -> np.ndarray:
    """The bases as 0 to 3, so that no time goes into reading letters."""
    lines = gzip.decompress(path.read_bytes()).splitlines()
    bases = b"".join(line for line in lines if not line.startswith(b">"))
    return np.frombuffer(bases.translate(bytes.maketrans(b"ACGT", bytes(range(4)))), np.uint8)


def row(case: str, work: Work, passes: str, base: Work) -> tuple[str, ...]:
    """Runs of the two alternate, so that a busy machine slows both."""
    pairs = [(cpu_seconds(work), cpu_seconds(base)) for _ in range(REPEATS)]
    seconds = statistics.median(ours for ours, _ in pairs)
    ratio = statistics.median(ours / theirs for ours, theirs in pairs)
    return case, f"{seconds * 1e3:,.{0 if seconds > 0.1 else 2}f}", passes, f"{ratio:.2f}"


def run(method: str, symbols: np.ndarray, make: Callable[..., ct.Estimator], *settings) -> object:
    return getattr(make(*settings), method)(symbols)


def genome_rows(genome: np.ndarray) -> Iterator[tuple[str, ...]]:
    model, update = ct.CTW(10, 4), partial(run, "update", genome, ct.CTW, 10, 4)
    model.update(genome)
    yield row("`map_tree`, genome, depth 10", model.map_tree, "`update`", update)
    yield row("`top_trees(10)`, genome", partial(model.top_trees, 10), "`update`", update)
    rate = partial(ct.entropy_rate, genome, 10, estimator="code_length")
    yield row("`entropy_rate` by code length, genome, depth 10", rate, "`update`", update)
    yield row("`entropy_rate`, genome", partial(ct.entropy_rate, genome), "`update`", update)


def pair_rows(n: int) -> Iterator[tuple[str, ...]]:
    x = ct.sources.TreeSource({(0,): 0.3, (1,): 0.7}).sample(n, seed=0)
    y = x ^ ct.sources.PiecewiseIID([0.2], [n]).sample(seed=1)
    pairs = 2 * x + y
    for running, method in (False, "update"), (True, "surprisal"):
        case = f"`entropy_rate` by code length{', running' * running}, {n:,} bits, depth 8"
        work = partial(ct.entropy_rate, x, 8, estimator="code_length", running=running)
        yield row(case, work, f"`{method}`", partial(run, method, x, ct.CTW, 8))

    def traces() -> object:
        return ct.CTW(5, 4).trace(pairs), ct.CTW(5).trace(y)

    for estimator in (1, 2, 3, 4):
        case = f"`directed_information` {estimator}, {n:,} pairs, depth 5"
        work = partial(ct.directed_information, x, y, 5, estimator=estimator)
        yield row(case, work, "two of `trace`", traces)


def change_row(n: int) -> tuple[str, ...]:
    x = ct.sources.PiecewiseIID([0.2, 0.8] * 2, [n // 4] * 4).sample(seed=0)
    work, base = partial(ct.change_points, x, depth=0), partial(run, "update", x, ct.PiecewiseKT)
    return row(f"`change_points`, depth 0, {n:,} bits", work, "`PiecewiseKT.update`", base)


def rows(genome: np.ndarray) -> Iterator[tuple[str, ...]]:
    yield from genome_rows(genome)
    for n in (1000, 10**6):
        yield from pair_rows(n)
    yield from map(change_row, (1000, 10**6, 10**7))


def draw(genome: np.ndarray, path: Path) -> None:
    model = ct.CTW(10, "ACGT")
    model.update(np.array(list("ACGT"))[genome])
    ct.plot.tree(model).figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("genome", type=Path, help="a gzipped FASTA file of A, C, G and T")
    parser.add_argument("--figure", type=Path, help="draw the genome's tree here, and time nothing")
    arguments = parser.parse_args()
    genome = read_genome(arguments.genome)
    if arguments.figure:
        draw(genome, arguments.figure)
    else:
        header = ("Call", "CPU ms", "Passes needed", "× their time")
        print_table(header, rows(genome))
