"""Frames in memory: one-shot calls and streams."""

import operator
from collections.abc import Buffer
from typing import Final

from contextree._arguments import UNLIMITED, amount, checked_level, checked_threads, whole
from contextree._guard import guarded
from contextree._native import compression as native
from contextree.compression._dictionary_set import Dictionaries, for_reader, for_writer


def compress(
    data: Buffer,
    level: int | None = None,
    *,
    dictionary: Dictionaries | None = None,
    threads: int = 1,
    segment_size: int | None = None,
) -> bytes:
    """Compress `data` to one frame.

    Parameters
    ----------
    data
        Bytes, or any other buffer, such as an array.
    level
        From 1 (fastest) to 9 (smallest). None is the dictionary's level, or else 5.
    dictionary
        Primes the model. The frame then needs it to open.
    threads
        How many segments to code at once; 0 is one for each core. The bytes are the same.
    segment_size
        The bytes of `data` in each segment, from 4 KiB to 1 GiB. None is 16 MiB, and 64 MiB from
        level 7 on. Shorter segments make seeks quicker and damage smaller, and compress worse.

    Example
    -------
    >>> import contextree as ct
    >>> len(ct.compress(b"to be or not to be, " * 1000)) < 60
    True
    """
    compressor = new_compressor(level, dictionary, threads, segment_size)
    return compressor.compress(data, Compressor.FLUSH_FRAME)


def compress_items(data: Buffer, level: int, item_size: int) -> bytes:
    """Compress an array whose items are known to take `item_size` bytes."""
    compressor = native.Compressor(level, None, 1, item_size=item_size)
    return compressor.compress(data, Compressor.FLUSH_FRAME)


def decompress(
    data: Buffer,
    *,
    dictionary: Dictionaries | None = None,
    threads: int = 1,
    max_output: int | None = native.DEFAULT_MAX_OUTPUT,
    memory_limit: int | None = native.DEFAULT_MEMORY_LIMIT,
) -> bytes:
    """Decompress one or more frames. Anything else raises `DataError`.

    Parameters
    ----------
    dictionary
        For frames that name one.
    threads
        How many segments to decode at once; 0 is one for each core.
    max_output
        Longer content raises `LimitError` before any is decoded. None lifts the cap.
    memory_limit
        A frame whose model may be larger raises `LimitError`. Fewer threads are used if their
        models would pass it together. None lifts the cap.

    Example
    -------
    >>> import contextree as ct
    >>> ct.decompress(ct.compress(b"one, ") + ct.compress(b"two"))
    b'one, two'
    """
    limits = amount("max_output", max_output), amount("memory_limit", memory_limit)
    return native.decompress(data, for_reader(dictionary), checked_threads(threads), *limits)


def new_compressor(
    level: int | None,
    dictionary: Dictionaries | None,
    threads: int,
    segment_size: int | None,
    memory_log: int | None = None,
) -> native.Compressor:
    level = None if level is None else checked_level(level)
    if segment_size is not None:
        least, most = native.MIN_SEGMENT_SIZE, native.MAX_SEGMENT_SIZE
        segment_size = whole("segment_size", segment_size, least, most)
    threads = checked_threads(threads)
    return native.Compressor(
        level, for_writer(dictionary), threads, memory_log=memory_log, segment_size=segment_size
    )


def new_reader(
    dictionary: Dictionaries | None,
    threads: int,
    memory_limit: int | None,
    *,
    many: bool,
    max_level: int = native.MAX_LEVEL,
    skip_damaged: bool = False,
) -> native.Reader:
    limit, threads = amount("memory_limit", memory_limit), checked_threads(threads)
    return native.Reader(for_reader(dictionary), threads, limit, max_level, many, skip_damaged)


class Compressor:
    """Compress a stream. The arguments are those of `compress`.

    The output depends on where the stream is flushed, and not on how its input is cut.
    A compressor that was interrupted or has failed raises `ValueError` from then on.

    >>> import contextree as ct
    >>> c = ct.Compressor()
    >>> frame = c.compress(b"one, ") + c.compress(b"two") + c.flush()
    >>> frame == ct.compress(b"one, two")
    True
    """

    __module__ = "contextree"
    __slots__ = ("_last_mode", "_native")

    CONTINUE: Final = 0
    """Hold input back until it fills a segment."""
    FLUSH_BLOCK: Final = 1
    """Make all input so far decodable, and keep the model."""
    FLUSH_FRAME: Final = 2
    """End the frame. More input begins another."""

    def __init__(
        self,
        level: int | None = None,
        *,
        dictionary: Dictionaries | None = None,
        threads: int = 1,
        segment_size: int | None = None,
    ) -> None:
        self._native = new_compressor(level, dictionary, threads, segment_size)
        self._last_mode: int = self.FLUSH_FRAME

    def compress(self, data: Buffer, mode: int = CONTINUE) -> bytes:
        """Take more input, and return the output that is ready."""
        output = guarded(self._native, self._native.compress, data, mode)
        self._last_mode = mode
        return output

    def flush(self, mode: int = FLUSH_FRAME) -> bytes:
        """Return the output for all input so far."""
        return self.compress(b"", flush_mode(mode))

    @property
    def last_mode(self) -> int:
        """The mode of the last call. FLUSH_FRAME means that no frame is open."""
        return self._last_mode


def flush_mode(mode: int) -> int:
    if operator.index(mode) not in (Compressor.FLUSH_BLOCK, Compressor.FLUSH_FRAME):
        raise ValueError("mode must be FLUSH_BLOCK or FLUSH_FRAME")
    return mode


class Decompressor:
    """Decompress one frame as it arrives. The arguments are those of `decompress`.

    If the input ends while `eof` is false, the frame was cut short.

    >>> import contextree as ct
    >>> d = ct.Decompressor()
    >>> d.decompress(ct.compress(b"one, two") + b"rest", max_length=3)
    b'one'
    >>> d.decompress(b""), d.eof, d.unused_data
    (b', two', True, b'rest')
    """

    __module__ = "contextree"
    __slots__ = ("_native",)

    def __init__(
        self,
        *,
        dictionary: Dictionaries | None = None,
        memory_limit: int | None = native.DEFAULT_MEMORY_LIMIT,
    ) -> None:
        self._native = new_reader(dictionary, 1, memory_limit, many=False)

    def decompress(self, data: Buffer, max_length: int = -1) -> bytes:
        """Take more input, and return the content of the blocks that have passed their check.

        If `max_length` is not negative, at most that many bytes are returned, and later calls give
        the rest. Set it for input that you do not trust. A call after `eof` raises `EOFError`.
        """
        limit = operator.index(max_length)
        return guarded(
            self._native,
            self._native.decompress,
            data,
            limit if 0 <= limit < UNLIMITED else UNLIMITED,
        )

    @property
    def eof(self) -> bool:
        """Whether the frame has ended, and all its content has been returned."""
        return self._native.at_end

    @property
    def needs_input(self) -> bool:
        """Whether `decompress` can give nothing more until it gets more input."""
        return self._native.needs_input

    @property
    def unused_data(self) -> bytes:
        """The input after the frame's end, once `eof` is true."""
        return self._native.unused
