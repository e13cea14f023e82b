"""Arithmetic coding under any estimator."""

from typing import Any, cast

from numpy.typing import NDArray

from contextree._arguments import amount
from contextree._guard import guarded
from contextree._native import sequences as native
from contextree._native.sequences import DEFAULT_MAX_SYMBOLS
from contextree.sequences._estimator import Estimator

type Data = bytes | bytearray | memoryview | NDArray[Any]


def _checked(model: Estimator) -> Estimator:
    if not isinstance(model, Estimator):
        raise TypeError(f"model must be an estimator, such as CTW(16), not {type(model).__name__}")
    return model


def _bytes(data: Data) -> bytes:
    return data if isinstance(data, bytes) else memoryview(cast(bytes, data)).tobytes()


def encode(symbols: object, model: Estimator) -> bytes:
    """Code symbols in about `model.code_length(symbols)` bits, leaving the model as it was.

    The result holds its own length and a checksum, and is at most 0.01% and 12 bytes longer than
    the code length, for up to 2³² symbols of which none has a probability below 2⁻³².

    >>> import contextree as ct
    >>> len(ct.encode("ACGT" * 1000, ct.CTW(4, "ACGT")))
    17
    """
    return native.encode(symbols, _checked(model))


def decode(
    data: Data, model: Estimator, *, max_symbols: int | None = DEFAULT_MAX_SYMBOLS
) -> NDArray[Any]:
    """The symbols that were coded under the same model, leaving it as it was.

    Damaged data or a different model raises `DataError`, and more than `max_symbols` symbols raise
    `LimitError`.

    >>> import contextree as ct
    >>> model = ct.CTW(4, "ACGT")
    >>> "".join(ct.decode(ct.encode("GATTACA", model), model))
    'GATTACA'
    """
    return native.decode(_bytes(data), _checked(model), amount("max_symbols", max_symbols))


class Encoder:
    """`encode` in pieces, under a copy of the model as it is now.

    Symbols outside the alphabet are refused and change nothing. After any other error, or Ctrl-C,
    the encoder refuses further calls.

    >>> import contextree as ct
    >>> encoder = ct.Encoder(ct.KT())
    >>> data = encoder.encode([0, 1]) + encoder.encode(1) + encoder.finish()
    >>> data == ct.encode([0, 1, 1], ct.KT())
    True
    """

    def __init__(self, model: Estimator) -> None:
        self._stream = native.Encoder(_checked(model))

    def encode(self, symbols: object) -> bytes:
        """Code one symbol or many, and return the bytes that are ready: a block each 256 KiB.

        >>> import contextree as ct
        >>> ct.Encoder(ct.KT()).encode([0, 1])
        b''
        """
        return guarded(self._stream, self._stream.encode, symbols)

    def flush(self) -> bytes:
        """Return the bytes that make all symbols so far decodable, at a cost of about 7.

        >>> import contextree as ct
        >>> encoder = ct.Encoder(ct.KT())
        >>> ct.Decoder(ct.KT()).decode(encoder.encode([0, 1]) + encoder.flush()).tolist()
        [0, 1]
        """
        return guarded(self._stream, self._stream.flush, False)

    def finish(self) -> bytes:
        """End the stream, and return its last bytes.

        >>> import contextree as ct
        >>> len(ct.Encoder(ct.KT()).finish())
        6
        """
        return guarded(self._stream, self._stream.flush, True)


class Decoder:
    """`decode` in pieces, under a copy of the model as it is now.

    One call returns `max_symbols` symbols at most, or raises `LimitError`. After an error or
    Ctrl-C the decoder refuses further calls.

    >>> import contextree as ct
    >>> data, decoder = ct.encode([0, 1, 1], ct.KT()), ct.Decoder(ct.KT())
    >>> decoder.decode(data[:3]).tolist(), decoder.decode(data[3:]).tolist()
    ([], [0, 1, 1])
    """

    def __init__(self, model: Estimator, *, max_symbols: int | None = DEFAULT_MAX_SYMBOLS) -> None:
        self._stream = native.Decoder(_checked(model), amount("max_symbols", max_symbols))

    def decode(self, data: Data) -> NDArray[Any]:
        """Take more bytes, and return the symbols that their checksums now vouch for.

        >>> import contextree as ct
        >>> ct.Decoder(ct.KT("ab")).decode(ct.encode("ba", ct.KT("ab"))).tolist()
        ['b', 'a']
        """
        return guarded(self._stream, self._stream.decode, _bytes(data))

    @property
    def eof(self) -> bool:
        """Whether the stream has ended. If the input ends first, it was cut short.

        >>> import contextree as ct
        >>> ct.Decoder(ct.KT()).eof
        False
        """
        return self._stream.trailing() is not None

    @property
    def unused_data(self) -> bytes:
        """The bytes that came after the end of the stream.

        >>> import contextree as ct
        >>> decoder = ct.Decoder(ct.KT())
        >>> _ = decoder.decode(ct.encode([0], ct.KT()) + b"more")
        >>> decoder.unused_data
        b'more'
        """
        return self._stream.trailing() or b""
