"""Opening compressed files as bytes or as text."""

import codecs
import io
from typing import Literal, overload

from contextree._native import compression as native
from contextree.compression._dictionary_set import Dictionaries
from contextree.compression._file import CompressedFile, File
from contextree.compression._text import TextReader, UnderText, text_writer


@overload
def open(
    file: File,
    mode: Literal["r", "rb", "w", "wb", "x", "xb", "a", "ab"] = "rb",
    *,
    level: int | None = None,
    dictionary: Dictionaries | None = None,
    threads: int = 1,
    segment_size: int | None = None,
    memory_limit: int | None = ...,
    skip_damaged: bool = False,
) -> CompressedFile: ...
@overload
def open(
    file: File,
    mode: Literal["rt", "wt", "xt", "at"],
    *,
    level: int | None = None,
    dictionary: Dictionaries | None = None,
    threads: int = 1,
    segment_size: int | None = None,
    memory_limit: int | None = ...,
    skip_damaged: bool = False,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
) -> io.TextIOWrapper: ...
@overload
def open(
    file: File,
    mode: str,
    *,
    level: int | None = None,
    dictionary: Dictionaries | None = None,
    threads: int = 1,
    segment_size: int | None = None,
    memory_limit: int | None = ...,
    skip_damaged: bool = False,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
) -> CompressedFile | io.TextIOWrapper: ...
def open(
    file: File,
    mode: str = "rb",
    *,
    level: int | None = None,
    dictionary: Dictionaries | None = None,
    threads: int = 1,
    segment_size: int | None = None,
    memory_limit: int | None = native.DEFAULT_MEMORY_LIMIT,
    skip_damaged: bool = False,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
) -> CompressedFile | io.TextIOWrapper:
    """Open a compressed file, as `CompressedFile` does, or as text if `mode` ends in "t".

    `encoding`, `errors` and `newline` are for text, and mean what they do to the built-in `open`.
    A gap may cut a character, so under `skip_damaged` the default for `errors` is "replace".

    >>> import io, contextree as ct
    >>> disk = io.BytesIO()
    >>> with ct.open(disk, "wt", encoding="utf-8") as f:
    ...     print("naïve", file=f)
    >>> ct.open(io.BytesIO(disk.getvalue()), "rt", encoding="utf-8").read()
    'naïve\\n'
    """
    is_text = mode in ("rt", "wt", "xt", "at")
    if is_text:
        encoding = io.text_encoding(encoding)
        errors = "replace" if errors is None and skip_damaged else errors
        # A trial run, so that a misspelt argument does not cost the file its content.
        io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)
        codecs.lookup_error(errors or "strict")
    elif (encoding, errors, newline) != (None, None, None):
        raise ValueError('encoding, errors and newline are for text modes, such as "rt"')
    binary = (UnderText if is_text else CompressedFile)(
        file,
        mode[0] if is_text else mode,
        level=level,
        dictionary=dictionary,
        threads=threads,
        segment_size=segment_size,
        memory_limit=memory_limit,
        skip_damaged=skip_damaged,
    )
    if not isinstance(binary, UnderText):
        return binary
    return (TextReader if mode == "rt" else text_writer)(binary, encoding, errors, newline)
