"""Many sequences as users pass them, joined into the one array that the core reads."""

import io
import itertools
import reprlib
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contextree.sequences._alphabet import Alphabet


def ungrouped(data: Any) -> Any:
    """The groups of a pandas groupby, which by itself yields each with its key."""
    return [group for _, group in data] if hasattr(type(data), "ngroups") else data


def listed(sequences: Any) -> list[Any]:
    """The sequences of a list, a Series or any other iterable, or the rows of a table."""
    if isinstance(sequences, io.IOBase):
        raise TypeError("a file's lines have line ends; pass file.read().splitlines()")
    if hasattr(sequences, "column_names"):  # Arrow
        table = [column.to_pylist() for column in sequences.columns]
        holds_sequences = len(table) == 1 and all(isinstance(it, Iterable) for it in table[0])
        return table[0] if holds_sequences else list(map(list, zip(*table, strict=True)))
    sequences = ungrouped(sequences)
    is_single = isinstance(sequences, str | bytes | bytearray)
    if is_single or isinstance(sequences, Set | Mapping) or not isinstance(sequences, Iterable):
        kind = type(sequences).__name__
        raise TypeError(f"sequences must be a list of sequences, not a {kind}; for one, pass [x]")
    if hasattr(sequences, "columns"):
        rows = np.asarray(sequences)
        holds_sequences = rows.shape[1] == 1 and rows.dtype.kind in "OU"
        return list(rows[:, 0] if holds_sequences else rows)
    return sequences.to_pylist() if hasattr(sequences, "to_pylist") else list(sequences)


def joined(sequences: list[Any], alphabet: Alphabet) -> tuple[NDArray[np.uint32], list[int]]:
    """The indices of all the sequences end to end, with `GAP` for gaps, and where each ends."""
    are_alike = all(type(each) is np.ndarray and each.ndim == 1 for each in sequences)
    if are_alike and len({each.dtype for each in sequences}) == 1:
        try:
            indices = alphabet.indices(np.concatenate(sequences), gaps=True)
            return indices, list(itertools.accumulate(map(len, sequences)))
        except ValueError:
            pass  # the loop below says which sequence is wrong
    parts = [np.empty(0, np.uint32)]
    for at, sequence in enumerate(sequences):
        is_word = isinstance(sequence, str) and not isinstance(alphabet.given, str)
        if is_word or not isinstance(sequence, Iterable):
            raise TypeError(
                f"item {at}, {reprlib.repr(sequence)}, is no sequence of these symbols; pass a "
                "list of lists, or [x] for the one sequence x"
            )
        try:
            parts.append(alphabet.indices(sequence, gaps=True))
        except ValueError as error:
            raise ValueError(f"in sequence {at}, {error}") from None
    return np.concatenate(parts), list(itertools.accumulate(map(len, parts[1:])))
