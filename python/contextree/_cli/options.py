"""The command's arguments."""

import argparse
import os
import re
from collections.abc import Sequence
from typing import NoReturn

from contextree._native import __version__
from contextree._native.compression import (
    DEFAULT_DICTIONARY_SIZE,
    DEFAULT_LEVEL,
    DEFAULT_MEMORY_LIMIT,
    MAX_LEVEL,
    MAX_SEGMENT_SIZE,
    MIN_LEVEL,
    MIN_SEGMENT_SIZE,
)
from contextree.compression._dictionary import Dictionary

SUFFIX = ".ctw"
STANDARD = "-"


class Options(argparse.Namespace):
    files: list[str]
    level: int | None
    decompress: bool
    test: bool
    describe: bool
    train: bool
    lines: bool
    max_dictionary: int
    benchmark: bool
    follow: bool
    recursive: bool
    lists: list[str]
    progress: bool
    output: str | None
    remove: bool
    force: bool
    quiet: bool
    verbose: bool
    recover: bool
    segment_size: int | None
    threads: int
    memory: int
    dictionary_path: str | None
    dictionary: Dictionary | None = None

    @property
    def decoding(self) -> bool:
        return self.decompress or self.test


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(1, f"contextree: {message}; see contextree --help\n")


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d+)(?:([KMG])(?:i?B)?)?", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 512M")
    return int(match[1]) << 10 * " KMG".index(match[2] or " ")


def parse(arguments: Sequence[str]) -> Options:
    parser = _Parser(
        prog="contextree",
        usage="contextree [-1..-9] [options] [FILE...]\n"
        "       contextree --train SAMPLES... -o DICT",
        description=f"Compress each FILE to FILE{SUFFIX}, at a level from -{MIN_LEVEL} (fastest) "
        f"to -{MAX_LEVEL} (smallest), -{DEFAULT_LEVEL} by default. With no FILE, or with -, read "
        "standard input and write standard output.",
        allow_abbrev=False,
        # To find the terminal's width, argparse would import shutil, bz2 and lzma at every start.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=78),
    )
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help=argparse.SUPPRESS)
    for level in range(MIN_LEVEL, MAX_LEVEL + 1):
        add(f"-{level}", dest="level", action="store_const", const=level, help=argparse.SUPPRESS)
    add("-d", "--decompress", action="store_true", help="decompress")
    add("-z", "--compress", dest="decompress", action="store_false", help="compress (the default)")
    add("--fast", dest="level", action="store_const", const=MIN_LEVEL, help="the fastest level")
    add("--best", dest="level", action="store_const", const=MAX_LEVEL, help="the smallest level")
    add("-b", dest="benchmark", action="store_true", help="print size and speed at each level")
    add("--follow", action="store_true", help="print a log's lines as they come, across rotations")
    add("-r", "--recursive", action="store_true", help="take the files in folders")
    add(
        "--filelist",
        dest="lists",
        action="append",
        default=[],
        metavar="LIST",
        help="take the files that LIST names, one a line",
    )
    add("--no-progress", dest="progress", action="store_false", help="show no progress bar")
    add("-t", "--test", action="store_true", help="decompress and check, writing nothing")
    add("--recover", action="store_true", help="decompress, and skip the segments that are damaged")
    add(
        "-B",
        dest="segment_size",
        type=_size,
        metavar="SIZE",
        help="cut the input into segments of SIZE (default: 16M, and 64M from -7 on)",
    )
    add("-l", "--list", dest="describe", action="store_true", help="describe compressed files")
    add(
        "-c",
        "--stdout",
        dest="output",
        action="store_const",
        const=STANDARD,
        help="write to standard output",
    )
    add("-o", dest="output", metavar="OUT", help="write to OUT")
    add(
        "--rm",
        dest="remove",
        action="store_true",
        help="remove each source once its output is on disk",
    )
    add("-k", "--keep", dest="remove", action="store_false", help="keep the sources (the default)")
    add(
        "-f",
        "--force",
        action="store_true",
        help="overwrite files, and use a terminal for compressed data",
    )
    add("-q", "--quiet", action="store_true", help="print only errors")
    add(
        "-v",
        "--verbose",
        action="store_true",
        help="print sizes and speed even for standard output",
    )
    add(
        "-T",
        "--threads",
        type=int,
        default=min(4, os.cpu_count() or 1),
        metavar="N",
        help="use N threads, 0 for every core (default: up to 4)",
    )
    add(
        "-M",
        "--memory",
        type=_size,
        default=DEFAULT_MEMORY_LIMIT,
        metavar="SIZE",
        help=f"the memory limit for decompression (default: {DEFAULT_MEMORY_LIMIT >> 30}G)",
    )
    add("-D", dest="dictionary_path", metavar="DICT", help="use a dictionary")
    add("--train", action="store_true", help="make a dictionary, each FILE a sample")
    add("--lines", action="store_true", help="with --train, take each line as a sample")
    add(
        "--maxdict",
        dest="max_dictionary",
        type=_size,
        default=DEFAULT_DICTIONARY_SIZE,
        metavar="SIZE",
        help="with --train, the most that the dictionary takes",
    )
    add("-V", "--version", action="version", version=f"contextree {__version__}")

    # argparse forgets a `--` between the two passes of an intermixed parse.
    end = arguments.index("--") if "--" in arguments else len(arguments)
    for argument in arguments[:end]:
        # Otherwise zstd's -12 would be read as -1 -2.
        if wrong := re.match(r"-[bcdfklqrtvz]*(0|\d\d+)", argument):
            parser.error(f"levels run from {MIN_LEVEL} to {MAX_LEVEL}, not {wrong[1]}")
    options = parser.parse_intermixed_args(arguments[:end], Options())
    options.files = [*options.files, *arguments[end + 1 :]] or ([] if options.lists else [STANDARD])
    options.decompress |= options.recover
    if options.recover and options.follow:
        parser.error("--recover and --follow do not go together")
    size = options.segment_size
    if size is not None and not MIN_SEGMENT_SIZE <= size <= MAX_SEGMENT_SIZE:
        parser.error(f"-B takes from {MIN_SEGMENT_SIZE >> 10}K to {MAX_SEGMENT_SIZE >> 30}G")
    if options.max_dictionary < 64 << 10:
        parser.error("--maxdict takes 64K or more")
    if (
        options.train + options.describe + options.benchmark + (options.decoding or options.follow)
        > 1
    ):
        parser.error("--train, -l, -b and -d, -t or --follow do not go together")
    if options.follow and (
        options.files == [STANDARD]
        or len(options.files) != 1
        or options.output not in (None, STANDARD)
    ):
        parser.error("--follow takes one FILE, and writes to standard output")
    if options.train and options.output is None:
        parser.error("--train needs -o DICT")
    if options.lines and not options.train:
        parser.error("--lines goes with --train")
    are_several = len(options.files) > 1 or options.recursive or options.lists
    if not options.train and options.output not in (None, STANDARD) and are_several:
        parser.error("-o takes one FILE; use -c to join several")
    return options
