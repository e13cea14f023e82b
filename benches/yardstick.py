"""Timing beside the yardstick, the plain exact CTW in plain_ctw/, which is built on first use."""

import argparse
import json
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from timing import cpu_seconds, timed


@cache
def program() -> str:
    """Builds the yardstick, and returns its path."""
    command = ["cargo", "build", "--quiet", "--release", "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(command, cwd=Path(__file__).with_name("plain_ctw"))
    return next(
        filter(None, (json.loads(line).get("executable") for line in messages.splitlines()))
    )


@dataclass(frozen=True)
class Run:
    """One run's code length, symbols per CPU second, and size of tree."""

    bits: float
    rate: float
    nbytes: int


@dataclass(frozen=True)
class Yardstick:
    """The yardstick on the bits of one file, most significant first."""

    file: Path

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> Yardstick:
        """The yardstick on book1, from a command line that `parser` has read."""
        return cls(arguments.corpus / "calgary" / "book1")

    def symbols(self) -> np.ndarray:
        """The bits that the yardstick reads."""
        return np.unpackbits(np.fromfile(self.file, np.uint8))

    def run(self, depth: int) -> Run:
        command = [program(), str(depth), self.file]
        output, seconds = timed(partial(subprocess.check_output, command))
        bits, nbytes = output.split()
        return Run(float(bits), 8 * self.file.stat().st_size / seconds, int(nbytes))

    def compare(
        self, depth: int, work: Callable[[], object], items: int, repeats: int = 3
    ) -> tuple[float, float]:
        """The median rate of `work` in items a second, and its median ratio to the yardstick's.

        Runs of the two alternate, so that a busy machine slows both.
        """
        pairs = [(items / cpu_seconds(work), self.run(depth).rate) for _ in range(repeats)]
        rate = statistics.median(ours for ours, _ in pairs)
        return rate, statistics.median(ours / theirs for ours, theirs in pairs)


def parser(description: str | None) -> argparse.ArgumentParser:
    """A command line that takes the corpus folder."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("corpus", type=Path, help="the folder that holds calgary/book1")
    return result
