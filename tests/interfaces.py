"""Every way to write a frame and to read one, behind the same two signatures."""

import io
import multiprocessing
import subprocess
import sys

from generated import cut

import contextree as ct

COMMAND = [sys.executable, "-m", "contextree"]
# joblib adds its own, which a new process lacks.
START_METHODS = [it for it in multiprocessing.get_all_start_methods() if "loky" not in it]


def write_stream(data, level=None, **options):
    compressor = ct.Compressor(level, **options)
    parts = [compressor.compress(part) for part in cut(data, 1, len(data) // 5 + 1)]
    return b"".join(parts) + compressor.flush()


def write_file(data, level=None, **options):
    disk = io.BytesIO()
    with ct.open(disk, "wb", level=level, **options) as file:
        file.writelines(cut(data, 2, len(data) // 50 + 1))
    return disk.getvalue()


def write_command(data, level=5):
    return subprocess.run(
        [*COMMAND, f"-{level}"], input=data, capture_output=True, check=True
    ).stdout


def read_stream(frame, **options):
    decompressor = ct.Decompressor(**options)
    parts = []
    for part in cut(frame, 3, len(frame) // 9 + 1):
        if decompressor.eof:
            raise ct.DataError("trailing bytes")
        parts.append(decompressor.decompress(part))
    if not decompressor.eof:
        raise ct.TruncatedError("cut short")
    if decompressor.unused_data:
        raise ct.DataError("trailing bytes")
    return b"".join(parts)


def read_file(frame, **options):
    with ct.open(io.BytesIO(frame), **options) as file:
        return file.read()


def read_lines(frame, **options):
    with ct.open(io.BytesIO(frame), **options) as file:
        return b"".join(file)


def read_command(frame):
    return subprocess.run([*COMMAND, "-d"], input=frame, capture_output=True, check=True).stdout


WRITERS = [ct.compress, write_stream, write_file]
READERS = [ct.decompress, read_stream, read_file, read_lines]


def flushed(parts, **options):
    """A frame's header and first block, each further block, and its end marker."""
    compressor = ct.Compressor(**options)
    return [
        *(compressor.compress(part, compressor.FLUSH_BLOCK) for part in parts),
        compressor.flush(),
    ]
