"""Letters in any ordinary container give the result of a string."""

import mmap

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import contextree as ct

TEXT = "GATTACA"


def mapped():
    memory = mmap.mmap(-1, len(TEXT))
    memory.write(TEXT.encode())
    return memory


@pytest.mark.parametrize(
    "letters",
    [
        TEXT.encode(),
        bytearray(TEXT.encode()),
        memoryview(TEXT.encode()),
        mapped(),
        np.frombuffer(TEXT.encode(), "S1"),
        [letter.encode() for letter in TEXT],
        pa.array(list(TEXT)),
        pa.array(list(TEXT), pa.binary()),
        pa.chunked_array([list(TEXT[:3]), list(TEXT[3:])]).dictionary_encode(),
        pl.Series(list(TEXT)),
        pl.Series(list(TEXT), dtype=pl.Categorical),
        pd.Series(list(TEXT), dtype="category"),
    ],
    ids=lambda letters: type(letters).__name__,
)
def test_letters_in_any_container(letters):
    assert ct.CTW(2, "ACGT").update(letters) == ct.CTW(2, "ACGT").update(TEXT)
    assert ct.encode(letters, ct.KT("ACGT")) == ct.encode(TEXT, ct.KT("ACGT"))


def test_one_byte_is_a_letter_and_bytes_are_utf8():
    model = ct.KT("aé")
    model.update("éé".encode())
    assert model.prob("é".encode()) == model.prob("é") == pytest.approx(5 / 6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"GAT\r\nTACA", "line ends"),
        ("GATtaca", "case"),
        (b"GAN", "'N' at position 2"),
        (pa.array(["G", None]), "None at position 1"),
    ],
)
def test_a_stranger_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        ct.KT("ACGT").update(text)
