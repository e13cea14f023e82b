"""What becomes of open files when the process forks or exits."""

import atexit
import gc
import io
import os
import sys
import warnings
import weakref
from contextlib import ExitStack, suppress
from typing import Any

_open: weakref.WeakSet[Any] = weakref.WeakSet()
# What each writer writes to. Held here, it cannot be collected, and so closed, before its writer.
_below: dict[int, object] = {}
_stranded: list[object] = []
_has_finalizer = False


def is_worker() -> bool:
    """Whether `multiprocessing` started this process. It may skip `atexit`, and pools kill it."""
    parent_process = getattr(sys.modules.get("multiprocessing"), "parent_process", None)
    return parent_process is not None and parent_process() is not None


def watch(file: io.IOBase, keep: object) -> None:
    """Finish `file` at exit and disown it in a child. `keep` lives until `forget`."""
    global _has_finalizer
    _open.add(file)
    if keep is not None:
        _below[id(file)] = keep
    # A process of `multiprocessing` runs that library's finalizers, and may skip `atexit`.
    if not _has_finalizer and (util := sys.modules.get("multiprocessing.util")):
        _has_finalizer = True
        if is_worker():
            util.Finalize(None, _finish_writers, exitpriority=-1000)


def forget(file: io.IOBase) -> None:
    _open.discard(file)
    _below.pop(id(file), None)


def strand(*objects: object) -> None:
    """Keep a parent's objects from being finalized, which would write or wait for a lock."""
    _stranded.extend(objects)


def _finish_writers() -> None:
    writers = [file for file in list(_open) if not file.closed and file.writable()]
    with ExitStack() as steps:  # which runs them all, last first, even if one raises
        for file in writers:
            _open.discard(file)
            message = f"unclosed compressed file {getattr(file, 'name', '')!r}, finished at exit"
            steps.callback(_warn, message)
            steps.callback(file._at_exit)
        for wrapper in _wrappers_of(writers):
            steps.callback(_drain, wrapper)


def _warn(message: str) -> None:
    warnings.warn(message, ResourceWarning, stacklevel=1)


def _wrappers_of(files: list[Any]) -> list[io.IOBase]:
    """The text and buffer layers that anyone has put over `files`, innermost first."""
    layers = io.TextIOWrapper | io.BufferedWriter
    above = [it for it in gc.get_referrers(*files) if isinstance(it, layers)] if files else []
    return [*above, *_wrappers_of(above)] if above else []


def _drain(wrapper: io.IOBase) -> None:
    with suppress(ValueError):  # it is closed or detached
        wrapper.flush()
        if isinstance(wrapper, io.TextIOWrapper):
            wrapper.reconfigure(write_through=True)


def _disown_in_child() -> None:
    global _has_finalizer
    _has_finalizer = False
    for file in list(_open):
        file._after_fork()


atexit.register(_finish_writers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_in_child)
