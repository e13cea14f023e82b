"""ASGI's types, and its lists of headers."""

from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any, TypeAlias

Scope: TypeAlias = MutableMapping[str, Any]
Message: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]
App: TypeAlias = Callable[[Scope, Receive, Send], Awaitable[None]]


class Headers:
    """A copy of some headers, looked up by names in lower case."""

    def __init__(self, raw: Iterable[tuple[bytes, bytes]]) -> None:
        self.raw = [(name.lower(), value) for name, value in raw]

    def get(self, name: str) -> str:
        """All the header's lines joined with commas; empty if there are none."""
        wanted = name.encode()
        return b", ".join(value for key, value in self.raw if key == wanted).decode("latin-1")

    def drop(self, *names: str) -> None:
        self.raw = [header for header in self.raw if header[0].decode("latin-1") not in names]

    def set(self, name: str, value: str) -> None:
        self.drop(name)
        self.raw.append((name.encode(), value.encode("latin-1")))
