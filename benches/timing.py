"""Clocks for the compression benchmarks."""

import resource
import statistics
import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def cpu_time() -> float:
    """CPU seconds of this process and of its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(
    work: Callable[[], Result], clock: Callable[[], float] = cpu_time
) -> tuple[Result, float]:
    start = clock()
    result = work()
    return result, clock() - start


def speedup(
    work: Callable[[], object],
    base: Callable[[], object],
    repeats: int,
    clock: Callable[[], float] = cpu_time,
) -> float:
    """The median of `base`'s time over `work`'s, run by turns so that a busy spell slows both."""
    return statistics.median(timed(base, clock)[1] / timed(work, clock)[1] for _ in range(repeats))


def verdict(case: str, figure: float, relation: str, target: float) -> tuple[str, str, str, str]:
    """A row of a table of targets. `relation` is ≤ or ≥."""
    met = figure <= target if relation == "≤" else figure >= target
    return case, f"{relation} {target:g}", f"{figure:.4g}", "met" if met else "**missed**"


VERDICT_HEADER = ("Case", "Target", "Measured", "")
