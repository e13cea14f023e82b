"""Symbols as users pass them, to and from the indices that the core reads."""

import itertools
import mmap
import numbers
import reprlib
from collections.abc import Hashable, Iterable, Mapping, Set
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import whole
from contextree._native.sequences import GAP, MAX_ALPHABET

type AlphabetLike = int | Iterable[Hashable]

_MAX_LABELS = 2**24
_RENAME = "use strings or numbers as labels, or give each a `name`"
_PIECE = 2**18  # long input is converted in pieces, so that Ctrl-C and other threads get a turn


def _plain(value: Any) -> Any:
    """A numpy scalar as the Python value that it stands for."""
    return value.item() if isinstance(value, np.generic) else value


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, or one of numpy's and pandas's own marks for no value."""
    if value is None or value is np.ma.masked:
        return True
    differs = value != value
    return bool(differs) if isinstance(differs, bool | np.bool_) else differs is value


def _stable_name(label: Any) -> str:
    """A name for a label that is the same in every process. Raises `TypeError` if it has none."""
    if isinstance(label, tuple):
        return f"({','.join(_stable_name(_plain(part)) for part in label)})"
    if label is None or isinstance(label, str | bytes | numbers.Number):
        return ascii(label)  # `repr` depends on which characters this Python knows
    if hasattr(label, "isoformat"):
        return str(label.isoformat())
    if all(hasattr(label, part) for part in ("left", "right", "closed")):
        return _stable_name((label.left, label.right, label.closed))
    if isinstance(name := getattr(label, "name", None), str):
        return name
    raise TypeError(
        f"the label {reprlib.repr(label)} has no name that coded data can check; {_RENAME}"
    )


class Alphabet:
    """The symbols 0 to `size` − 1, or their labels."""

    def __init__(self, alphabet: AlphabetLike) -> None:
        self.given: int | str | tuple[Hashable, ...]
        self.index: dict[Hashable, int] | None = None
        if not isinstance(alphabet, Iterable):
            self.given = self.size = whole("alphabet", alphabet, 2, MAX_ALPHABET)
        elif isinstance(alphabet, Set):
            raise TypeError("an alphabet needs an order, which a set lacks: pass sorted(symbols)")
        else:
            labels = tuple(itertools.islice(alphabet, _MAX_LABELS + 1))
            are_plain = set(map(type, labels)) <= {str, int}
            labels = labels if are_plain else tuple(map(_plain, labels))
            self.size = whole("the number of labels in an alphabet", len(labels), 2, _MAX_LABELS)
            self.given = alphabet if isinstance(alphabet, str) else labels
            self.index = dict(zip(labels, itertools.count()))
            are_sound = are_plain and len(self.index) == len(labels)
            for at, label in enumerate(() if are_sound else labels):
                if self.index[label] != at or label != label:
                    raise ValueError(f"the alphabet's label {label!r} is repeated or is NaN")
        self.dtype = np.uint8 if self.size <= 256 else np.uint32

    @cached_property
    def _labels(self) -> NDArray[Any]:
        return _label_array(tuple(self.index or ()))

    @cached_property
    def _sorted_labels(self) -> tuple[NDArray[Any], NDArray[np.intp]]:
        return np.unique(self._labels, return_index=True)

    @cached_property
    def _sorted_letters(self) -> tuple[NDArray[Any], NDArray[np.intp]]:
        return np.unique(list(map(ord, str(self.given))), return_index=True)

    @cached_property
    def salt(self) -> bytes:
        """The labels as coded data depends on them, so that it opens under no others."""
        if self.index is None:
            return b""
        names = list(map(_stable_name, self.index))
        if len(set(names)) < len(names):
            raise TypeError(f"two labels have one name, so coded data cannot check them; {_RENAME}")
        return f"({','.join(names)})".encode(errors="backslashreplace")

    def index_of(self, symbol: object) -> int:
        """The index of one symbol."""
        if isinstance(symbol, np.ndarray) and symbol.ndim == 0:
            symbol = symbol[()]
        index = self._find(self._respelt(symbol))
        if index < 0:
            self._refuse(symbol, 0)
        return index

    def indices(self, symbols: Any, *, gaps: bool = False) -> NDArray[Any]:
        """The indices of one symbol or many, as a plain array of uint8 or uint32.

        With `gaps` they are uint32, and a missing value that is no label has the index `GAP`.
        """
        if gaps and np.ma.is_masked(symbols):
            result = np.full(symbols.shape, GAP, np.uint32)
            result[~symbols.mask] = self.indices(symbols.compressed(), gaps=True)
            return result
        sequence, dtype = self._as_sequence(symbols), np.uint32 if gaps else self.dtype
        is_ready = isinstance(sequence, np.ndarray) and sequence.dtype == self.dtype
        if is_ready and self.index is None and sequence.max(initial=0) < self.size:
            return np.require(sequence, dtype, requirements=["C", "A", "E"])
        result = np.empty(len(sequence), dtype)
        for start in range(0, len(sequence), _PIECE):
            piece = sequence[start : start + _PIECE]
            found = self._find_all(piece)
            if found.min() < 0 or found.max() >= self.size:
                strangers = np.flatnonzero((found < 0) | (found >= self.size))
                for at in strangers:
                    if not (gaps and is_missing(piece[at])):
                        self._refuse(piece[at], start + int(at))
                found = found.astype(np.float64)
                found[strangers] = GAP
            result[start : start + _PIECE] = found
        return result

    def labelled(self, indices: NDArray[Any]) -> NDArray[Any]:
        """The symbols at `indices`."""
        return indices if self.index is None else self._labels[indices]

    def _as_sequence(self, symbols: Any) -> Any:
        """A string, list or one-dimensional array of the symbols."""
        if self._find(symbols) >= 0:
            return [symbols]
        symbols = self._respelt(symbols)
        if isinstance(symbols, str):
            if not isinstance(self.given, str):
                self._refuse(symbols, 0, "; a str is a sequence only when the alphabet is a str")
            return symbols
        if isinstance(symbols, bytes | bytearray | mmap.mmap):
            return np.frombuffer(symbols, np.uint8)
        if np.ma.is_masked(symbols):
            self._refuse(np.ma.masked, int(np.argmax(symbols.mask)))
        if hasattr(symbols, "__array__") or isinstance(symbols, memoryview):
            array = np.atleast_1d(np.asarray(symbols))
            if array.ndim > 1:
                raise ValueError(f"symbols must have one dimension, not the shape {array.shape}")
            return array
        if isinstance(symbols, Set | Mapping):
            raise TypeError(f"symbols must be in a sequence, not a {type(symbols).__name__}")
        if isinstance(symbols, list | range):
            return symbols
        return list(symbols) if isinstance(symbols, Iterable) else [symbols]

    def _respelt(self, symbols: Any) -> Any:
        """Bytes as letters, if the alphabet is text."""
        is_view = isinstance(symbols, memoryview) and symbols.itemsize == 1
        is_bytes = is_view or isinstance(symbols, bytes | bytearray | mmap.mmap)
        if is_bytes and isinstance(self.given, str):
            return bytes(symbols).decode(errors="surrogateescape")
        return symbols

    def _find(self, symbol: Any) -> int:
        """The index of a symbol, or −1."""
        if self.index is not None:
            try:
                if isinstance(symbol, bytes) and symbol not in self.index:
                    symbol = symbol.decode()  # record arrays and HDF5 hold text as bytes
                return self.index.get(symbol, -1)
            except TypeError, ValueError:  # unhashable, or not text
                return -1
        symbol = _plain(symbol)
        is_inside = isinstance(symbol, int | float) and 0 <= symbol < self.size
        return int(symbol) if is_inside and symbol == int(symbol) else -1

    def _find_all(self, piece: Any) -> NDArray[Any]:
        """The indices of a piece of a sequence. Those of strangers are outside the alphabet."""
        if isinstance(piece, str):
            codes = np.frombuffer(piece.encode("utf-32-le", "surrogatepass"), "<u4")
            return _look_up(codes, *self._sorted_letters)
        if self.index is None and isinstance(piece, list | range) and _are_numbers(piece):
            piece = np.array(piece)
        if isinstance(piece, np.ndarray):
            kind = piece.dtype.kind
            if self.index is None and kind in "biu":
                return piece.astype(np.uint8) if kind == "b" else piece
            if self.index is None and kind == "f":
                return np.where(piece == np.floor(piece), piece.astype(np.float64), -1)
            if self.index is not None and _compare_exactly(piece.dtype, self._labels.dtype):
                return _look_up(piece, *self._sorted_labels)
            piece = piece.tolist() if kind in "biufUSO" else piece
        return np.fromiter(map(self._find, piece), np.int64, len(piece))

    def _refuse(self, symbol: object, position: int, advice: str = "") -> NoReturn:
        symbols = f"0 to {self.size - 1}" if self.index is None else reprlib.repr(self.given)
        name = reprlib.repr(_plain(symbol))
        message = f"{name} at position {position} is not in the alphabet ({symbols})"
        if advice:
            message += advice
        elif isinstance(symbol, str) and symbol.isspace() and isinstance(self.given, str):
            message += '; remove line ends and spaces first, as with "".join(text.split())'
        elif isinstance(symbol, str) and self._find(symbol.swapcase()) >= 0:
            message += f"; it has {symbol.swapcase()!r}, so change the case of the text first"
        elif is_missing(symbol):
            message += "; `update_many` and `score` take missing values as gaps"
        raise ValueError(message)


def _look_up(values: NDArray[Any], labels: NDArray[Any], indices: NDArray[np.intp]) -> NDArray[Any]:
    """The index of each value, or −1, from the sorted labels and the index of each."""
    nearest = np.searchsorted(labels[:-1], values)
    return np.where(labels[nearest] == values, indices[nearest], -1)


def _are_numbers(values: Iterable[object]) -> bool:
    return all(issubclass(kind, int | float | np.integer) for kind in set(map(type, values)))


def _compare_exactly(values: np.dtype[Any], labels: np.dtype[Any]) -> bool:
    """Whether numpy compares these types as Python compares their values."""
    are_integers = labels.kind == "i" and values.kind in "iu" and np.can_cast(values, labels)
    return are_integers or values.kind == labels.kind == "U"


def _label_array(labels: tuple[Hashable, ...]) -> NDArray[Any]:
    """The labels in an array of their own type, or of objects if that would change any."""
    if set(map(type, labels)) in ({str}, {int}, {float}, {bool}):
        array = np.array(labels)
        if list(map(repr, array.tolist())) == list(map(repr, labels)):
            return array
    return np.fromiter(labels, object, len(labels))
