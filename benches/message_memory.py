"""The memory that connections and dictionaries take, and the cost of loading one. Linux only."""

import argparse
import multiprocessing
import re
import socket
import statistics
import struct
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from multiprocessing.connection import Connection
from pathlib import Path
from resource import RLIMIT_NOFILE, getrlimit, setrlimit

from report import print_table
from timing import timed

import contextree as ct

SPAWN = multiprocessing.get_context("spawn")
LENGTH = struct.Struct("<I")


def resident() -> int:
    """The bytes that this process has in memory, apart from the pages of files."""
    found = re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) << 10


def alone[Result](work: Callable[..., Result], *arguments: object) -> Result:
    """Runs `work` in a new process, whose heap has no room left over from earlier work."""
    with SPAWN.Pool(1) as pool:
        return pool.apply(work, arguments)


def ends(lines: list[bytes], memory: int, count: int) -> tuple[float, int]:
    """Resident bytes and `nbytes` for each of `count` encoders, once they have sent `lines`."""
    before = resident()
    encoders = [ct.MessageEncoder(memory=memory) for _ in range(count)]
    for line in lines:
        for encoder in encoders:
            encoder.encode(line)
    return (resident() - before) / count, encoders[0].nbytes


def loaded(path: Path, records: list[bytes]) -> int:
    """The memory of its own that a process takes to load a dictionary and use it."""
    before, dictionary = resident(), ct.Dictionary.load(path)
    for record in records:
        dictionary.compress(record)
    return resident() - before


def receive(link: Connection, count: int, messages: list[bytes]) -> None:
    """Accepts `count` connections, checks each message on each, and reports its memory."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        link.send(server.getsockname())
        before = resident()
        peers = [(server.accept()[0], ct.MessageDecoder()) for _ in range(count)]
    for message in messages:
        for peer, decoder in peers:
            (length,) = LENGTH.unpack(peer.recv(LENGTH.size, socket.MSG_WAITALL))
            assert decoder.decode(peer.recv(length, socket.MSG_WAITALL)) == message
    link.send((resident() - before, min(decoder.nbytes for _, decoder in peers)))
    for peer, _ in peers:
        peer.close()


def loopback(count: int, memory: int, messages: list[bytes]) -> list[tuple[int, int]]:
    """For the senders and then the receivers: resident bytes in all, and the least `nbytes`."""
    setrlimit(RLIMIT_NOFILE, (getrlimit(RLIMIT_NOFILE)[1],) * 2)
    link, theirs = SPAWN.Pipe()
    receiver = SPAWN.Process(target=receive, args=(theirs, count, messages))
    receiver.start()
    theirs.close()
    address, before = link.recv(), resident()
    peers = [
        (socket.create_connection(address), ct.MessageEncoder(memory=memory)) for _ in range(count)
    ]
    for message in messages:
        for peer, encoder in peers:
            packet = encoder.encode(message)
            peer.sendall(LENGTH.pack(len(packet)) + packet)
    found = [(resident() - before, min(encoder.nbytes for _, encoder in peers)), link.recv()]
    receiver.join()
    for peer, _ in peers:
        peer.close()
    return found


def filling(lines: list[bytes], memory: int) -> list[bytes]:
    """Messages of 20 lines each, as many as take a model to its cap."""
    encoder, messages, source = ct.MessageEncoder(memory=memory), [], cycle(lines)
    while encoder.nbytes < 0.99 * memory:
        messages.append(b"".join(islice(source, 20)))
        encoder.encode(messages[-1])
    return messages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="files whose lines are messages")
    parser.add_argument("--connections", type=int, default=0, help="how many to open on loopback")
    arguments = parser.parse_args()
    files = [path.read_bytes().splitlines(True) for path in sorted(arguments.folder.iterdir())]
    mixed = [line for lines in zip(*files, strict=False) for line in lines]
    rows = []
    for name, lines, memory, count in [
        ("An end after one message", mixed[:1], 1 << 20, 1000),
        *((f"A full end at {kib} KiB", mixed[:5000], kib << 10, 30) for kib in (64, 256, 1024)),
    ]:
        held, nbytes = alone(ends, lines, memory, count)
        rows.append([name, f"{held / 1024:.0f} KiB resident; `nbytes` is {nbytes / 1024:.0f} KiB"])

    ratios = [
        ct.Dictionary.train(lines[:1000]).nbytes / sum(map(len, lines[:1000])) for lines in files
    ]
    rows.append(["A dictionary of 1,000 lines", f"At most {max(ratios):.2f} times its samples"])
    samples = mixed[: len(mixed) * 10**6 // sum(map(len, mixed))]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "dictionary")
        ct.Dictionary.train(samples).save(path)
        seconds = statistics.median(timed(lambda: ct.Dictionary.load(path))[1] for _ in range(21))
        own = alone(loaded, path, mixed[-1000:])
    rows.append(
        [
            "Loading one of 1 MB of samples",
            f"{1e3 * seconds:.2f} ms, and {own >> 10} KiB of its own",
        ]
    )

    compress, records = ct.Dictionary.train(files[0][:1000]).compress, files[0][1000:] * 10
    with SPAWN.Pool(2) as pool:
        turns = [
            timed(lambda: pool.map(compress, records, chunksize=20), time.perf_counter)[1]
            / timed(lambda: list(map(compress, records)), time.perf_counter)[1]
            for _ in range(7)
        ]
    rows.append(
        [
            "`pool.map(d.compress, records, chunksize=20)`",
            f"{statistics.median(turns):.1f} times a loop",
        ]
    )

    if count := arguments.connections:
        memory = 256 << 10
        found = loopback(count, memory, filling(mixed, memory))
        shares = " and ".join(f"{held / count / memory:.2f}" for held, _ in found)
        rows.append(
            [
                f"{count:,} full connections at 256 KiB",
                f"The two sides take {shares} times their caps",
            ]
        )
    print_table(["Case", "Result"], rows)


if __name__ == "__main__":
    main()
