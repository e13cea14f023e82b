"""Output files that appear whole or not at all."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from contextree._cli.options import STANDARD
from contextree._cli.terminal import STANDARD_OUTPUT, Refusal, printable
from contextree.compression._drafts import draft_of


def is_stream(name: str) -> bool:
    """Whether `name` is standard output, a device or a pipe, which are written in place."""
    if name == STANDARD or name.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(name) and not os.path.isfile(name)


@contextmanager
def create(
    name: str,
    source: os.stat_result | None,
    *,
    force: bool,
    durable: bool = False,
    private: bool = False,
) -> Iterator[BinaryIO]:
    """Open `name` for writing. A file takes the mode, owner and times of `source`."""
    if is_stream(name):
        # Appending, because /dev/stdout may be a file that the shell has opened with >>.
        with open(
            STANDARD_OUTPUT if name == STANDARD else name,
            "ab",
            buffering=0,
            closefd=name != STANDARD,
        ) as stream:
            yield stream
        return
    _check_free(name, force)
    with draft_of(name) as file:
        yield file
        if not private:
            _copy_attributes(source, file.name, name)
        if durable:
            _sync(file.fileno())
        _check_free(name, force)
    if durable and os.name == "posix":
        descriptor = os.open(os.path.dirname(name) or os.curdir, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # where fsync stops at the drive's cache
        import fcntl

        with suppress(OSError):  # some file systems have only fsync
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _check_free(name: str, force: bool) -> None:
    if not force and os.path.lexists(name):
        raise Refusal(f"{printable(name)} already exists; use -f to overwrite it")


def _copy_attributes(source: os.stat_result | None, path: str, replaced: str) -> None:
    if source is None:
        umask = os.umask(0o077)
        os.umask(umask)
        mode = 0o666 & ~umask
    else:
        mode = source.st_mode & 0o777
        if sys.platform != "win32":
            for owner in (-1, source.st_uid):
                with suppress(OSError):
                    os.chown(path, owner, source.st_gid)
        if os.stat(path).st_gid != source.st_gid:
            mode &= ~stat.S_IRWXG  # these rights were another group's
        os.utime(path, ns=(source.st_atime_ns, source.st_mtime_ns))
    with suppress(FileNotFoundError):  # whoever could not read the old file cannot read the new
        old = os.stat(replaced)
        mode &= old.st_mode | stat.S_IRWXU
        if os.stat(path).st_gid != old.st_gid:
            mode &= ~stat.S_IRWXG
    with suppress(PermissionError):  # some file systems have no modes
        os.chmod(path, mode)
