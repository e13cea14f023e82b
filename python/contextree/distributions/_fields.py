"""One field of a state: the values it takes, and their codes 0, 1, 2, …"""

import operator
import zlib
from collections.abc import Hashable, Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

type Codes = NDArray[np.uint64]

_LARGEST_TABLE = 4096
_INT64 = range(-(2**63), 2**63)


@dataclass(frozen=True)
class Field:
    """A field that takes the given labels."""

    name: Hashable
    values: Any

    @property
    def size(self) -> int:
        return len(self.values)

    @cached_property
    def table(self) -> dict[Hashable, int]:
        """Codes by value, for single states. A miss here is not yet an error."""
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def has_tuples(self) -> bool:
        return isinstance(self.values, tuple) and any(isinstance(v, tuple) for v in self.values)

    def gather(self, x: Any) -> NDArray[Any]:
        """`as_array`, for values that begin with one of this field's. A tuple label stays whole."""
        if not (self.has_tuples and isinstance(x, tuple | list)):
            return as_array(x)
        shape, items = [], [x]
        while items and self._is_axis(items[0]):
            shape.append(len(items[0]))
            if any(not isinstance(item, tuple | list) or len(item) != shape[-1] for item in items):
                raise ValueError("the rows of the batch differ in length")
            items = [part for item in items for part in item]
        return np.fromiter(items, object, len(items)).reshape(shape)

    def _is_axis(self, x: Any) -> bool:
        if not isinstance(x, tuple):
            return isinstance(x, list)
        return not self._is_label(x) and any(
            isinstance(first, tuple | list) or self._is_label(first) for first in x[:1]
        )

    def _is_label(self, x: Any) -> bool:
        try:
            return x in self.table
        except TypeError:  # it holds a list or an array
            return False

    def encode(self, column: NDArray[Any]) -> Codes:
        values = column.ravel().tolist()
        if values and isinstance(values[0], bytes) and values[0] not in self.table:
            # Record arrays and HDF5 hold text as bytes.
            values = [v.decode(errors="replace") if isinstance(v, bytes) else v for v in values]
        try:
            codes = [self.table[value] for value in values]
        except KeyError as missing:
            self.refuse(missing.args[0])
        except TypeError:
            self.refuse(next((v for v in values if not isinstance(v, Hashable)), values))
        return np.array(codes, np.uint64).reshape(column.shape)

    def decode(self, codes: Codes) -> NDArray[Any]:
        integers = all(type(value) is int and value in _INT64 for value in self.values)
        values: NDArray[Any] = np.fromiter(self.values, np.int64 if integers else object)[codes]
        return values

    def refuse(self, value: object) -> NoReturn:
        raise ValueError(f"field {self.name!r} takes {self.describe()}, not {value!r}")

    def describe(self) -> str:
        shown = ", ".join(map(repr, self.values[:8]))
        return f"one of {shown}{', …' if self.size > 8 else ''}"

    def saved(self) -> tuple[Any, ...]:
        """Plain values, for `load_field`."""
        return "labels", self.name, self.values


class RangeField(Field):
    """A field of consecutive integers; `values` is their range."""

    @property
    def size(self) -> int:
        return int(self.values.stop - self.values.start)

    @cached_property
    def table(self) -> dict[Hashable, int]:
        return {value: code for code, value in enumerate(self.values[:_LARGEST_TABLE])}

    def encode(self, column: NDArray[Any]) -> Codes:
        if column.size == 0:
            return np.zeros(column.shape, np.uint64)
        if column.dtype.kind == "b" and self.values == range(2):
            return column.astype(np.uint64)
        if column.dtype.kind not in "biu":
            column = self._whole(column)
        for extreme in (int(column.min()), int(column.max())):
            if extreme not in self.values:
                self.refuse(extreme)
        if column.dtype.kind in "fO":
            column = column.astype(np.int64 if self.values.start < 0 else np.uint64)
        codes = column.astype(np.uint64)
        codes -= np.uint64(self.values.start % 2**64)
        return codes

    def decode(self, codes: Codes) -> NDArray[Any]:
        values: Codes = codes + np.uint64(self.values.start % 2**64)
        return values.view(np.int64) if self.values[-1] in _INT64 else values

    def describe(self) -> str:
        return f"the integers {self.values[0]} to {self.values[-1]}"

    def saved(self) -> tuple[Any, ...]:
        return "range", self.name, (self.values.start, self.values.stop)

    def _whole(self, column: NDArray[Any]) -> NDArray[Any]:
        if column.dtype.kind == "f":
            broken = ~np.isfinite(column) | (column != np.floor(column))
            if broken.any():
                self.refuse(column[broken][0].item())
            return column
        integers = [self._integer(value) for value in column.ravel().tolist()]
        return np.array(integers, object).reshape(column.shape)

    def _integer(self, value: Any) -> int:
        try:
            if int(value) == value:
                return int(value)
        except TypeError, ValueError, OverflowError:
            pass
        self.refuse(value)


