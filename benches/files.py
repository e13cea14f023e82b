"""Size, speed and memory on files, beside every installed peer.

A corpus folder with calgary/, large/, novels/ and tables/ gives the standard sets. The files of any
other folder are taken as one set.
"""

import argparse
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from compressors import Codec, installed
from report import print_table
from timing import peak_bytes, timed

import contextree as ct


@dataclass(frozen=True)
class Figures:
    bits_per_byte: float
    compress: float
    decompress: float


def read_folder(folder: Path) -> list[bytes]:
    files = [path.read_bytes() for path in sorted(folder.iterdir()) if path.is_file()]
    return [data for data in files if data]


def load_sets(corpus: Path) -> dict[str, list[bytes]]:
    if not (corpus / "calgary").is_dir():
        return {corpus.name: read_folder(corpus)}
    large = [*read_folder(corpus / "large"), b"".join(read_folder(corpus / "novels"))]
    small, tables = read_folder(corpus / "calgary"), read_folder(corpus / "tables")
    return {"Large": large, "Calgary": small, "Tables": tables}


def measure(codecs: dict[str, Codec], files: list[bytes], repeats: int) -> dict[str, Figures]:
    """Codecs take turns on each file, and each one's times on it are the medians of its turns."""
    rows: dict[str, list[tuple[float, float, float]]] = {name: [] for name in codecs}
    for data in files:
        turns: dict[str, list[tuple[float, float, float]]] = {name: [] for name in codecs}
        for repeat in range(repeats):
            for name, codec in codecs.items():
                if repeat and codec.slow:
                    continue
                coded, packing = timed(partial(codec.compress, data))
                restored, unpacking = timed(partial(codec.decompress, coded, len(data)))
                assert restored == data, f"{name} changed a file"
                turns[name].append((8 * len(coded) / len(data), packing, unpacking))
        for name, runs in turns.items():
            bits, packing, unpacking = map(statistics.median, zip(*runs, strict=True))
            rows[name].append((bits, packing, unpacking))
    megabytes, figures = sum(map(len, files)) / 1e6, {}
    for name, per_file in rows.items():
        bits, packing, unpacking = map(sum, zip(*per_file, strict=True))
        figures[name] = Figures(bits / len(files), megabytes / packing, megabytes / unpacking)
    return figures


def compression(name: str, data: bytes) -> Callable[[], object]:
    return partial(installed()[name].compress, data)


def draw(results: dict[str, dict[str, Figures]], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(
        1, len(results), figsize=(3 + 4 * len(results), 4), squeeze=False, layout="constrained"
    )
    for axes, (label, figures) in zip(panels[0], results.items(), strict=True):
        for name, found in figures.items():
            # Labels go to the sides where these codecs have no neighbour.
            is_ours = name.startswith("contextree")
            side, shift = (
                ("left", (4, -10)) if is_ours or name == "kanzi -l 7" else ("right", (-4, 4))
            )
            colour = "tab:red" if is_ours else "dimgray"
            point = min(found.compress, found.decompress), found.bits_per_byte
            axes.plot(*point, "o", color=colour)
            axes.annotate(
                name,
                point,
                xytext=shift,
                ha=side,
                textcoords="offset points",
                color=colour,
                fontsize=8,
            )
        axes.set(
            title=label, xscale="log", xlabel="MB/s in the slower direction", ylabel="bits per byte"
        )
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(x=0.2, y=0.08)
        axes.grid(alpha=0.3, which="both")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern that the codecs' names must match")
    parser.add_argument("--chart", type=Path, help="where to save size against speed")
    arguments = parser.parse_args()
    codecs = {
        name: codec
        for name, codec in installed().items()
        if re.search(f"contextree|{arguments.only}", name)
    }
    sets = load_sets(arguments.corpus)
    results = {label: measure(codecs, files, arguments.repeats) for label, files in sets.items()}
    largest = max((data for files in sets.values() for data in files), key=len)
    memory = {name: peak_bytes(partial(compression, name, largest)) / 2**20 for name in codecs}

    print(f"Back end: {ct.BACKEND}. Speeds are compress / decompress.\n")
    print_table(
        ["", *(f"{label}, {unit}" for label in sets for unit in ("bits/byte", "MB/s")), "Peak MiB"],
        (
            [
                name,
                *(
                    cell
                    for found in (results[label][name] for label in sets)
                    for cell in (
                        f"{found.bits_per_byte:.3f}",
                        " / ".join(
                            f"{float(f'{speed:.3g}'):,g}"
                            for speed in (found.compress, found.decompress)
                        ),
                    )
                ),
                f"{memory[name]:.0f}",
            ]
            for name in codecs
        ),
    )
    if arguments.chart:
        draw(results, arguments.chart)


if __name__ == "__main__":
    main()
