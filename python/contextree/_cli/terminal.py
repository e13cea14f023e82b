"""What the command shows on standard error."""

import io
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

_REDRAW_SECONDS = 0.2
_BAR_WIDTH = 20
_ERASE = "\x1b[K"

STANDARD_INPUT, STANDARD_OUTPUT, STANDARD_ERROR = range(3)


class Refusal(Exception):
    """The command will not do this with a file."""


def is_terminal(stream: BinaryIO) -> bool:
    # Windows calls NUL a terminal too, but Python opens only a real console as other than FileIO.
    is_device = sys.platform == "win32" and isinstance(getattr(stream, "raw", stream), io.FileIO)
    return stream.isatty() and not is_device


def say(line: str, end: str = "\n") -> None:
    # With standard error closed, `print` would write into the data on standard output.
    if sys.stderr is not None:
        with suppress(OSError):
            print(line, end=end, file=sys.stderr, flush=True)


def show(line: str) -> None:
    """Print a line of results."""
    with open(STANDARD_OUTPUT, "w", errors="backslashreplace", closefd=False) as screen:
        print(line, file=screen)


def printable(name: str) -> str:
    """A file name that stays on one line and cannot command the terminal."""
    return "(standard input)" if name == "-" else name if name.isprintable() else ascii(name)


def size_text(size: float) -> str:
    unit = next((power for power in range(4) if size < 1000 ** (power + 1)), 4)
    return f"{size / 1000**unit:.{1 if unit else 0}f} {('B', 'kB', 'MB', 'GB', 'TB')[unit]}"


@contextmanager
def progress_bar(
    name: str, total: int | None, progress: Callable[[], tuple[int, int]]
) -> Iterator[None]:
    """Show speed and time left. `progress` gives the bytes of input done, and of content."""
    finished, started = threading.Event(), time.monotonic()

    def draw() -> None:
        while not finished.wait(_REDRAW_SECONDS):
            (done, content), seconds = progress(), time.monotonic() - started
            line = f"{size_text(content)}  {size_text(content / seconds)}/s"
            if total and done:
                share = min(done / total, 1)
                minutes, rest = divmod(round(seconds * (1 - share) / share), 60)
                bar = "#" * round(share * _BAR_WIDTH)
                line = f"[{bar:-<{_BAR_WIDTH}}] {share:4.0%}  {line}  {minutes}:{rest:02} left"
            width = os.get_terminal_size(STANDARD_ERROR).columns or 80
            say("\r" + f"{line}  {printable(name)}"[: width - 1] + _ERASE, end="")

    drawer = threading.Thread(target=draw)
    drawer.start()
    try:
        yield
    finally:
        finished.set()
        drawer.join()
        say("\r" + _ERASE, end="")
