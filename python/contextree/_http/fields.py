"""The header fields that the coding reads and writes."""

import re

CODING, CODING_2 = "ctw", "ctw2"
CODINGS = (CODING_2, CODING)
DICTIONARY_HEADER = "ctw-dictionary"

DIGESTS = ("content-md5", "content-digest", "repr-digest", "digest")
# Headers that describe a body's exact bytes, and are wrong once it is coded or decoded.
BYTE_HEADERS = ("content-length", *DIGESTS)

_ANY_MARK = re.compile(rf'\+{CODING}2?(?:\.\d+)?"')


def items(header: str) -> list[str]:
    """The members of a comma-separated header, in lower case."""
    return [item for part in header.lower().split(",") if (item := part.strip())]


def directives(cache_control: str) -> set[str]:
    """The names in a Cache-Control header, without their arguments."""
    return {item.partition("=")[0].rstrip() for item in items(cache_control)}


def split_codings(content_encoding: str) -> tuple[str, list[str]]:
    """The codings beneath `ctw`, which stay, and those to undo, in the order of undoing."""
    codings = [coding for coding in items(content_encoding) if coding != "identity"]
    first = next((at for at, coding in enumerate(codings) if coding in CODINGS), len(codings))
    return ", ".join(codings[:first]), codings[first:][::-1]


def tag_mark(coding: str, dictionary_id: int | None) -> str:
    """How the entity tag of a coded response ends."""
    return f'+{coding}"' if dictionary_id is None else f'+{coding}.{dictionary_id}"'


def marked(tag: str, mark: str) -> str:
    """The tag of the coded form. A strong tag names exact bytes (RFC 9110, 8.8.3.3).

    Weakening it would do that too, but a weak tag never passes If-Match.
    """
    return tag[:-1] + mark if len(tag) > 1 and tag[0] == tag[-1] == '"' else tag


def unmarked(tags: str) -> str:
    """One or more entity tags, as the application wrote them."""
    return _ANY_MARK.sub('"', tags)
