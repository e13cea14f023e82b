"""Timing beside the yardstick, a plain exact CTW in C++.

The yardstick is run as `plain_ctw DEPTH FILE [BITS]` on FILE's bits, most significant first. It
prints the code length in bits, symbols per CPU second, and its number of 32-byte nodes.
"""

import argparse
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from timing import cpu_seconds

NODE_BYTES = 32


@dataclass(frozen=True)
class Run:
    """What one run of the yardstick reported."""

    bits: float
    rate: float
    nbytes: int


@dataclass(frozen=True)
class Yardstick:
    """The built yardstick, and the file that it reads."""

    program: Path
    file: Path

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> "Yardstick":
        """The yardstick on book1, from a command line that `parser` has read."""
        return cls(arguments.yardstick.resolve(), arguments.corpus / "calgary" / "book1")

    def symbols(self) -> np.ndarray:
        """The bits that the yardstick reads."""
        return np.unpackbits(np.fromfile(self.file, np.uint8))

    def run(self, depth: int) -> Run:
        command = [self.program, str(depth), self.file]
        bits, rate, nodes = subprocess.check_output(command, text=True).split()
        return Run(float(bits), float(rate), int(nodes) * NODE_BYTES)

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
    """A command line that takes the corpus folder and the built yardstick."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("corpus", type=Path, help="the folder that holds calgary/book1")
    result.add_argument("yardstick", type=Path, help="the built plain_ctw program")
    return result