class BinnedField(Field):
    """A field of real numbers; `values` holds the edges of its bins."""

    @property
    def size(self) -> int:
        return len(self.values) - 1

    @cached_property
    def table(self) -> dict[Hashable, int]:
        return {}

    @cached_property
    def _edges(self) -> NDArray[np.float64]:
        return np.array(self.values)

    def encode(self, column: NDArray[Any]) -> Codes:
        if np.iscomplexobj(column) and column.size:
            self.refuse(column.flat[0].item())
        column = column.astype(np.float64)
        outside = column[~((column >= self.values[0]) & (column <= self.values[-1]))]
        if outside.size:
            # A Box holds float32, so an observation clipped to -1.2 is just below -1.2.
            with np.errstate(over="ignore"):
                rounded, ends = outside.astype(np.float32), self._edges[[0, -1]].astype(np.float32)
            strangers = outside[~(np.isin(rounded, ends) & np.isfinite(rounded))]
            if strangers.size:
                self.refuse(strangers[0].item())
        return np.asarray(self._edges[1:-1].searchsorted(column, "right"), np.uint64)

    def decode(self, codes: Codes) -> NDArray[Any]:
        """A bin's centre, or for an unbounded bin a point just inside its finite edge."""
        low, high = self._edges[:-1], self._edges[1:]
        low = np.where(np.isinf(low), np.nextafter(np.nextafter(high, low), low), low)
        return ((low + np.where(np.isinf(high), low, high)) / 2)[codes]

    def describe(self) -> str:
        return f"numbers from {self.values[0]} to {self.values[-1]}"

    def saved(self) -> tuple[Any, ...]:
        return "bins", self.name, self.values


@dataclass(frozen=True)
class TextField(RangeField):
    """A field of any text, such as a mission, which is known by 30 bits of its CRC-32."""

    values: Any = range(2**30)

    def encode(self, column: NDArray[Any]) -> Codes:
        texts = column.ravel().tolist()
        codes = [zlib.crc32(it.encode()) >> 2 if isinstance(it, str) else it for it in texts]
        return super().encode(as_array(codes).reshape(column.shape))

    def describe(self) -> str:
        return "text"

    def saved(self) -> tuple[Any, ...]:
        return "text", self.name, ()


def load_field(kind: str, name: Hashable, values: tuple[Any, ...]) -> Field:
    """The field that `Field.saved` describes."""
    if kind == "text":
        return TextField(name)
    if kind == "range":
        return RangeField(name, range(*values))
    return BinnedField(name, values) if kind == "bins" else Field(name, values)


def make_field(name: Hashable, values: int | Iterable[Hashable]) -> Field:
    """The field for a size, a range or a sequence of labels."""
    if isinstance(values, Set):
        raise TypeError(f"field {name!r} needs its values in a fixed order, not in a set")
    if not isinstance(values, Iterable):
        if not hasattr(values, "__index__"):
            raise TypeError(f"field {name!r} needs a size or its values, not {values!r}")
        values = range(operator.index(values))
    if isinstance(values, range) and values.step == 1 and values:
        signed = values[0] in _INT64 and values[-1] in _INT64
        if not (signed or (values[0] >= 0 and values[-1] < 2**64)):
            raise ValueError(f"field {name!r} does not fit a 64-bit integer; split it in two")
        return RangeField(name, values)
    labels = tuple(values.tolist() if isinstance(values, np.ndarray) else values)
    if not labels:
        raise ValueError(f"field {name!r} needs at least one value")
    if len(set(labels)) < len(labels):
        raise ValueError(f"field {name!r} lists a value twice")
    return Field(name, labels)


def as_array(x: Any) -> NDArray[Any]:
    """`x` as an array, without numpy's habit of turning mixed values into text or floats."""
    if np.ma.is_masked(x):
        raise ValueError("the array has masked values")
    try:
        array = np.asarray(memoryview(x) if isinstance(x, bytes) else x)
    except ValueError:  # ragged, as are rows in which a label is a tuple
        return np.asarray(x, object)
    if isinstance(x, np.ndarray) or array.size == 0:
        return array
    rounded = array.dtype.kind == "f" and float(np.abs(array).max()) >= 2.0**53
    return np.asarray(x, object) if rounded or array.dtype.kind in "US" else array
