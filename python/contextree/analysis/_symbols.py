"""Symbols and their counts, in a sequence whose alphabet may have to be found in it."""

import numbers
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contextree.sequences._alphabet import Alphabet, AlphabetLike

_BIN_THEM = "put the values in a few bins first, as with numpy.digitize"
_FEW = 64  # so many distinct numbers are never taken for measurements
_GLANCE = 4096  # a prefix this long usually holds every symbol
_TABLE = 2**21  # integers in a range this narrow, which all characters are, need no sorting


def read(name: str, data: Any, alphabet: AlphabetLike | None) -> tuple[NDArray[Any], Alphabet]:
    """The indices of the argument `name`, and its alphabet: by default its values, sorted."""
    if isinstance(data, Set | Mapping) or not isinstance(data, Iterable):
        raise TypeError(f"{name} must be a sequence of symbols, not a {type(data).__name__}")
    if alphabet is not None:
        given = Alphabet(alphabet)
        indices = given.indices(data)
        _refuse_empty(name, indices)
        return indices, given
    values = _as_array(name, data)
    _refuse_empty(name, values)
    kind = values.dtype.kind
    if kind in "fc":
        _refuse_continuous(name, values)
        values = values.astype(np.int64) if float(np.abs(values).max()) < 2.0**63 else values
    indices, labels = _rank_integers(values) if values.dtype.kind in "iu" else _rank(name, values)
    if isinstance(data, str):
        text = "".join(map(chr, labels))
        return indices, Alphabet(text if len(text) > 1 else [text, None])
    if kind in "iuf" and len(labels) > max(_FEW, len(values) / 2):
        raise ValueError(
            f"{name} has {len(labels)} distinct values in {len(values)} and looks continuous; "
            f"{_BIN_THEM}, or give its alphabet"
        )
    if labels == [1]:
        return np.ones(len(values), np.uint8), Alphabet(2)
    if labels == list(range(len(labels))):
        return indices, Alphabet(max(len(labels), 2))
    return indices, Alphabet(labels if len(labels) > 1 else [*labels, None])


def _as_array(name: str, data: Any) -> NDArray[Any]:
    if isinstance(data, str):
        if data.isascii():
            return np.frombuffer(data.encode(), np.uint8)
        return np.frombuffer(data.encode("utf-32-le", "surrogatepass"), "<u4")
    if isinstance(data, bytes | bytearray):
        return np.frombuffer(data, np.uint8)
    if np.ma.is_masked(data):
        raise ValueError(f"{name} has masked values; drop or fill them")
    if hasattr(data, "__array__"):
        values = np.asarray(data)
    else:
        data = list(data)
        if list in set(map(type, data)):
            raise ValueError(f"{name} must have one dimension, but holds lists")
        values = np.fromiter(data, object, len(data))
    if values.ndim != 1:
        raise ValueError(f"{name} must have one dimension, not the shape {values.shape}")
    if values.dtype == object:
        items = values.tolist()
        if all(issubclass(kind, numbers.Number) for kind in set(map(type, items))):
            values = np.array(items)
    return values.astype(np.uint8) if values.dtype == bool else values


def _refuse_empty(name: str, values: NDArray[Any]) -> None:
    if len(values) == 0:
        raise ValueError(f"{name} is empty; pass a sequence of symbols")


def _refuse_continuous(name: str, values: NDArray[Any]) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f"{name} has missing or infinite values; drop or fill them")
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
        is_complete = all(label is not None and label == label for label in labels)
    except TypeError:
        is_complete = False
    if not is_complete:
        raise ValueError(
            f"{name} has missing values, or values of mixed types; drop them, or give its alphabet"
        )
    index = {label: at for at, label in enumerate(labels)}
    return np.fromiter(map(index.__getitem__, items), np.uint32, len(items)), labels
