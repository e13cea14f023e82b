"""Frames, files, connections and dictionaries, beside bz2 and zlib."""

import bz2
import gzip
import io
import itertools
import pickle
import tempfile
import zlib
from functools import partial
from pathlib import Path

import contextree as ct
from calls.groups import each, group, log_lines


@group(records=1000, words=8)
def compression(rng, records, words):
    lines = log_lines(rng, records, words)
    data, shared = b"".join(lines), b"".join(lines[:200])[-32768:]
    ours, theirs = ct.compress(data), bz2.compress(data)

    def write(module):
        with module.open(io.BytesIO(), "wb") as file:
            file.writelines(lines)

    def stream(compressor):
        return [*map(compressor.compress, lines), compressor.flush()]

    def deflate(batch):
        coder = zlib.compressobj(9, wbits=-15, zdict=shared)
        return [coder.compress(line) + coder.flush(zlib.Z_SYNC_FLUSH) for line in batch]

    def inflate(packets):
        return list(map(zlib.decompressobj(-15, shared).decompress, packets))

    yield "compress", lambda: ct.compress(data), lambda: bz2.compress(data)
    yield "compress, a line", each(ct.compress, lines), each(bz2.compress, lines)
    yield "decompress", lambda: ct.decompress(ours), lambda: bz2.decompress(theirs)
    yield "Compressor", lambda: stream(ct.Compressor()), lambda: stream(bz2.BZ2Compressor())
    yield "Decompressor", lambda: ct.Decompressor().decompress(ours), lambda: bz2.decompress(theirs)
    yield "open, to write", lambda: write(ct), lambda: write(bz2)
    pairs = (ct, ours), (bz2, theirs)
    yield "open, to read", *(lambda m=m, it=it: list(m.open(io.BytesIO(it))) for m, it in pairs)
    packets, deflated = list(map(ct.MessageEncoder().encode, lines)), deflate(lines)
    send = (lambda: list(map(ct.MessageEncoder().encode, lines))), (lambda: deflate(lines))
    yield "MessageEncoder.encode", *send
    receive = (lambda: list(map(ct.MessageDecoder().decode, packets))), (lambda: inflate(deflated))
    yield "MessageDecoder.decode", *receive
    book, alone = ct.Dictionary.train(lines[:200]), [deflate([line]) for line in lines]
    coded, saved = list(map(book.compress, lines)), book.to_bytes()
    yield "Dictionary.train", lambda: ct.Dictionary.train(lines), lambda: deflate(lines)
    yield "Dictionary.from_bytes", lambda: ct.Dictionary.from_bytes(saved), lambda: deflate([])
    yield "Dictionary.compress", each(book.compress, lines), each(lambda it: deflate([it]), lines)
    yield "Dictionary.decompress", each(book.decompress, coded), each(inflate, alone)
    many = (lambda: book.compress_many(lines)), (lambda: [deflate([it]) for it in lines])
    yield "Dictionary.compress_many", *many
    many = (lambda: book.decompress_many(coded)), (lambda: list(map(inflate, alone)))
    yield "Dictionary.decompress_many", *many
    books = ct.DictionarySet({1: book}, current=1)
    yield "DictionarySet.compress", each(books.compress, lines), each(deflate, zip(lines))
    keyed = list(map(books.compress, lines))
    yield "DictionarySet.decompress", each(books.decompress, keyed), each(inflate, alone)
    many = partial(books.compress_many, lines), lambda: [deflate([it]) for it in lines]
    yield "DictionarySet.compress_many", *many
    many = partial(books.decompress_many, keyed), lambda: list(map(inflate, alone))
    yield "DictionarySet.decompress_many", *many
    yield "Dictionary.to_bytes", book.to_bytes, partial(zlib.compress, shared)
    encoder, deflater = ct.MessageEncoder(), zlib.compressobj()
    list(map(encoder.encode, lines)), deflater.compress(data)
    yield "pickle MessageEncoder", lambda: pickle.loads(pickle.dumps(encoder)), deflater.copy


@group(records=1000, words=8)
def files(rng, records, words):
    lines = log_lines(rng, records, words)
    data, book = b"".join(lines), ct.Dictionary.train(lines)

    def both(work):
        return (partial(work, module) for module in (ct, bz2))

    def read(call, *arguments):
        def work(module):
            with module.open(folder / module.__name__) as file:
                return getattr(file, call)(*arguments)

        return both(work)

    def append(module):
        with module.open(folder / f"more.{module.__name__}", "ab") as file:
            file.write(lines[0])

    def follow():
        return list(itertools.islice(ct.follow(folder / "contextree"), records))

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for module in ct, bz2:
            (folder / module.__name__).write_bytes(module.compress(data))
        whole = {"read": (), "readinto": (bytearray(len(data)),), "seek": (len(data) // 2,)}
        for call, arguments in (whole | {"readline": (), "read1": (99,), "peek": (99,)}).items():
            yield f"open and CompressedFile.{call}", *read(call, *arguments)
        yield "open, to append a line", *both(append)
        with ct.open(folder / "log", "wb") as ours, gzip.open(folder / "log.gz", "wb") as theirs:
            flush = (each(lambda it, f=f: (f.write(it), f.flush()), lines) for f in (ours, theirs))
            yield "CompressedFile.write and flush, a line", *flush
        yield "follow", follow, [*read("readlines")][1]
        saved, samples = folder / "dictionary", folder / "samples"
        book.save(saved), samples.write_bytes(data)
        yield "Dictionary.save", partial(book.save, saved), partial(samples.write_bytes, data)
        yield "Dictionary.load", partial(ct.Dictionary.load, saved), samples.read_bytes
