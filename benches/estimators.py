"""The sequence estimators' speed, beside the yardstick and their targets.

Run as `python benches/estimators.py CORPUS YARDSTICK`. Times are CPU time through the public
interface; each is the median of repeats that alternate with the yardstick. Every result is checked.
"""

import math
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from report import print_table
from timing import cpu_seconds
from yardstick import Yardstick, parser

import contextree as ct

REPEATS = 5
Row = tuple[str, str, str]

# Prints the kibibytes that learning the file adds to the process's peak memory.
PEAK_MEMORY = """
import re, sys, numpy, contextree
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
bits, model = numpy.unpackbits(numpy.fromfile(sys.argv[1], "u1")), contextree.CTW(48)
before = peak()
model.update(bits)
print(peak() - before)
"""


def speed_row(case: str, target: float | None, rate: float, ratio: float) -> Row:
    return case, f"≥ {target} ×" if target else "", f"{ratio:.2f} × ({rate / 1e6:.1f} M symbols/s)"


def tree_rows(yardstick: Yardstick, depth: int, targets: dict[str, float]) -> Iterator[Row]:
    bits = yardstick.symbols()
    models = {name: ct.CTW(depth) for name in ("trace", "update")}
    coded = b""

    def learn(method: str) -> None:
        models[method] = ct.CTW(depth)
        getattr(models[method], method)(bits)

    def encode() -> None:
        nonlocal coded
        coded = ct.encode(bits, ct.CTW(depth))

    def decode() -> None:
        assert np.array_equal(ct.decode(coded, ct.CTW(depth)), bits)

    cases = [
        (f"`CTW({depth}).trace`", targets["trace"], lambda: learn("trace")),
        (f"`CTW({depth}).update`", targets["update"], lambda: learn("update")),
        (f"`CTS({depth}).update`", 1, lambda: ct.CTS(depth).update(bits)),
        (f"`encode` under `CTW({depth})`", 1, encode),
        (f"`decode` under `CTW({depth})`", 1, decode),
    ]
    runs, rates = [], []
    for _ in range(REPEATS):
        runs.append(yardstick.run(depth))
        rates.append([len(bits) / cpu_seconds(work) for _, _, work in cases])
    assert all(math.isclose(m.total_bits, runs[0].bits, rel_tol=1e-9) for m in models.values())
    for (case, target, _), ours in zip(cases, zip(*rates, strict=True), strict=True):
        ratio = statistics.median(rate / run.rate for rate, run in zip(ours, runs, strict=True))
        yield speed_row(case, target, statistics.median(ours), ratio)
    if depth == 48:
        peak = 1024 * int(
            subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, yardstick.file])
        )
        yield (
            "`CTW(48)`, peak memory",
            "≤ 0.5 ×",
            f"{peak / runs[0].nbytes:.2f} × ({peak / 1e6:.0f} MB)",
        )


def partition_row(yardstick: Yardstick) -> Row:
    bits = yardstick.symbols()[: 2**20]
    measured = yardstick.compare(16, lambda: ct.PTW(ct.KT(), 20).update(bits), len(bits))
    return speed_row("`PTW(KT(), 20).update`, beside depth 16", 0.6, *measured)


def single_step_row(yardstick: Yardstick) -> Row:
    def nanoseconds(statement: str, **names: object) -> float:
        return 1e4 * timeit.timeit(statement, timer=time.process_time, number=10**5, globals=names)

    model = ct.CTW(16)
    model.update(yardstick.symbols())
    pairs = [
        (nanoseconds("m.prob(1); m.update(1)", m=model), nanoseconds("numpy.empty(2)", numpy=np))
        for _ in range(9)
    ]
    ratio = statistics.median(ours / theirs for ours, theirs in pairs)
    measured = f"{ratio:.2f} × ({statistics.median(ours for ours, _ in pairs):.0f} ns)"
    return "`m.prob(1); m.update(1)` on a trained `CTW(16)`", "≤ 4 × `numpy.empty(2)`", measured


def flatness_row(name: str, make: Callable[[], ct.Estimator], n: int) -> tuple[str, ...]:
    """Nanoseconds a symbol at n and at 10 n. `surprisal` always goes step by step."""
    random = np.random.default_rng(0).integers(2, size=10 * n, dtype=np.uint8)
    periodic = np.resize(np.array([0, 1, 1, 0, 1, 0, 0], np.uint8), 10 * n)

    def per_symbol(pieces: list[np.ndarray]) -> float:
        models = [make() for _ in pieces]
        seconds = cpu_seconds(lambda: list(map(ct.Estimator.surprisal, models, pieces)))
        return 1e9 * seconds / sum(map(len, pieces))

    def by_turns(*cases: list[np.ndarray]) -> list[str]:
        rounds = [list(map(per_symbol, cases)) for _ in range(REPEATS)]
        return [f"{statistics.median(times):.0f}" for times in zip(*rounds, strict=True)]

    regular = [by_turns([x[:n]], [x]) for x in (np.ones_like(random), periodic)]
    *irregular, apart = by_turns([random[:n]], [random], np.split(random, 10))
    return f"`{name}`", f"{n:,}", *map(" → ".join, [*regular, irregular]), apart


def yardstick_flatness_row(program: Path, n: int) -> tuple[str, ...]:
    def per_symbol(length: int) -> str:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "random")).write_bytes(
                np.random.default_rng(0).bytes(length // 8)
            )
            return f"{1e9 / Yardstick(program, file).run(48).rate:.0f}"

    return (
        "The yardstick at depth 48",
        f"{n:,}",
        "",
        "",
        f"{per_symbol(n)} → {per_symbol(10 * n)}",
        "",
    )


def speed_rows(yardstick: Yardstick) -> Iterator[Row]:
    yield from tree_rows(yardstick, 16, {"trace": 1.5, "update": 10})
    yield from tree_rows(yardstick, 48, {"trace": 2, "update": 2})
    yield partition_row(yardstick)
    yield single_step_row(yardstick)


def flatness_rows(yardstick: Yardstick) -> Iterator[tuple[str, ...]]:
    yield flatness_row("MarkovKT(12)", lambda: ct.MarkovKT(12), 500_000)
    yield flatness_row("CTW(16)", lambda: ct.CTW(16), 500_000)
    yield flatness_row("CTW(48)", lambda: ct.CTW(48), 200_000)
    yield flatness_row("CTW(None)", lambda: ct.CTW(None), 20_000)
    yield flatness_row("CTS(48)", lambda: ct.CTS(48), 200_000)
    yield flatness_row("PTW()", ct.PTW, 200_000)
    yield flatness_row("PiecewiseKT()", ct.PiecewiseKT, 100_000)
    yield yardstick_flatness_row(yardstick.program, 200_000)


if __name__ == "__main__":
    yardstick = Yardstick.from_arguments(parser(__doc__).parse_args())
    print_table(("Case", "Target", "Measured"), speed_rows(yardstick))
    print()
    inputs = "Constant", "Periodic", "Random", "Random, ten models of n"
    print_table(("Estimator", "n", *inputs), flatness_rows(yardstick))
