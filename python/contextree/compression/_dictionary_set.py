"""Sets of dictionaries, and what `dictionary=` means to a writer and to a reader."""

from collections.abc import Iterator, Mapping

from contextree._arguments import whole
from contextree._native import compression as native
from contextree.compression._dictionary import Dictionary
from contextree.compression._records import RecordCoder


class DictionarySet(RecordCoder, Mapping[int, Dictionary]):
    """Dictionaries under small keys: it writes with the current one, and reads with any.

    With it, a store or a service moves to a new dictionary while its old data stays readable. A
    record gains one byte, its key. It is a read-only mapping, and every `dictionary=` takes it.

    Parameters
    ----------
    dictionaries
        Each dictionary under a key from 0 to 255. A key must mean one dictionary for as long as
        its records are kept.
    current
        The key of the one that writes.

    Example
    -------
    >>> import contextree as ct
    >>> old, new = ct.Dictionary.train([b"state=on"]), ct.Dictionary.train([b"mode=off"])
    >>> record = ct.DictionarySet({1: old}, current=1).compress(b"state=off")
    >>> ct.DictionarySet({1: old, 2: new}, current=2).decompress(record)
    b'state=off'
    """

    __module__ = "contextree"
    __slots__ = ("_current", "_members")

    def __init__(self, dictionaries: Mapping[int, Dictionary], current: int) -> None:
        if not isinstance(dictionaries, Mapping):
            raise TypeError("dictionaries must be a mapping from keys to dictionaries")
        self._members = {whole("a key", key, 0, 255): one for key, one in dictionaries.items()}
        for key, one in self._members.items():
            if not isinstance(one, Dictionary):
                raise TypeError(f"key {key} must have a Dictionary, not {type(one).__name__}")
        if len({one.id for one in self.values()}) < len(set(self.values())):
            raise ValueError("two different dictionaries have the same id; train one again")
        self._current = whole("current", current, 0, 255)
        natives = {key: one._native for key, one in self._members.items()}
        self._native = native.Records.of_set(natives, self._current)

    @property
    def current(self) -> int:
        """The key of the dictionary that writes."""
        return self._current

    def __getitem__(self, key: int) -> Dictionary:
        return self._members[key]

    def __iter__(self) -> Iterator[int]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __reduce__(self) -> tuple[type[DictionarySet], tuple[dict[int, Dictionary], int]]:
        return type(self), (self._members, self._current)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DictionarySet) and self.__reduce__()[1] == other.__reduce__()[1]

    def __hash__(self) -> int:
        return hash((frozenset(self._members.items()), self._current))

    def __repr__(self) -> str:
        return f"DictionarySet({self._members}, current={self._current})"


type Dictionaries = Dictionary | DictionarySet


def readable(dictionary: Dictionaries | None) -> list[Dictionary]:
    """The dictionaries that a reader may use. The first is the one that writes."""
    if isinstance(dictionary, DictionarySet):
        return list(dict.fromkeys([dictionary[dictionary.current], *dictionary.values()]))
    if dictionary is not None and not isinstance(dictionary, Dictionary):
        kind = type(dictionary).__name__
        raise TypeError(f"dictionary must be a Dictionary or a DictionarySet, not {kind}")
    return [] if dictionary is None else [dictionary]


def writing(dictionary: Dictionaries | None) -> Dictionary | None:
    """The dictionary that a writer uses."""
    return next(iter(readable(dictionary)), None)


def for_writer(dictionary: Dictionaries | None) -> native.Dictionary | None:
    return next(iter(for_reader(dictionary)), None)


def for_reader(dictionary: Dictionaries | None) -> list[native.Dictionary]:
    return [one._native for one in readable(dictionary)]
