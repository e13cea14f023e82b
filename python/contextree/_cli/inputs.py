"""The files that the command's arguments stand for."""

import os
from collections.abc import Iterator

from contextree._cli.actions import open_input
from contextree._cli.options import STANDARD, SUFFIX, Options


def expand(options: Options) -> None:
    """Replace lists and folders by their files, all of them before any output is among them."""
    names = list(options.files)
    for name in options.lists:
        with open_input(name) as listing:
            lines = map(os.fsdecode, listing.read().splitlines())
            names += [os.path.join(os.curdir, it) if it == STANDARD else it for it in lines if it]
    walks = options.recursive or options.train
    options.files = [
        file
        for name in names
        for file in (_walk(name, options) if walks and os.path.isdir(name) else [name])
    ]


def _walk(folder: str, options: Options) -> Iterator[str]:
    wants_compressed = options.decoding or options.describe
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, options)
        elif (
            entry.is_file(follow_symlinks=False) and entry.name.endswith(SUFFIX) == wants_compressed
        ):
            yield entry.path
