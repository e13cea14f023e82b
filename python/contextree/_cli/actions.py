"""What the command does with each file."""

import operator
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import BinaryIO

from contextree._cli import output
from contextree._cli.options import STANDARD, SUFFIX, Options
from contextree._cli.terminal import (
    STANDARD_ERROR,
    STANDARD_INPUT,
    STANDARD_OUTPUT,
    Refusal,
    is_terminal,
    printable,
    progress_bar,
    say,
    show,
    size_text,
)
from contextree._errors import TruncatedError
from contextree._native import compression as native
from contextree.compression._appending import Claim
from contextree.compression._dictionary import Dictionary
from contextree.compression._following import follow
from contextree.compression._frames import Compressor, new_compressor, new_reader
from contextree.compression._streams import CHUNK, Gap, fill, read_some, write_all
from contextree.compression._summary import survey

_VERSION = operator.attrgetter("st_ino", "st_size", "st_mtime_ns")
_MAX_DICTIONARY_FILE = 64 << 20


def open_input(name: str) -> BinaryIO:
    return open(STANDARD_INPUT if name == STANDARD else name, "rb", closefd=name != STANDARD)


def _check_not_terminal(stream: BinaryIO, options: Options) -> None:
    if is_terminal(stream) and not options.force:
        raise Refusal("compressed data does not go through a terminal; redirect it, or use -f")


def _destination(options: Options, name: str) -> str:
    if options.test:
        return os.devnull
    if options.output is not None:
        return options.output
    if name == STANDARD:
        return STANDARD
    if not options.decompress:
        return name + SUFFIX
    if not name.endswith(SUFFIX) or os.path.basename(name) == SUFFIX:
        raise Refusal(f"the name does not end in {SUFFIX}; name the output with -o, or use -c")
    stem = name.removesuffix(SUFFIX)
    return os.path.join(os.curdir, stem) if stem == STANDARD else stem


