"""The writing half of a compressed file."""

import os
from collections.abc import Buffer
from typing import IO

from contextree._native import compression as native
from contextree.compression._appending import Claim, Reopen
from contextree.compression._dictionary_set import Dictionaries
from contextree.compression._frames import Compressor
from contextree.compression._streams import write_all


class Writer:
    """Compresses into `file`, which it holds against other writers."""

    earlier_content = 0
    written = 0
    # The strongest flush since the last write. A file never written gets an empty frame.
    _flushed: int = Compressor.FLUSH_BLOCK
    _mode: int = Compressor.CONTINUE
    _is_sending = False

    def __init__(self, file: IO[bytes], compressor: native.Compressor) -> None:
        self._file, self._compressor, self._claim = file, compressor, Claim(file)

    def empty(self) -> None:
        if self._claim.descriptor is not None:
            os.ftruncate(self._claim.descriptor, 0)

    def prepare(
        self, dictionary: Dictionaries | None, limit: int, appending: bool, reopen: Reopen | None
    ) -> None:
        self.earlier_content = self._claim.prepare(
            dictionary, limit, appending=appending, reopen=reopen
        )

    def write(self, data: Buffer, size: int) -> None:
        self._send(data, self._mode)
        self.written += size

    def flush(self, mode: int) -> None:
        if mode > self._flushed:
            self._send(b"", mode)
        if hasattr(self._file, "flush"):
            self._file.flush()

    def flush_every_write(self) -> None:
        self._mode = Compressor.FLUSH_BLOCK

    def finish_every_write(self) -> None:
        """End the frame now and after each later write, as nobody may come to close the file."""
        self._mode = Compressor.FLUSH_FRAME
        if not self._compressor.failed:
            self.flush(Compressor.FLUSH_FRAME)

    def close(self) -> None:
        try:
            self.finish_every_write()
        finally:
            self.release()

    def release(self) -> None:
        self._claim.release()

    def _send(self, data: Buffer, mode: int) -> None:
        if self._is_sending:  # its output would reach the file before that of the outer call
            raise RuntimeError(
                "a signal handler or a finalizer called a file that is being written"
            )
        try:
            self._is_sending = True
            if output := self._compressor.compress(data, mode):
                write_all(self._file, output)
            self._flushed = mode
        except BaseException:
            # Output may be missing, and a frame must never be finished over a gap.
            self._compressor.abandon()
            raise
        finally:
            self._is_sending = False
