"""CPython's own tests of `bz2`, loaded from the installed Python and pointed at contextree."""

import importlib
import sys
import types
import unittest
from unittest import mock

import pytest

import contextree as ct

JUNK = "contextree refuses trailing junk, which bz2 ignores"
OWN_ERROR = "bad data raises DataError, not OSError or ValueError"
NONE_SIZE = "a size of None means no limit, as in `io`; bz2 refuses it"
DESCRIPTOR = "a descriptor would let data go around the codec"
NOT_APPLICABLE = {
    "BZ2FileTest.testReadLine": NONE_SIZE,
    "BZ2FileTest.testReadLineMultiStream": NONE_SIZE,
    "BZ2FileTest.testReadLines": NONE_SIZE,
    "BZ2FileTest.testReadLinesMultiStream": NONE_SIZE,
    "BZ2FileTest.testReadlinesNoNewline": "it holds bzip2 data",
    "BZ2FileTest.test_read_truncated": "it cuts off the length of bzip2's end marker",
    "BZ2FileTest.testBadArgs": "a level is refused when reading with TypeError, as in lzma",
    "BZ2FileTest.testFileno": DESCRIPTOR,
    "BZ2FileTest.testOpenFilename": DESCRIPTOR,
    "BZ2FileTest.testOpenFileWithName": DESCRIPTOR,
    "BZ2FileTest.testOpenFileWithIntName": DESCRIPTOR,
    "BZ2DecompressorTest.test_uninitialized_BZ2Decompressor_crash": "it skips `__init__`",
    "BZ2FileTest.testReadBadFile": OWN_ERROR,
    "BZ2FileTest.testReadTrailingJunk": JUNK,
    "BZ2FileTest.testReadMultiStreamTrailingJunk": JUNK,
    "BZ2FileTest.testDecompressLimited": "it reads a private attribute of BZ2File",
    "BZ2DecompressorTest.testDecompressorChunksMaxsize": "it needs bzip2's 100 kB blocks",
    "CompressDecompressTest.testDecompressEmpty": "no bytes at all are a frame cut short",
    "CompressDecompressTest.testDecompressIncomplete": OWN_ERROR,
    "CompressDecompressTest.testDecompressBadData": OWN_ERROR,
    "CompressDecompressTest.testDecompressTrailingJunk": JUNK,
    "CompressDecompressTest.testDecompressMultiStreamTrailingJunk": JUNK,
}


def with_level_renamed(function):
    def call(*arguments, compresslevel=None, **options):
        return function(*arguments, level=compresslevel, **options)

    return call


def load_suite():
    stand_in = types.ModuleType("bz2")
    stand_in.BZ2File = with_level_renamed(ct.CompressedFile)
    stand_in.BZ2Compressor, stand_in.BZ2Decompressor = ct.Compressor, ct.Decompressor
    stand_in.compress, stand_in.open = map(with_level_renamed, (ct.compress, ct.open))
    stand_in.decompress = ct.decompress
    pytest.importorskip("test.support", reason="this Python was installed without its tests")
    for name in ("import_helper", "os_helper", "threading_helper"):
        importlib.import_module(f"test.support.{name}")  # before `bz2` is replaced
    with mock.patch.dict(sys.modules, bz2=stand_in):
        suite = pytest.importorskip("test.test_bz2")
    suite.ext_decompress = ct.decompress
    suite.BaseTest.DATA = ct.compress(suite.BaseTest.TEXT)
    suite.BaseTest.EMPTY_DATA = ct.compress(b"")
    groups = unittest.defaultTestLoader.loadTestsFromModule(suite)
    return {case.id().removeprefix("test.test_bz2."): case for group in groups for case in group}


CASES = load_suite()


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    if name in NOT_APPLICABLE:
        pytest.skip(NOT_APPLICABLE[name])
    try:
        CASES[name].debug()
    except unittest.SkipTest as reason:
        pytest.skip(str(reason))
