"""The sequence estimators' speed and memory, beside the yardstick.

Times are CPU time through the public interface. Each is the median of repeats that alternate with
the yardstick, whose code length CTW's must equal.
"""

import math
import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from report import print_table
from timing import cpu_seconds, peak_bytes
from yardstick import Yardstick, parser

import contextree as ct

REPEATS = 3
Row = tuple[str, str, str]


def speed_row(case: str, rate: float, ratio: float) -> Row:
    return case, f"{rate / 1e6:.1f}", f"{ratio:.1f}"


def tree_rows(yardstick: Yardstick, depth: int) -> Iterator[Row]:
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
        (f"`CTW({depth}).trace`", lambda: learn("trace")),
        (f"`CTW({depth}).update`", lambda: learn("update")),
        (f"`CTS({depth}).update`", lambda: ct.CTS(depth).update(bits)),
        (f"`encode` under `CTW({depth})`", encode),
        (f"`decode` under `CTW({depth})`", decode),
    ]
    runs, rates = [], []
    for _ in range(REPEATS):
        runs.append(yardstick.run(depth))
        rates.append([len(bits) / cpu_seconds(work) for _, work in cases])
    assert all(math.isclose(m.total_bits, runs[0].bits, rel_tol=1e-9) for m in models.values())
    for (case, _), ours in zip(cases, zip(*rates, strict=True), strict=True):
        ratio = statistics.median(rate / run.rate for rate, run in zip(ours, runs, strict=True))
        yield speed_row(case, statistics.median(ours), ratio)


def partition_row(yardstick: Yardstick) -> Row:
    bits = yardstick.symbols()[: 2**20]
    measured = yardstick.compare(16, lambda: ct.PTW(ct.KT(), 20).update(bits), len(bits))
    return speed_row("`PTW(KT(), 20).update`, beside depth 16", *measured)


def deep_update(yardstick: Yardstick) -> Callable[[], object]:
    return partial(ct.CTW(48).update, yardstick.symbols())


def step_nanoseconds(yardstick: Yardstick) -> float:
    model, steps = ct.CTW(16), 10**5
    model.update(yardstick.symbols())
    timer = timeit.Timer("m.prob(1); m.update(1)", timer=time.process_time, globals={"m": model})
    return 1e9 * statistics.median(timer.repeat(9, steps)) / steps


def speed_rows(yardstick: Yardstick) -> Iterator[Row]:
    yield from tree_rows(yardstick, 16)
    yield from tree_rows(yardstick, 48)
    yield partition_row(yardstick)


if __name__ == "__main__":
    yardstick = Yardstick.from_arguments(parser(__doc__).parse_args())
    print_table(("Call", "Million symbols a second", "× the yardstick"), speed_rows(yardstick))
    ours, theirs = peak_bytes(partial(deep_update, yardstick)), yardstick.run(48).nbytes
    print(f"\n`CTW(48)` peaks at {ours / 1e6:.0f} MB, and the yardstick at {theirs / 1e6:.0f} MB.")
    print(f"`prob` and `update` of one symbol take {step_nanoseconds(yardstick):.0f} ns together.")
