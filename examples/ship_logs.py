"""Ship a log over a socket, one packet a line: python examples/ship_logs.py FILE"""

import asyncio
import struct
import sys
from collections.abc import AsyncIterator, Iterable

import contextree as ct

# Packets have no frame, so each goes behind its length. A packet is hardly longer than its line.
LENGTH = struct.Struct("<H")
LONGEST_LINE = 60_000


async def send(lines: Iterable[bytes], writer: asyncio.StreamWriter) -> int:
    encoder, sent = ct.MessageEncoder(max_message=LONGEST_LINE), 0
    for line in lines:
        packet = encoder.encode(line)
        writer.write(LENGTH.pack(len(packet)) + packet)
        sent += LENGTH.size + len(packet)
        await writer.drain()
    writer.close()
    await writer.wait_closed()
    return sent


async def receive(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    decoder = ct.MessageDecoder(max_message=LONGEST_LINE)
    while first := await reader.read(1):
        (length,) = LENGTH.unpack(first + await reader.readexactly(LENGTH.size - 1))
        yield decoder.decode(await reader.readexactly(length))


async def main(path: str) -> None:
    with open(path, "rb") as log:
        lines = list(iter(lambda: log.readline(LONGEST_LINE), b""))
    connections: asyncio.Queue[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = asyncio.Queue()
    async with await asyncio.start_server(
        lambda *ends: connections.put_nowait(ends), "127.0.0.1", 0
    ) as server:
        _, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        sending = asyncio.create_task(send(lines, writer))
        reader, far_writer = await connections.get()
        received = [line async for line in receive(reader)]
        far_writer.close()
    if received != lines:
        sys.exit("the lines differ")
    print(
        f"{len(lines)} lines, {sum(map(len, lines))} bytes, arrived whole in {await sending} bytes"
    )


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
