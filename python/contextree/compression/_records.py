"""Records that stand alone: the calls that a dictionary and a set of them share."""

from collections.abc import Buffer, Iterable
from typing import Any, Self

from contextree._arguments import amount, checked_threads
from contextree._native import compression as native


def items_of(name: str, column: Any) -> Iterable[Buffer | None]:
    """The items of a list, an array or a column, with None for those that are missing."""
    if isinstance(column, str | bytes | bytearray | memoryview):
        raise TypeError(f"{name} must be an iterable of bytes objects, one for each")
    items: Iterable[Buffer | None] = column
    if hasattr(column, "to_pylist"):  # Arrow
        items = column.to_pylist()
    elif hasattr(column, "to_numpy") and hasattr(column, "isna"):  # pandas has several nulls
        items = column.to_numpy(object, na_value=None)
    return items


class RecordCoder:
    """Codes records. It never changes, so any number of threads can share it."""

    __slots__ = ("_native",)
    _native: native.Records

    def compress(self, record: Buffer) -> bytes:
        """Compress one record, with no frame: whatever stores it must keep its length."""
        return self._native.compress(record)

    def decompress(
        self, data: Buffer, max_output: int | None = native.DEFAULT_MAX_MESSAGE
    ) -> bytes:
        """Undo `compress`. A record longer than `max_output` raises `LimitError`."""
        return self._native.decompress(data, amount("max_output", max_output))

    def compress_many(self, records: Iterable[Buffer | None], *, threads: int = 1) -> list[bytes]:
        """Compress each record, as `compress` would, with the GIL released.

        Parameters
        ----------
        records
            Bytes in a list, a numpy array, or a pandas, Polars or Arrow column. A missing one
            gives None.
        threads
            How many threads share the work; 0 is one for each core.
        """
        return self._native.compress_many(items_of("records", records), checked_threads(threads))

    def decompress_many(
        self,
        records: Iterable[Buffer | None],
        *,
        threads: int = 1,
        max_output: int | None = native.DEFAULT_MAX_MESSAGE,
    ) -> list[bytes]:
        """Undo `compress_many`. `max_output` is for each record, and a `DataError` names one."""
        if getattr(getattr(records, "dtype", None), "kind", None) == "S":
            raise TypeError(
                "an array of dtype S drops the zero bytes that end some records; use dtype=object"
            )
        return self._native.decompress_many(
            items_of("records", records), amount("max_output", max_output), checked_threads(threads)
        )

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self
