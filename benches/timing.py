"""Measuring time and memory."""

import multiprocessing
import re
import resource
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def cpu_time() -> float:
    """CPU seconds of this process and of its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed[Result](
    work: Callable[[], Result], clock: Callable[[], float] = cpu_time
) -> tuple[Result, float]:
    start = clock()
    result = work()
    return result, clock() - start


def cpu_seconds(work: Callable[[], object]) -> float:
    return timed(work)[1]


def speedup(
    work: Callable[[], object],
    base: Callable[[], object],
    repeats: int,
    clock: Callable[[], float] = cpu_time,
) -> float:
    """The median of `base`'s time over `work`'s, run by turns so that a busy spell slows both."""
    return statistics.median(timed(base, clock)[1] / timed(work, clock)[1] for _ in range(repeats))


def kibibytes(field: str) -> int:
    """This process's memory by Linux's name for it, such as "VmRSS"."""
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1])


def _growth(prepare: Callable[[], Callable[[], object]]) -> int:
    work = prepare()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = kibibytes("VmRSS")
    work()
    child = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return 1024 * (child or kibibytes("VmHWM") - before)


def peak_bytes(prepare: Callable[[], Callable[[], object]]) -> int:
    """By how much the work that `prepare` returns grows a new process. Linux only.

    If the work runs a program, this is that program's peak. `prepare` must pickle.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_growth, prepare).result()
