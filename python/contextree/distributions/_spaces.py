"""State spaces: how the states that users pass become rows of field codes, and back."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contextree._arguments import whole
from contextree._native.distributions import MAX_BITS, MAX_FIELDS, look_up
from contextree.distributions._columns import columns_named
from contextree.distributions._fields import Codes, Field, RangeField, as_array, make_field

type FieldSpecs = Mapping[Any, int | Iterable[Hashable]]

# What the extension takes: a state as one integer or a tuple of codes, or an array of either.
type Encoded = int | tuple[int, ...] | Codes
# The leading axes of a batch; a single state has none.
type Shape = tuple[int, ...]


class Space:
    """States that are arrays of `shape`, one element to a field."""

    bins: Any = None

    def __init__(self, fields: Sequence[Field], shape: Shape) -> None:
        if not 1 <= len(fields) <= MAX_FIELDS:
            raise ValueError(f"a state has 1 to {MAX_FIELDS} fields, not {len(fields)}")
        self.fields = tuple(fields)
        self.shape = shape
        self.positions = {field.name: i for i, field in enumerate(fields)}
        if len(self.positions) < len(fields):
            raise ValueError("two fields have the same name")
        self._alike = are_alike(fields)

    @property
    def size(self) -> int:
        return math.prod(field.size for field in self.fields)

    @property
    def largest_codes(self) -> list[int]:
        return [field.size - 1 for field in self.fields]

    def position(self, name: Hashable) -> int:
        if name not in self.positions:
            known = Field("", tuple(self.positions)).describe()
            raise ValueError(f"there is no field {name!r}; a field is {known}")
        return self.positions[name]

    def encode(self, x: Any) -> tuple[Encoded, Shape]:
        """The codes of one state or a batch, and the batch's shape."""
        if row := look_up(self.tables, x) or self._look_up(x):
            return row, ()
        codes = self._encode_batch(drained(x))
        return np.ascontiguousarray(codes).reshape(-1, len(self.fields)), codes.shape[:-1]

    def decode(self, codes: Codes) -> NDArray[Any]:
        columns = [field.decode(codes[:, i]) for i, field in enumerate(self.fields)]
        if {column.dtype.kind for column in columns} >= {"u", "i"}:  # would round to floats
            columns = [column.astype(object) for column in columns]
        return np.stack(columns, axis=-1).reshape((len(codes), *self.shape))

    @cached_property
    def tables(self) -> tuple[dict[Hashable, int], ...]:
        """Each field's codes, if a state is a row. They spare one state the cost of numpy."""
        return tuple(field.table for field in self.fields) if len(self.shape) == 1 else ()

    def _look_up(self, x: Any) -> tuple[int, ...] | None:
        """The codes of one state that is a bare value, or a row in an array."""
        if not self.shape:
            return look_up((self.fields[0].table,), (x,))
        is_row = type(x) is np.ndarray and x.shape == self.shape
        return look_up(self.tables, x.tolist()) if is_row else None

    def _encode_batch(self, x: Any) -> Codes:
        # numpy takes labels that are tuples for an axis only if a whole row is made of them.
        all_tuples = all(field.has_tuples for field in self.fields)
        rows = flatten_tail(
            self.fields[0].gather(x) if all_tuples else as_array(x), self.shape, "a state"
        )
        return encode_rows(self.fields, rows, self._alike)

    def _encode_named(self, x: Any) -> Codes | None:
        """The codes of a table or of records, if their columns have names."""
        if (columns := columns_named(x, list(self.positions))) is None:
            return None
        pairs = zip(self.fields, columns, strict=True)
        return self._encode_columns([field.gather(column) for field, column in pairs])

    def _encode_columns(self, columns: Sequence[NDArray[Any]]) -> Codes:
        codes = np.empty((*columns[0].shape, len(columns)), np.uint64)
        for i, (field, column) in enumerate(zip(self.fields, columns, strict=True)):
            if column.shape != columns[0].shape:
                raise ValueError(
                    f"field {field.name!r} has shape {column.shape}, "
                    f"but field {self.fields[0].name!r} has {columns[0].shape}"
                )
            codes[..., i] = field.encode(column)
        return codes


