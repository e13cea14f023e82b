"""Size and speed at each level, on the user's own files."""

import time

from contextree._cli.actions import open_input
from contextree._cli.options import Options
from contextree._cli.terminal import Refusal, printable, show, size_text
from contextree._native.compression import MAX_LEVEL, MIN_LEVEL
from contextree.compression._frames import compress, decompress

# One segment shows what all would do, since each starts with a new model.
_SAMPLE_BYTES = 16 << 20
_ROW = "{:>5} {:>12} {:>12} {:>8} {:>12} {:>12}  {}"


def print_heading() -> None:
    show(_ROW.format("Level", "Content", "Compressed", "Ratio", "Compress", "Decompress", "Name"))


def measure(options: Options, name: str) -> None:
    with open_input(name) as source:
        content = source.read(_SAMPLE_BYTES)
    dictionary = options.dictionary
    only = options.level or (dictionary and dictionary.level)
    for level in [only] if only else range(MIN_LEVEL, MAX_LEVEL + 1):
        started = time.perf_counter()
        frame = compress(content, level, dictionary=dictionary)
        written = time.perf_counter()
        if decompress(frame, dictionary=dictionary, memory_limit=None) != content:
            raise Refusal(f"level {level} did not give the content back")
        seconds = written - started, time.perf_counter() - written
        speeds = (f"{size_text(len(content) / taken)}/s" for taken in seconds)
        sizes = f"{len(content):,}", f"{len(frame):,}", f"{len(content) / len(frame):.2f}"
        show(_ROW.format(level, *sizes, *speeds, printable(name)))
