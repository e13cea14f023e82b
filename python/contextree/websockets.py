"""A compression extension for the `websockets` library. It needs the `websockets` extra."""

from collections.abc import Sequence
from contextlib import suppress

from websockets import extensions
from websockets.exceptions import NegotiationError, PayloadTooBig, ProtocolError
from websockets.frames import CTRL_OPCODES, Frame, Opcode
from websockets.typing import ExtensionName, ExtensionParameter

from contextree._arguments import whole
from contextree._errors import Error, LimitError
from contextree._native import compression as native
from contextree.compression._dictionary import Dictionary
from contextree.compression._dictionary_set import Dictionaries, readable
from contextree.compression._messages import MessageDecoder, MessageEncoder

__all__ = ["ClientExtensionFactory", "ServerExtensionFactory"]

_NAME, _DEFLATE = ExtensionName("permessage-ctw"), ExtensionName("permessage-deflate")
_LEAST_MEMORY = 64 << 10


class _Coding(extensions.Extension):
    """Each frame of a message is one packet, and RSV1 marks the message (RFC 7692, section 6)."""

    def __init__(
        self, name: ExtensionName, level: int | None, dictionary: Dictionary | None, memory: int
    ) -> None:
        self.name, self._dictionary, self._memory = name, dictionary, memory
        level = None if dictionary else level
        self._encoder = MessageEncoder(
            level=level, dictionary=dictionary, memory=memory, max_message=None
        )
        self._decoder: MessageDecoder | None = None
        self._is_coded = False

    def encode(self, frame: Frame) -> Frame:
        if frame.opcode in CTRL_OPCODES:
            return frame
        packet, is_first = self._encoder.encode(frame.data), frame.opcode is not Opcode.CONT
        return Frame(frame.opcode, packet, frame.fin, is_first, frame.rsv2, frame.rsv3)

    def decode(self, frame: Frame, *, max_size: int | None = None) -> Frame:
        if frame.opcode in CTRL_OPCODES:
            return frame
        if frame.opcode is not Opcode.CONT:
            self._is_coded = frame.rsv1
        elif frame.rsv1:
            raise ProtocolError("RSV1 bit set in continuation frame")
        if not self._is_coded:
            return frame
        if self._decoder is None:
            # A message's first frame comes with the whole limit, and later ones with what is left.
            self._decoder = MessageDecoder(
                dictionary=self._dictionary, memory_limit=self._memory, max_message=max_size
            )
        try:
            message = self._decoder.decode(frame.data)
        except Error as error:
            is_too_long = isinstance(error, LimitError) and error.argument == "max_message"
            if is_too_long and max_size is not None:
                raise PayloadTooBig(None, max_size) from error
            raise ProtocolError("decompression failed") from error
        if max_size is not None and len(message) > max_size:
            raise PayloadTooBig(len(message), max_size)
        return Frame(frame.opcode, message, frame.fin, False, frame.rsv2, frame.rsv3)

    def __repr__(self) -> str:
        return f"<{_NAME} with {self._memory} bytes for each direction>"


class _Settings:
    name = _NAME

    def __init__(
        self,
        *,
        level: int | None = None,
        dictionary: Dictionaries | None = None,
        memory: int = native.DEFAULT_CONNECTION_MEMORY,
    ) -> None:
        MessageEncoder(level=level, dictionary=dictionary, memory=memory)  # refuses bad arguments
        self._level, self._memory = level, whole("memory", memory)
        self._dictionaries = {str(one.id): one for one in readable(dictionary)}

    def _read(
        self, parameters: Sequence[ExtensionParameter], accepted: Sequence[extensions.Extension]
    ) -> tuple[int, list[str]]:
        """The memory and the dictionaries' ids that the other end names."""
        if any(other.name in (_NAME, _DEFLATE) for other in accepted):
            raise NegotiationError("the messages are compressed already")
        given = dict(parameters)
        memory, ids = given.pop("memory", None) or "", given.pop("dictionary", None)
        is_number = memory.isascii() and memory.isdecimal() and len(memory) < 20
        if (
            given
            or len(dict(parameters)) < len(parameters)
            or not is_number
            or int(memory) < _LEAST_MEMORY
        ):
            raise NegotiationError(f"the parameters of {_NAME} are not valid")
        return int(memory), ids.split(".") if ids else []


def _parameters(memory: int, ids: list[str]) -> list[ExtensionParameter]:
    return [("memory", str(memory)), *([("dictionary", ".".join(ids))] if ids else [])]


class ClientExtensionFactory(_Settings, extensions.ClientExtensionFactory):
    """Offers `permessage-ctw`. If the server lacks it, the connection uses deflate or nothing.

    Parameters
    ----------
    level
        The level of the messages that this end sends without a dictionary.
    dictionary
        Used if the other end has it too. Of a `DictionarySet`, any that both have is.
    memory
        The most that each direction's model may take. The ends agree on the smaller of theirs.

    Example
    -------
    >>> from websockets.asyncio.client import connect
    >>> from contextree.websockets import ClientExtensionFactory
    >>> connecting = connect("ws://localhost:8000", extensions=[ClientExtensionFactory()])
    """

    def get_request_params(self) -> list[ExtensionParameter]:
        """The parameters of the offer."""
        return _parameters(self._memory, list(self._dictionaries))

    def process_response_params(
        self,
        params: Sequence[ExtensionParameter],
        accepted_extensions: Sequence[extensions.Extension],
    ) -> extensions.Extension:
        """The extension that the server's answer describes."""
        memory, ids = self._read(params, accepted_extensions)
        if memory > self._memory or len(ids) > 1 or not self._dictionaries.keys() >= set(ids):
            raise NegotiationError(f"the server chose settings of {_NAME} that were not offered")
        return _Coding(_NAME, self._level, self._dictionaries[ids[0]] if ids else None, memory)


class ServerExtensionFactory(_Settings, extensions.ServerExtensionFactory):
    """Accepts `permessage-ctw`. The arguments are those of `ClientExtensionFactory`.

    >>> from contextree.websockets import ServerExtensionFactory
    >>> options = {"extensions": [ServerExtensionFactory(memory=256 << 10)]}  # for `serve`
    """

    def process_request_params(
        self,
        params: Sequence[ExtensionParameter],
        accepted_extensions: Sequence[extensions.Extension],
    ) -> tuple[list[ExtensionParameter], extensions.Extension]:
        """The answer to an offer, and the extension that it describes."""
        memory, offered = self._read(params, accepted_extensions)
        memory = min(memory, self._memory)
        # Deflate uses RSV1 too, and declines its own offer only after one that has its name.
        for name, dictionary in self._dictionaries.items():
            if name in offered:
                with suppress(ValueError):  # one of version 1 may need more memory
                    return _parameters(memory, [name]), _Coding(_DEFLATE, None, dictionary, memory)
        return _parameters(memory, []), _Coding(_DEFLATE, self._level, None, memory)
