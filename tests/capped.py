"""Trying calls in child processes that have little memory and time to spare."""

import os
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def run(script, folder):
    """Runs a script that calls `check`. A new process has no threads, and so can fork."""
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    environment = {**os.environ, "PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, script], cwd=folder, env=environment, check=True)


def holds(call, expected):
    import resource

    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + (128 << 20),) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if isinstance(expected, tuple):
        with pytest.raises(expected[0], match=expected[1]):
            call()
    else:
        assert call() == expected


def check(cases):
    """Each case is a call, and its result, or else its error with some of the message."""
    failed = []
    for name, case in cases.items():
        if not os.fork():
            try:
                holds(*case)
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        if os.wait()[1]:
            failed.append(name)
    sys.exit(f"these do not hold: {failed}" if failed else 0)
