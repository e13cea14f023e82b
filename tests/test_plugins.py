"""Each plug-in against the real library."""

import pickle
import subprocess
import sys
from pathlib import Path

import dask.dataframe as dd
import fsspec
import numcodecs
import numpy as np
import pandas as pd
import pytest
import zarr
from dask.distributed import Client, LocalCluster

import contextree as ct
import contextree.fsspec

GRID = np.arange(6000).reshape(60, 100) % 17
TABLE = pd.DataFrame({"n": range(500), "word": ["naïve", "雪"] * 250})


@pytest.mark.parametrize(
    "array",
    [GRID, np.asfortranarray(GRID), GRID.astype(">f4"), GRID.astype("M8[s]"), GRID[:0]],
    ids=range(5),
)
def test_numcodecs(array):
    codec = numcodecs.get_codec({"id": "contextree", "level": 1})
    assert numcodecs.get_codec(codec.get_config()) == pickle.loads(pickle.dumps(codec)) == codec
    frame = codec.encode(array)
    assert frame == ct.compress(array.tobytes("A"), 1)
    assert codec.decode(frame) == array.tobytes("A")
    out = np.zeros_like(array)
    codec.decode(frame, out)
    assert (out == array).all()


def test_numcodecs_refuses_what_does_not_fit():
    codec = numcodecs.get_codec({"id": "contextree"})
    with pytest.raises(ct.LimitError):
        codec.decode(codec.encode(bytes(100)), bytearray(99))
    with pytest.raises(TypeError):
        codec.encode(np.array(["a", None]))


@pytest.mark.parametrize(
    "options",
    [
        {"compressors": {"name": "contextree", "configuration": {"level": 9}}},
        {"compressors": {"name": "contextree"}, "shards": (60, 100)},
        {"compressors": {"id": "contextree"}, "zarr_format": 2, "order": "F"},
    ],
)
def test_zarr_opens_the_array_without_being_told_of_the_codec(tmp_path, options):
    zarr.create_array(tmp_path, shape=GRID.shape, chunks=(30, 50), dtype="i8", **options)[:] = GRID
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 4000
    script = "import sys, zarr; sys.stdout.buffer.write(zarr.open_array(sys.argv[1])[:].tobytes())"
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]) == GRID.tobytes()


def test_pandas(tmp_path):
    contextree.fsspec.register()
    path, options = tmp_path / "table.csv.ctw", {"compression": "ctw"}
    TABLE.to_csv(f"local://{path}", index=False, storage_options=options)
    assert ct.decompress(path.read_bytes()).decode() == TABLE.to_csv(index=False)
    assert pd.read_csv(f"local://{path}", storage_options=options).equals(TABLE)
    with fsspec.open(path, compression="infer") as file:
        assert pd.read_csv(file).equals(TABLE)
    with ct.open(path) as file:
        assert pd.read_csv(file).equals(TABLE)


def test_dask_dataframes_on_worker_processes(tmp_path):
    contextree.fsspec.register()
    cluster = LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        client.run(contextree.fsspec.register)
        dd.from_pandas(TABLE, 3).to_csv(tmp_path / "*.csv.ctw", index=False, compression="ctw")
        found = dd.read_csv(tmp_path / "*.csv.ctw", blocksize=None).compute()
    assert found.values.tolist() == TABLE.values.tolist()
    assert ct.decompress((tmp_path / "0.csv.ctw").read_bytes()).startswith(b"n,word")


def test_the_cluster_example():
    example = Path(__file__).parents[1] / "examples" / "dask_cluster.py"
    assert "16000 rows" in subprocess.check_output([sys.executable, example], text=True)


@pytest.mark.parametrize("scheme", ["local://", "memory://"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "utf-8-sig"])
def test_fsspec_appends_text_with_one_byte_order_mark(tmp_path, scheme, encoding):
    contextree.fsspec.register()
    url = f"{scheme}{tmp_path}/notes.ctw"
    for mode in ("wt", "at", "at"):
        with fsspec.open(url, mode, compression="ctw", encoding=encoding) as file:
            file.write("雪\n")
    with fsspec.open(url, "rb", compression="ctw") as file:
        assert file.read() == ("雪\n" * 3).encode(encoding)


def test_fsspec_appends_after_a_crash(tmp_path):
    contextree.fsspec.register()
    (path := tmp_path / "log.ctw").write_bytes(ct.compress(b"one ")[:-2])
    with fsspec.open(path, "ab", compression="ctw") as file:
        file.write(b"two")
    assert ct.decompress(path.read_bytes()) == b"one two"


def test_pandas_and_dask_append(tmp_path):
    contextree.fsspec.register()
    path, options = tmp_path / "table.csv.ctw", {"compression": "ctw"}
    dd.from_pandas(TABLE, 3).to_csv(path, index=False, single_file=True, **options)
    TABLE.to_csv(f"local://{path}", mode="a", header=False, index=False, storage_options=options)
    assert pd.read_csv(ct.open(path)).values.tolist() == 2 * TABLE.values.tolist()


EVENTS = np.array([("2020-01-01", 5, 1.5)] * 9, [("at", "M8[s]"), ("took", "m8[ms]"), ("x", "f4")])


@pytest.mark.parametrize("array", [EVENTS, EVENTS[::2], EVENTS["at"], EVENTS["took"].copy()])
def test_dates_and_durations_are_coded_as_their_bytes(array):
    assert ct.decompress(ct.compress(array)) == array.tobytes()
    assert ct.MessageDecoder().decode(ct.MessageEncoder().encode(array)) == array.tobytes()


def test_objects_beside_dates_are_refused():
    with pytest.raises(TypeError, match="pointers"):
        ct.compress(np.zeros(2, [("at", "M8[s]"), ("what", "O")]))


@pytest.mark.filterwarnings("ignore:.*does not have a Zarr V3 specification")
@pytest.mark.parametrize(
    "options",
    [
        {"compressors": {"name": "contextree"}},
        {"compressors": {"id": "contextree"}, "zarr_format": 2},
    ],
)
def test_records_with_dates_in_numcodecs_and_zarr(options):
    codec = numcodecs.get_codec({"id": "contextree"})
    assert (codec.decode(codec.encode(EVENTS), np.empty_like(EVENTS)) == EVENTS).all()
    array = zarr.create_array({}, shape=9, dtype=EVENTS.dtype, **options)
    array[:] = EVENTS
    assert (array[:] == EVENTS).all()


@pytest.mark.parametrize("outer", [[], [{"name": "contextree"}]])
def test_zarr_refuses_a_chunk_that_is_larger_than_its_array(tmp_path, outer):
    pytest.importorskip("zarr.core.decode_limit", reason="this zarr sets no limit")
    codecs = [{"name": "contextree"}, *outer]
    zarr.create_array(tmp_path, shape=9, dtype="i2", compressors=codecs)[:] = 7
    (tmp_path / "c" / "0").write_bytes(ct.compress(bytes(16 << 20), 1) * 30)
    with pytest.raises(ValueError, match="larger than zarr allows"):
        zarr.open_array(tmp_path)[:]


def test_zarr_keeps_a_configured_limit():
    array = zarr.create_array({}, shape=900, dtype="i2", compressors={"name": "contextree"})
    array[:] = 7
    with (
        zarr.config.set({"codec_pipeline.max_decompressed_nbytes": 100}),
        pytest.raises(ValueError, match="larger than zarr allows"),
    ):
        array[:]
