"""Every public call, beside what a user would write instead, sorted by the gap between them.

Each group of calls in `calls` runs at its usual size, and at ten times that in each dimension.
The gap is our CPU time over the alternative's, which is simpler and usually less accurate.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np
from calls import GROUPS, Work
from report import print_table

LEAST_SECONDS = 0.004
Times = dict[str, tuple[float, float]]


def seconds(work: Work) -> float:
    """The least CPU time of three rounds, or of fewer if a call is slow."""
    rounds: list[float] = []
    while len(rounds) < (3 if sum(rounds) < 0.05 else 2) and sum(rounds) < 1:
        start, calls = time.process_time(), 0
        while time.process_time() - start < LEAST_SECONDS:
            for _ in range(calls + 1):
                work()
            calls += calls + 1
        rounds.append((time.process_time() - start) / calls)
    return min(rounds)


def sizes(usual: dict[str, int]) -> Iterator[tuple[str, dict[str, int]]]:
    yield "usual", usual
    for name, size in usual.items():
        yield f"{name} = {10 * size:,}", {**usual, name: 10 * size}


def measure(group: str, seed: int, is_peer: bool) -> Times:
    """Our time and the alternative's for each call. A peer leaves out the calls that it lacks."""
    cases, usual = GROUPS[group]
    lacking, times = (AttributeError, ImportError, TypeError) if is_peer else (), {}
    for label, size in sizes(usual):
        known: dict[Work, float] = {}
        try:
            for call, ours, theirs in cases(np.random.default_rng(seed), **size):
                if not is_peer and theirs not in known:
                    known[theirs] = seconds(theirs)
                try:
                    times[f"`{call}` | {label}"] = seconds(ours), known.get(theirs, 0.0)
                except lacking:
                    continue
        except lacking:
            continue
    return times


def measure_in(python: str, group: str, seed: int) -> Times:
    command = [python, __file__, "--as-peer", "--seed", str(seed), "--only", group]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return dict(json.loads(subprocess.check_output(command, env=environment)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="?", help="the Python of another install, to compare with")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other input")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.as_peer:
        return json.dump(measure(arguments.only[0], arguments.seed, True), sys.stdout)
    times: Times = {}
    others: Times = {}
    for group in arguments.only:
        print(group, file=sys.stderr)
        times |= measure(group, arguments.seed, False)
        others |= measure_in(arguments.python, group, arguments.seed) if arguments.python else {}
    rows = []
    for case, (ours, theirs) in sorted(times.items(), key=lambda row: row[1][1] / row[1][0]):
        speedup = f"{others[case][0] / ours:.2f}" if case in others else ""
        cells = f"{1e6 * ours:,.1f}", f"{1e6 * theirs:,.1f}", f"{ours / theirs:,.2f}"
        rows.append([case, *cells, *[speedup] * bool(others)])
    header = ["Call", "Size", "µs", "The alternative's µs", "Gap"]
    print_table(header + ["× the other install's speed"] * bool(others), rows)


if __name__ == "__main__":
    main()