def _compressed(compressor: native.Compressor, source: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The output in parts, each with the bytes read for it."""
    while chunk := read_some(source):
        yield len(chunk), compressor.compress(chunk, Compressor.CONTINUE)
    yield 0, compressor.compress(b"", Compressor.FLUSH_FRAME)


def _decompressed(reader: native.Reader, source: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """The content in parts, each with the bytes read for it. A flushed, open frame is no error."""
    try:
        while not reader.at_end:
            yield fill(reader, source), reader.read(CHUNK)
    except TruncatedError as error:
        if not reader.unfinished:
            raise TruncatedError(f"{error}; --recover gives all that can be verified") from None


def _transfer(
    options: Options, name: str, source: BinaryIO, size: int | None, sink: BinaryIO
) -> tuple[int, int, str | None]:
    """Code all of `source`. Returns the bytes read and written, and what it lacked, if anything."""
    if options.decoding:
        _check_not_terminal(source, options)
        reader = new_reader(
            options.dictionary,
            options.threads,
            options.memory,
            many=True,
            skip_damaged=options.recover,
        )
        parts, progress = _decompressed(reader, source), reader.progress
    else:
        _check_not_terminal(sink, options)
        compressor = new_compressor(
            options.level, options.dictionary, options.threads, options.segment_size
        )
        parts, progress = _compressed(compressor, source), compressor.progress
    shown = (
        options.progress
        and not options.quiet
        and os.isatty(STANDARD_ERROR)
        and not is_terminal(sink)
    )
    taken = given = 0
    with progress_bar(name, size, progress) if shown else nullcontext():
        for count, part in parts:
            try:
                write_all(sink, part)
            except OSError as error:
                raise Refusal(f"cannot write the output: {error.strerror}") from None
            taken, given = taken + count, given + len(part)
    return taken, given, _lack(options, name, reader) if options.decoding else None


def _lack(options: Options, name: str, reader: native.Reader) -> str | None:
    for gap in map(Gap._make, gaps := reader.gaps()):
        lost = "an unknown amount" if gap.size is None else f"{gap.size:,} bytes"
        say(
            f"{printable(name)}: skipped bytes {gap.start:,} to {gap.end:,}; "
            f"the output lacks {lost} after byte {gap.position:,}"
        )
    if gaps:
        return "damaged" + ("" if options.test else "; all that could be verified was written")
    if reader.unfinished:
        kept = "" if options.test else "; all that it flushed was written"
        return f"unfinished: it is cut short, or its writer has not closed it{kept}"
    return None


@contextmanager
def _appending(options: Options, sink: BinaryIO) -> Iterator[None]:
    """Standard output may be a compressed file that the shell has opened with >>."""
    claim = Claim(sink)
    try:
        claim.prepare(options.dictionary, options.memory, appending=False)
        yield
    finally:
        claim.release()


def convert(options: Options, name: str) -> None:
    """Compress, decompress or test one file."""
    started = time.perf_counter()
    with open_input(name) as source:
        destination, status = _destination(options, name), os.fstat(source.fileno())
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        if size is not None and _is_same_file(destination, status):
            raise Refusal("the output is the input")
        attributes = None if size is None or name == STANDARD else status
        to_file = not output.is_stream(destination)
        remove = options.remove and attributes is not None and to_file
        if options.dictionary_path is not None:
            needed = os.stat(options.dictionary_path)
            if _is_same_file(destination, needed) or (remove and os.path.samestat(status, needed)):
                raise Refusal("that would destroy the dictionary")
        with (
            output.create(destination, attributes, force=options.force, durable=remove) as sink,
            nullcontext() if options.decoding or to_file else _appending(options, sink),
        ):
            taken, given, lack = _transfer(options, name, source, size, sink)
    if lack is not None:
        raise Refusal(lack)
    if remove:
        if _VERSION(os.stat(name)) != _VERSION(status):
            raise Refusal("it changed while it was being read, so it was not removed")
        os.unlink(name)
    if not options.quiet and (options.verbose or to_file or options.test):
        speed = (given if options.decoding else taken) / (time.perf_counter() - started)
        share = f" ({given / taken:.1%})" if taken and not options.decoding else ""
        sizes = f"{size_text(taken)} -> {size_text(given)}{share}"
        outcome = ", whole" if options.test else f", {printable(destination)}" if to_file else ""
        say(f"{printable(name)}: {sizes} at {size_text(speed)}/s{outcome}")


def _is_same_file(destination: str, source: os.stat_result) -> bool:
    target = STANDARD_OUTPUT if destination == STANDARD else destination
    return os.path.exists(target) and os.path.samestat(os.stat(target), source)


def describe(options: Options, name: str) -> None:
    with open_input(name) as source:
        _check_not_terminal(source, options)
        found = survey(source)
    dictionaries = ",".join(map(str, found.dictionaries)) or "-"
    sizes = f"{found.compressed:,}", f"{found.content:,}", f"{found.content / found.compressed:.2f}"
    label = printable(name) + (" (unfinished)" if found.unfinished else "")
    _print_row(found.frames, *sizes, f"{found.memory >> 20}M", dictionaries, label)


def follow_log(options: Options, name: str) -> None:
    lines = follow(name, dictionary=options.dictionary, memory_limit=options.memory)
    with output.create(STANDARD, None, force=True) as sink:
        for line in lines:
            write_all(sink, line)


def print_heading() -> None:
    _print_row("Frames", "Compressed", "Content", "Ratio", "Memory", "Dictionary", "Name")


def _print_row(*cells: object) -> None:
    show("{:>6} {:>15} {:>15} {:>8} {:>8} {:>10}  {}".format(*cells))


def load_dictionary(options: Options) -> None:
    assert options.dictionary_path is not None
    options.dictionary = Dictionary.load(options.dictionary_path)


def train(options: Options) -> None:
    def samples() -> Iterator[bytes]:
        for name in options.files:
            with open_input(name) as file:
                if options.lines:
                    yield from iter(lambda: file.readline(_MAX_DICTIONARY_FILE), b"")
                else:
                    yield file.read(_MAX_DICTIONARY_FILE)

    assert options.output is not None
    statuses = [os.stat(name) for name in options.files if name != STANDARD]
    if any(_is_same_file(options.output, status) for status in statuses):
        raise Refusal("the output is one of the samples")
    # A dictionary reveals its samples.
    with output.create(options.output, None, private=True, force=options.force) as sink:
        _check_not_terminal(sink, options)
        level = options.level or native.DEFAULT_LEVEL
        dictionary = Dictionary.train(samples(), level=level, max_size=options.max_dictionary)
        write_all(sink, dictionary.to_bytes())
    if not options.quiet:
        size = size_text(len(dictionary.to_bytes()))
        say(f"{printable(options.output)}: dictionary {dictionary.id}, {size}")
