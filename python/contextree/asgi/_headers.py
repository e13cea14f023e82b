"""ASGI's types, and its lists of headers."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any

type Scope = MutableMapping[str, Any]
type Message = MutableMapping[str, Any]
type Receive = Callable[[], Awaitable[Message]]
type Send = Callable[[Message], Awaitable[None]]
type App = Callable[[Scope, Receive, Send], Awaitable[None]]


class Headers:
    """A copy of some headers, looked up by names in lower case."""

    __slots__ = ("raw", "values")

    def __init__(self, raw: Iterable[tuple[bytes, bytes]]) -> None:
        self.raw = [(name.lower(), value) for name, value in raw]
        self.values = values = {name.decode("latin-1"): value for name, value in self.raw}
        if len(values) < len(self.raw):
            lines = defaultdict(list)
            for name, value in self.raw:
                lines[name.decode("latin-1")].append(value)
            self.values = {name: b", ".join(parts) for name, parts in lines.items()}

    def get(self, name: str) -> str:
        """All the header's lines joined with commas; empty if there are none."""
        return self.values[name].decode("latin-1") if name in self.values else ""

    def has_any(self, names: Iterable[str]) -> bool:
        return not self.values.keys().isdisjoint(names)

    def drop(self, *names: str) -> None:
        for name in names:
            if name in self.values:
                del self.values[name]
                unwanted = name.encode()
                self.raw = [header for header in self.raw if header[0] != unwanted]

    def set(self, name: str, value: str) -> None:
        if name in self.values:
            self.drop(name)
        self.values[name] = line = value.encode("latin-1")
        self.raw.append((name.encode(), line))
