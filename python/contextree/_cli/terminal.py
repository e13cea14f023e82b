"""What the command shows on standard error."""

import os
import sys
import time

_REDRAW_SECONDS = 0.2
_BAR_WIDTH = 20


class Refusal(Exception):
    """The command will not do this with a file."""


def say(line: str) -> None:
    print(line, file=sys.stderr)


def printable(name: str) -> str:
    """A file name that stays on one line and cannot command the terminal."""
    return "(standard input)" if name == "-" else name if name.isprintable() else ascii(name)


def size_text(size: float) -> str:
    unit = next((power for power in range(4) if size < 1000 ** (power + 1)), 4)
    return f"{size / 1000**unit:.{1 if unit else 0}f} {('B', 'kB', 'MB', 'GB', 'TB')[unit]}"


class Progress:
    """A bar with speed and time left, drawn only on a terminal."""

    def __init__(self, name: str, total: int | None, shown: bool) -> None:
        self._name, self._total = printable(name), total
        self._shown = shown and sys.stderr.isatty()
        self._started = self._drawn = time.monotonic()

    def speed(self, content: int) -> str:
        return f"{size_text(content / max(time.monotonic() - self._started, 1e-6))}/s"

    def update(self, done: int, content: int) -> None:
        """Show that `done` bytes of input, which are `content` bytes uncompressed, are finished."""
        if not self._shown or not done or (now := time.monotonic()) - self._drawn < _REDRAW_SECONDS:
            return
        self._drawn = now
        line = f"{size_text(content)}  {self.speed(content)}"
        if self._total:
            share = min(done / self._total, 1)
            minutes, seconds = divmod(round((now - self._started) * (1 - share) / share), 60)
            bar = "#" * round(share * _BAR_WIDTH)
            line = f"[{bar:-<{_BAR_WIDTH}}] {share:4.0%}  {line}  {minutes}:{seconds:02} left"
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        self._draw(f"{line}  {self._name}"[: width - 1])

    def clear(self) -> None:
        if self._drawn != self._started:
            self._draw("")

    def _draw(self, line: str) -> None:
        print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
