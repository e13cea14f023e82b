"""What the command does with each file."""

import os
import stat
import sys
from collections.abc import Iterator
from typing import BinaryIO

from contextree._cli import output
from contextree._cli.options import STANDARD, SUFFIX, Options
from contextree._cli.terminal import Progress, Refusal, printable, say, size_text
from contextree._native.compression import DEFAULT_LEVEL
from contextree.compression._dictionary import Dictionary
from contextree.compression._frames import Compressor, new_reader
from contextree.compression._streams import CHUNK, fill, read_some, survey, write_all

_COLUMNS = "{:>6} {:>15} {:>15} {:>8} {:>8} {:>10}  {}"
LIST_HEADING = _COLUMNS.format(
    "Frames", "Compressed", "Content", "Ratio", "Memory", "Dictionary", "Name"
)

_MAX_DICTIONARY_FILE = 64 << 20


def _open(name: str) -> BinaryIO:
    return open(sys.stdin.fileno() if name == STANDARD else name, "rb", closefd=name != STANDARD)


def _check_not_terminal(stream: BinaryIO, options: Options) -> None:
    if stream.isatty() and not options.force:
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


def _compressed(source: BinaryIO, options: Options) -> Iterator[tuple[int, bytes]]:
    """The output in parts, each with the bytes read so far."""
    compressor = Compressor(options.level, dictionary=options.dictionary, threads=options.threads)
    taken = 0
    while chunk := read_some(source):
        taken += len(chunk)
        if part := compressor.compress(chunk):
            yield taken, part
    yield taken, compressor.flush()


def _decompressed(source: BinaryIO, options: Options) -> Iterator[tuple[int, bytes]]:
    reader = new_reader(options.dictionary, options.threads, options.memory, many=True)
    taken = 0
    while not reader.at_end:
        taken += fill(reader, source)
        yield taken, reader.read(CHUNK)


def convert(options: Options, name: str) -> None:
    """Compress, decompress or test one file."""
    decoding = options.decompress or options.test
    with _open(name) as source:
        destination, status = _destination(options, name), os.fstat(source.fileno())
        is_file = stat.S_ISREG(status.st_mode)
        if is_file and _is_same_file(destination, status):
            raise Refusal("the output is the input")
        if decoding:
            _check_not_terminal(source, options)
        named_file = is_file and name != STANDARD
        to_file = not output.is_stream(destination)
        remove = options.remove and named_file and to_file
        taken = given = 0
        with output.create(
            destination, status if named_file else None, force=options.force, durable=remove
        ) as sink:
            if not decoding:
                _check_not_terminal(sink, options)
            progress = Progress(
                name, status.st_size if is_file else None, not options.quiet and not sink.isatty()
            )
            try:
                for taken, part in (_decompressed if decoding else _compressed)(source, options):
                    write_all(sink, part)
                    given += len(part)
                    progress.update(taken, given if decoding else taken)
            finally:
                progress.clear()
    if remove:
        now = os.stat(name)
        if (now.st_ino, now.st_size, now.st_mtime_ns) != (
            status.st_ino,
            status.st_size,
            status.st_mtime_ns,
        ):
            raise Refusal("it changed while it was being read, so it was not removed")
        os.unlink(name)
    if not options.quiet and (options.verbose or to_file or options.test):
        outcome = ", whole" if options.test else f", {printable(destination)}" if to_file else ""
        share = f" ({given / taken:.1%})" if taken and not decoding else ""
        speed = progress.speed(given if decoding else taken)
        sizes = f"{size_text(taken)} -> {size_text(given)}{share}"
        say(f"{printable(name)}: {sizes} at {speed}{outcome}")


def _is_same_file(destination: str, source: os.stat_result) -> bool:
    target = sys.stdout.fileno() if destination == STANDARD else destination
    return os.path.exists(target) and os.path.samestat(os.stat(target), source)


def describe(options: Options, name: str) -> None:
    with _open(name) as source:
        _check_not_terminal(source, options)
        found = survey(source)
    dictionaries = ",".join(map(str, found.dictionaries)) or "-"
    sizes = f"{found.compressed:,}", f"{found.content:,}", f"{found.content / found.compressed:.2f}"
    print(
        _COLUMNS.format(
            found.frames, *sizes, f"{found.memory >> 20}M", dictionaries, printable(name)
        )
    )


def load_dictionary(options: Options) -> None:
    assert options.dictionary_path is not None
    with open(options.dictionary_path, "rb") as file:
        options.dictionary = Dictionary.from_bytes(file.read(_MAX_DICTIONARY_FILE))


def train(options: Options) -> None:
    def samples() -> Iterator[bytes]:
        for name in options.files:
            with _open(name) as file:
                if options.lines:
                    yield from iter(lambda: file.readline(_MAX_DICTIONARY_FILE), b"")
                else:
                    yield file.read(_MAX_DICTIONARY_FILE)

    assert options.output is not None
    statuses = [os.stat(name) for name in options.files if name != STANDARD]
    if any(_is_same_file(options.output, status) for status in statuses):
        raise Refusal("the output is one of the samples")
    # A dictionary reveals its samples, so it is private unless all of them are public.
    private = any(not status.st_mode & stat.S_IROTH for status in statuses)
    with output.create(options.output, None, private=private, force=options.force) as sink:
        _check_not_terminal(sink, options)
        dictionary = Dictionary.train(samples(), level=options.level or DEFAULT_LEVEL)
        write_all(sink, dictionary.to_bytes())
    if not options.quiet:
        size = size_text(len(dictionary.to_bytes()))
        say(f"{printable(options.output)}: dictionary {dictionary.id}, {size}")
