"""Compress a file and decompress it again: python examples/round_trip.py FILE"""

import sys
import time
from pathlib import Path

import contextree as ct


def main(path: Path) -> None:
    data = path.read_bytes()
    print(f"{path}: {len(data):,} bytes")
    for level in (1, 5, 9):
        start = time.perf_counter()
        frame = ct.compress(data, level)
        middle = time.perf_counter()
        restored = ct.decompress(frame, max_output=len(data))
        end = time.perf_counter()
        if restored != data:
            sys.exit("the round trip changed the data")
        packing, unpacking = len(data) / (middle - start) / 1e6, len(data) / (end - middle) / 1e6
        speeds = f"compressed at {packing:.1f} MB/s, restored at {unpacking:.1f} MB/s"
        print(f"level {level}: {len(frame):,} bytes, {speeds}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
