"""Compressed files under `io.TextIOWrapper`."""

import codecs
import io
import weakref
from collections.abc import Callable
from typing import Any

from contextree.compression import _lifetime
from contextree.compression._file import CompressedFile
from contextree.compression._streams import Gap

# `super()` would take as long as the rest of reading a line.
_read_line = io.TextIOWrapper.readline


class MarkedFile(CompressedFile):
    """`TextIOWrapper` puts a byte order mark in the right place only if it can ask where it is."""

    def seekable(self) -> bool:
        return self.writable() or super().seekable()

    def tell(self) -> int:
        return super().tell() + (self._writer.earlier_content if self._writer else 0)


class UnderText(MarkedFile):
    """The binary layer of what `open` gives in a text mode."""

    _text: Callable[[], Any] | None = None
    _is_utf8 = False
    _is_closing = False

    def flush(self, mode: int = CompressedFile.FLUSH_BLOCK) -> None:
        if not self._is_closing:
            super().flush(mode)

    def read1(self, size: int = -1) -> bytes:
        # An exception would cost the layer above the part of a line that it has gathered.
        with self._lock:
            buffered = self._reading()
            content = buffered.read1(size)
            # The layer above takes a growing file's end for final, so no character may be cut.
            while self._is_utf8 and (cut := _cut_character(content)):
                if rest := buffered.read(1):
                    content += rest
                    continue
                if buffered.raw.has_fault:
                    self._unread(cut)
                    content = content.removesuffix(cut)
                break
            return content

    def _after_fork(self) -> None:
        super()._after_fork()
        if self._text is not None and (text := self._text()) is not None:
            text.write = self._refuse

    def _refuse(self, text: str) -> int:
        raise ValueError(self._why_closed)


def _cut_character(content: bytes) -> bytes:
    """The bytes at the end of UTF-8 that begin a character and do not finish it."""
    end = content[-3:]
    return end[codecs.utf_8_decode(end, "ignore", False)[1] :]


class TextWriter(io.TextIOWrapper):
    """Leaves out the flush before closing, which would keep the last text from being sorted."""

    buffer: UnderText

    def close(self) -> None:
        if not self.closed:
            self.buffer._is_closing = True
        super().close()


def text_writer(
    binary: UnderText, encoding: str | None, errors: str | None, newline: str | None
) -> io.TextIOWrapper:
    text = TextWriter(binary, encoding, errors, newline)
    binary._text = weakref.ref(text)
    _lifetime.watch(binary, keep=binary)  # the text layer must be collected first
    return text


class TextReader(io.TextIOWrapper):
    """Hands out all the verified text before a fault, and then raises it."""

    buffer: UnderText

    def __init__(self, binary: UnderText, *options: Any) -> None:
        super().__init__(binary, *options)
        binary._is_utf8 = codecs.lookup(self.encoding).name.startswith("utf-8")

    @property
    def gaps(self) -> list[Gap]:
        return self.buffer.gaps

    def read(self, size: int | None = -1) -> str:
        try:
            return super().read(size) or self.buffer._report().decode()
        except UnicodeDecodeError:
            self._blame_fault()
            raise

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        try:
            return _read_line(self, size) or self.buffer._report().decode()
        except UnicodeDecodeError:
            self._blame_fault()
            raise

    def _blame_fault(self) -> None:
        """Raise the fault, if one has cut a character in two."""
        content = self.buffer._reading().raw
        if content.has_fault:
            content.abandon()
            content.report()
