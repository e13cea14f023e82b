"""The form of every model's pickle: its public name, its settings as plain values, a checksum.

Stored pickles name this module and `restore`, and nothing else that is private. So those two must
stay, and each class's `_from_saved` must go on taking what its `__reduce__` has ever given.
"""

import operator
import zlib
from collections.abc import Container
from typing import Any

import contextree
from contextree._errors import DataError

_VERSION = 1
_PLAIN = (str, bytes, int, float, bool, type(None))
# The public prefix of the classes that the package itself does not export, by their module.
_PREFIXES = {"contextree.rl.": "rl.", "contextree.sequences._sources": "sources."}


def reduced(model: object, settings: tuple[Any, ...], *data: object) -> tuple[Any, tuple[Any, ...]]:
    """The start of `model.__reduce__()`. `settings` are nested tuples, which get a checksum."""
    kind: type | str = type(model)
    module = type(model).__module__
    if module.partition(".")[0] == "contextree":
        prefixes = (prefix for home, prefix in _PREFIXES.items() if module.startswith(home))
        kind = next(prefixes, "") + type(model).__name__
    return restore, (_VERSION, kind, settings, _checksum(kind, settings), *data)


def own_attributes(model: object, made: Container[str]) -> dict[str, object]:
    """The attributes that a user or a subclass has set, beside those `made` by the class."""
    return {name: value for name, value in vars(model).items() if name not in made}


def restore(
    version: int, kind: type | str, settings: tuple[Any, ...], checksum: int, *data: object
) -> Any:
    """Unpickles a model. `kind` is a name in the package, or a user's subclass."""
    if version != _VERSION:
        raise DataError(
            f"the saved model is damaged, or its format ({version}) needs a newer contextree"
        )
    if checksum != _checksum(kind, settings):
        raise DataError("the saved model is damaged")
    try:
        cls: Any = operator.attrgetter(kind)(contextree) if isinstance(kind, str) else kind
    except AttributeError:
        raise DataError(f"the saved model is a {kind!r}, which needs a newer contextree") from None
    return cls._from_saved(*settings, *data)


def _checksum(kind: type | str, settings: tuple[Any, ...]) -> int:
    return zlib.crc32(_spell((kind, settings)).encode())


def _spell(value: object) -> str:
    """Text that is the same in every process and Python. Other objects' `repr` may not be."""
    if isinstance(value, tuple):
        return f"({','.join(map(_spell, value))})"
    return ascii(value) if type(value) in _PLAIN else "?"
