"""Symbols, gaps and boundaries, in data whose alphabet may have to be found in it."""

import datetime
import io
import itertools
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contextree._native.sequences import GAP
from contextree.sequences._alphabet import Alphabet, AlphabetLike, is_missing
from contextree.sequences._many import joined, ungrouped

_BIN_THEM = "put the values in a few bins first, as with numpy.digitize"
_FEW = 64  # so many distinct numbers are never taken for measurements
_WORD = 8  # labels that are longer than this on average are seldom words
_GLANCE = 4096  # a prefix this long usually holds every symbol
_TABLE = 2**21  # integers in a range this narrow, which all characters are, need no sorting
_MEASUREMENTS = (datetime.date, datetime.time, datetime.timedelta, numbers.Number)
_FASTA = re.compile(r">.*\n[A-Za-z]{10,}\r?(\n|$)")


@dataclass(frozen=True)
class Reading:
    """One sequence or several, end to end. A missing symbol has the index `GAP`."""

    indices: NDArray[Any]
    alphabet: Alphabet
    ends: list[int]

    @property
    def is_unbroken(self) -> bool:
        """Whether it is one sequence with no gaps."""
        return len(self.ends) == 1 and not self.has_gaps

    @property
    def has_gaps(self) -> bool:
        return self.indices.dtype == np.uint32 and bool(self.indices.max() == GAP)

    def separated(self, gaps: int = 1) -> NDArray[np.uint32]:
        """A copy of the indices, with so many gaps between each sequence and the next."""
        indices = self.indices.astype(np.uint32)
        places = np.repeat(self.ends[:-1], gaps)
        return np.insert(indices, places, GAP) if len(places) else indices


def read(name: str, data: Any, alphabet: AlphabetLike | None) -> Reading:
    """The argument `name`, whose alphabet is by default its values, sorted."""
    if isinstance(data, Set | Mapping) or not isinstance(data, Iterable):
        raise TypeError(f"{name} must be a sequence of symbols, not a {type(data).__name__}")
    if isinstance(data, io.IOBase):
        raise ValueError(
            f"{name} is an open file, whose items are whole lines; pass file.read() for one "
            "sequence, or [list(line) for line in file.read().splitlines()] for one a line"
        )
    data = (
        data
        if hasattr(data, "__array__") or isinstance(data, str | bytes | bytearray)
        else list(ungrouped(data))
    )
    sequences = _sequences_in(name, data)
    if alphabet is None:
        indices, found = _rank_all(name, data if sequences is None else _chained(sequences))
        ends = [] if sequences is None else list(itertools.accumulate(map(len, sequences)))
    elif sequences is None:
        found, ends = Alphabet(alphabet), []
        indices = found.indices(data, gaps=True)
    else:
        found = Alphabet(alphabet)
        indices, ends = joined(sequences, found)
    if len(indices) == 0 or (indices[0] == GAP and indices.min() == GAP):
        raise ValueError(f"{name} is empty or all missing; pass a sequence of symbols")
    return Reading(indices, found, ends or [len(indices)])


def _sequences_in(name: str, data: Any) -> list[Any] | None:
    """The items of `data`, if they are sequences that cannot be symbols."""
    if not isinstance(data, list):
        if not hasattr(data, "__array__"):
            return None
        data = np.asarray(data)
        if data.ndim != 1:
            advice = (
                f"for its one column, pass numpy.ravel({name})"
                if data.shape[1:] == (1,)
                else f"if its rows are separate sequences, pass list(numpy.asarray({name}))"
            )
            raise ValueError(
                f"{name} must have one dimension, not the shape {data.shape}; {advice}"
            )
        if data.dtype != object:
            return None
    kinds = set(map(type, data))
    nested = {
        kind
        for kind in kinds
        if (issubclass(kind, Sequence) and not issubclass(kind, str | bytes | tuple))
        or (hasattr(kind, "__array__") and not issubclass(kind, np.generic))
    }
    if nested and not all(kind in nested or issubclass(kind, tuple) for kind in kinds):
        raise ValueError(f"{name} holds both sequences and symbols; put every symbol in a list")
    if nested and any(getattr(each, "ndim", 1) != 1 for each in data):
        raise ValueError(f"each sequence in {name} must have one dimension")
    return list(data) if nested else None


def _chained(sequences: list[Any]) -> Any:
    if all(isinstance(each, np.ndarray) and each.dtype == sequences[0].dtype for each in sequences):
        missing = np.concatenate(list(map(np.ma.getmaskarray, sequences)))
        return np.ma.masked_array(np.concatenate(list(map(np.asarray, sequences))), missing)
    return list(itertools.chain.from_iterable(sequences))


def _rank_all(name: str, data: Any) -> tuple[NDArray[Any], Alphabet]:
    values, missing = _present_values(name, data)
    if len(values) == 0:
        return np.empty(0, np.uint8), Alphabet(2)
    indices, found = _rank_present(name, values, is_text=isinstance(data, str))
    if missing is None:
        return indices, found
    with_gaps = np.full(len(missing), GAP, np.uint32)
    with_gaps[~missing] = indices
    return with_gaps, found


