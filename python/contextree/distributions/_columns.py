"""Reading tables and records by the names of their columns."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

# The names that a container has, and the function that gives the column of a name.
type Named = tuple[list[Hashable], Callable[[Any], Any]]

_NAMELESS = frozenset((tuple, list, int, float, bool, str))


def columns_named(x: Any, names: Sequence[Hashable]) -> list[Any] | None:
    """The columns of `x` with these names, or None if its columns have no names.

    `x` is a table, a record, or a list or one-dimensional array of records.
    """
    if named := _named(x):
        found, column = named
        if found != list(range(len(found))) or set(names) <= set(found) or isinstance(x, Mapping):
            return [column(name) for name in _match(names, found)]
        return None  # pandas numbers the columns that nobody has named
    if not isinstance(x, list | tuple):
        if getattr(x, "ndim", 1) != 1 or not _holds_objects(x):
            return None
        x = np.asarray(x)
    kinds = set(map(type, x)) - _NAMELESS
    if not kinds or not any(_named(row) for row in x):
        return None
    rows = [columns_named(row, names) or row for row in x]
    if any(not isinstance(row, Sequence | np.ndarray) or len(row) != len(names) for row in rows):
        raise ValueError(f"each row of the batch needs the fields {_listed(names)}")
    return [list(column) for column in zip(*rows, strict=True)]


def _holds_objects(x: Any) -> bool:
    return hasattr(x, "__array__") and np.asarray(x).dtype == object


def _named(x: Any) -> Named | None:
    if isinstance(x, np.ndarray | np.generic):
        return (list(x.dtype.names), np.asarray(x).__getitem__) if x.dtype.names else None
    if type(x) in _NAMELESS:
        return None
    if hasattr(x, "keys"):  # mappings, pandas, and the rows of sqlite3
        return list(x.keys()), x.__getitem__
    if hasattr(x, "_fields"):  # named tuples, and the rows of SQLAlchemy
        return list(x._fields), lambda name: getattr(x, name)
    if dataclasses.is_dataclass(x) or isinstance(x, SimpleNamespace):
        fields = dataclasses.fields(x) if dataclasses.is_dataclass(x) else None
        return [f.name for f in fields] if fields else list(vars(x)), lambda name: getattr(x, name)
    if hasattr(x, "column_names"):  # Arrow
        return list(x.column_names), x.__getitem__
    if hasattr(x, "columns"):  # polars
        return list(x.columns), x.__getitem__
    if hasattr(x, "get_level_values") and None not in x.names:  # the index of a pandas groupby
        return list(x.names), x.get_level_values
    if hasattr(x, "struct") and hasattr(x.dtype, "fields"):  # a polars column of records
        return _named(x.struct.unnest())
    return None


def _match(names: Sequence[Hashable], found: list[Hashable]) -> list[Hashable]:
    """The column for each name: its own, or else the one that differs only in case or spaces."""
    matched = []
    for name in names:
        alike = [column for column in found if column == name] or [
            column for column in found if _plain(column) == _plain(name) and column not in names
        ]
        if not alike:
            raise ValueError(
                f"the state lacks field {name!r}: it has {_listed(found)}, "
                f"and the fields are {_listed(names)}"
            )
        if len(alike) > 1:
            raise ValueError(f"field {name!r} could be any of the columns {_listed(alike)}")
        if alike[0] in matched:
            raise ValueError(f"column {alike[0]!r} could be more than one of {_listed(names)}")
        matched.append(alike[0])
    return matched


def _plain(name: Hashable) -> Hashable:
    return name.strip().casefold() if isinstance(name, str) else name


def _listed(names: Iterable[Hashable]) -> str:
    shown = [repr(name) for name, _ in zip(names, range(13), strict=False)]
    return ", ".join(shown[:12]) + (", …" if len(shown) > 12 else "")