class NamedSpace(Space):
    """States that are plain rows, or tables and records, which are read by name."""

    def __init__(self, fields: FieldSpecs) -> None:
        if not isinstance(fields, Mapping):
            raise TypeError("fields must map each field's name to its size or its values")
        super().__init__([make_field(*item) for item in fields.items()], (len(fields),))

    def _encode_batch(self, x: Any) -> Codes:
        is_single = len(self.fields) == 1
        # A pandas Series is a record if its index names the field, and otherwise a column.
        is_column = is_single and getattr(x, "ndim", 0) == 1 and hasattr(x, "iloc")
        is_column = is_column and self.fields[0].name not in x
        if not is_column and (codes := self._encode_named(x)) is not None:
            return codes
        if is_single and (values := self.fields[0].gather(x)).shape[-1:] != (1,):
            return self._encode_columns([values])  # a lone field's values need no rows around them
        return super()._encode_batch(x)


class IntegerSpace(Space):
    """States that are integers, whose bits are the fields, most significant first."""

    def __init__(self, bits: int) -> None:
        super().__init__([make_field(i, 2) for i in range(bits)], ())
        self._whole = make_field("state", 2**bits)

    def encode(self, x: Any) -> tuple[Encoded, Shape]:
        if isinstance(x, int | np.integer) and int(x) in self._whole.values:
            return int(x), ()
        array = as_array(drained(x))
        return self._whole.encode(array.ravel()), array.shape

    def decode(self, codes: Codes) -> NDArray[Any]:
        return self._whole.decode(codes)


def drained(x: Any) -> Any:
    """An iterator's items in a list, which can be read more than once, or else `x` itself."""
    return list(x) if isinstance(x, Iterator) else x


def space_of(bits: int | None, fields: FieldSpecs | None) -> Space:
    if (bits is None) == (fields is None):
        raise TypeError("give either bits or fields")
    if bits is None:
        return NamedSpace(fields or {})
    bits = whole("bits", bits, 1, MAX_BITS)
    if bits <= 64:
        return IntegerSpace(bits)
    return Space([make_field(i, 2) for i in range(bits)], (bits,))


def check_same_fields(ours: Sequence[Field], theirs: Sequence[Field], verb: str = "merge") -> None:
    if len(ours) != len(theirs):
        raise ValueError(f"cannot {verb} states of {len(theirs)} fields and of {len(ours)}")
    for mine, its in zip(ours, theirs, strict=True):
        if mine != its:
            raise ValueError(
                f"cannot {verb}: field {mine.name!r} takes {mine.describe()} here, "
                f"but the other has field {its.name!r}, taking {its.describe()}"
            )


def are_alike(fields: Sequence[Field]) -> bool:
    """Whether the first field can encode the values of them all."""
    return all((type(it), it.values) == (RangeField, fields[0].values) for it in fields)


def encode_rows(fields: Sequence[Field], rows: NDArray[Any], alike: bool) -> Codes:
    """The codes of an array whose last axis is `fields`."""
    if alike:
        with suppress(ValueError):  # column by column, the error will name the right field
            return fields[0].encode(rows)
    return np.stack([field.encode(rows[..., i]) for i, field in enumerate(fields)], axis=-1)


def flatten_tail(array: NDArray[Any], shape: Shape, subject: str) -> NDArray[Any]:
    """`array` with its last axes, which must be `shape`, joined into one."""
    if array.shape == (0,):
        return array.reshape(0, math.prod(shape))
    lead = array.ndim - len(shape)
    if lead < 0 or array.shape[lead:] != shape:
        raise ValueError(
            f"{subject} has shape {shape}, and a batch ends in that shape; got {array.shape}"
        )
    return array.reshape(*array.shape[:lead], math.prod(shape))
