"""The operating system's lock that keeps a second writer out of a file, and lets readers in."""

import errno
import os
import sys

if sys.platform == "win32":
    import msvcrt

    _FAR = 2**43  # locks on Windows stop readers too, so this one lies past the data

    def _set_lock(descriptor: int, wanted: bool) -> None:
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, _FAR, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK if wanted else msvcrt.LK_UNLCK, 1)
        finally:
            os.lseek(descriptor, position, os.SEEK_SET)

else:
    import fcntl

    def _set_lock(descriptor: int, wanted: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if wanted else fcntl.LOCK_UN)


def lock(descriptor: int, name: object) -> bool:
    """Lock a file, or raise `BlockingIOError`. Returns False if its file system has no locks."""
    try:
        _set_lock(descriptor, True)
    except BlockingIOError, PermissionError:
        why = "another writer has this file open, and two would destroy each other's data"
        raise BlockingIOError(errno.EAGAIN, why, str(name)) from None
    except OSError:
        return False
    return True


def unlock(descriptor: int) -> None:
    _set_lock(descriptor, False)
