"""The names of a log's older files: `app.log.ctw`, then `app.log.1.ctw`, `app.log.2.ctw`, …"""

import os
import re
from contextlib import suppress

_SUFFIX = ".ctw"


def tagged(path: str, tag: int | str) -> str:
    """`path` with `tag` before its suffix, so that the command and fsspec still know the file."""
    stem = path.removesuffix(_SUFFIX)
    return f"{stem}.{tag}{path[len(stem) :]}"


def generations(path: str) -> list[tuple[str, os.stat_result]]:
    """The log's files that exist, from the oldest to the present one."""
    folder, name = os.path.split(path)
    pattern = re.compile(r"(\d+)".join(map(re.escape, tagged(name, "/").split("/"))), re.ASCII)
    matches = filter(None, map(pattern.fullmatch, os.listdir(folder)))
    numbers = sorted((int(match[1]) for match in matches), reverse=True)
    found = []
    for file in (*(tagged(path, number) for number in numbers), path):
        with suppress(FileNotFoundError):
            found.append((file, os.stat(file)))
    return found


def rotate(path: str, backup_count: int) -> None:
    """Makes each file one older. The oldest moves first, so their order holds throughout."""
    for number in range(backup_count, 0, -1):
        with suppress(FileNotFoundError):
            os.replace(tagged(path, number - 1) if number > 1 else path, tagged(path, number))