def _present_values(name: str, data: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The values that are not missing, and where the others are."""
    if isinstance(data, str):
        if _FASTA.match(data):
            raise ValueError(
                f"{name} is FASTA text, whose header and line ends are no symbols; pass "
                '"".join(text.splitlines()[1:]).upper(), or give its alphabet'
            )
        if data.isascii():
            return np.frombuffer(data.encode(), np.uint8), None
        return np.frombuffer(data.encode("utf-32-le", "surrogatepass"), "<u4"), None
    if isinstance(data, bytes | bytearray):
        if _FASTA.match(text := data[:_GLANCE].decode("latin-1")):
            return _present_values(name, text)
        return np.frombuffer(data, np.uint8), None
    values = np.fromiter(data, object, len(data)) if isinstance(data, list) else np.asarray(data)
    if hasattr(values.dtype, "na_object"):  # numpy's strings, with a mark for missing ones
        values = values.astype(object)
    missing = np.ma.getmask(data) if isinstance(data, np.ma.MaskedArray) else np.False_
    if values.dtype.kind in "fcmM":
        missing = missing | np.isnan(values)
    elif values.dtype == object and not set(map(type, values)) <= {int, str, bool, tuple}:
        missing = missing | np.fromiter(map(is_missing, values), bool, len(values))
    values = values[~missing] if missing.any() else values
    if values.dtype == object:
        items = values.tolist()
        if all(issubclass(kind, numbers.Number | np.bool_) for kind in set(map(type, items))):
            values = np.array(items)
    values = values.astype(np.uint8) if values.dtype == bool else values
    return values, np.asarray(missing) if missing.any() else None


def _rank_present(name: str, values: NDArray[Any], is_text: bool) -> tuple[NDArray[Any], Alphabet]:
    kind = values.dtype.kind
    if kind in "fc":
        _refuse_continuous(name, values)
        values = values.astype(np.int64) if float(np.abs(values).max()) < 2.0**63 else values
    indices, labels = _rank_integers(values) if values.dtype.kind in "iu" else _rank(name, values)
    if is_text:
        text = "".join(map(chr, labels))
        return indices, Alphabet(text if len(text) > 1 else [text, None])
    are_measured = kind in "iufmM" or isinstance(labels[0], _MEASUREMENTS)
    if are_measured and len(labels) > max(_FEW, len(values) / 2):
        raise ValueError(
            f"{name} has {len(labels)} distinct values in {len(values)} and looks continuous; "
            f"{_BIN_THEM}, or give its alphabet"
        )
    _refuse_ambiguous(name, labels, len(values))
    if labels == [1]:
        return np.ones(len(values), np.uint8), Alphabet(2)
    if labels == list(range(len(labels))):
        return indices, Alphabet(max(len(labels), 2))
    return indices, Alphabet(labels if len(labels) > 1 else [*labels, None])


def _refuse_ambiguous(name: str, labels: list[Any], count: int) -> None:
    """Strings and tuples that seldom repeat are more likely sequences than symbols."""
    if not all(isinstance(label, str | bytes | tuple) for label in labels):
        return
    length = sum(map(len, labels)) / len(labels)
    are_words = length <= _WORD and not isinstance(labels[0], tuple)
    has_enough = length > _WORD or (length > 1 and count > 2 * _WORD)
    if has_enough and len(labels) > count * (0.8 if are_words else 0.5):
        raise ValueError(
            f"{len(labels)} of the {count} items of {name} differ, and each could be a symbol or "
            f"a sequence; for sequences pass [list(item) for item in {name}], and for symbols "
            f"give the alphabet sorted(set({name}))"
        )


def _refuse_continuous(name: str, values: NDArray[Any]) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f"{name} has infinite values; make them NaN, which is a gap")
    if values.dtype.kind == "c" or (values != np.floor(values)).any():
        raise ValueError(f"{name} has continuous values; {_BIN_THEM}, or give its alphabet")


def _rank_integers(values: NDArray[Any]) -> tuple[NDArray[Any], list[Any]]:
    """Each value's rank among the distinct ones, and those."""
    low, high = int(values.min()), int(values.max())
    if high - low >= _TABLE or high >= 2**63:
        labels, ranks = np.unique(values, return_inverse=True)
        return ranks.astype(np.uint32), labels.tolist()
    offsets = values if low == 0 else np.subtract(values, low, dtype=np.int64)
    occurs = np.zeros(high - low + 1, bool)
    occurs[offsets[:_GLANCE]] = True
    if not occurs.all():
        occurs[offsets] = True
    found = np.flatnonzero(occurs)
    dtype = np.uint8 if len(found) <= 256 else np.uint32
    if not occurs.all():
        offsets = (np.cumsum(occurs) - 1).astype(dtype)[offsets]
    return offsets.astype(dtype, copy=False), (found + low).tolist()


def _rank(name: str, values: NDArray[Any]) -> tuple[NDArray[Any], list[Any]]:
    """The same for labels of any kind."""
    items = values.tolist()
    try:
        labels = sorted(set(items))
    except TypeError:
        raise ValueError(
            f"{name} has values of mixed types; convert them to one, or give its alphabet"
        ) from None
    index = {label: at for at, label in enumerate(labels)}
    return np.fromiter(map(index.__getitem__, items), np.uint32, len(items)), labels
