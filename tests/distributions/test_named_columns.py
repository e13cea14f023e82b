"""Whatever has column names is read by them, or refused with them."""

import dataclasses
import sqlite3
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from gymnasium import spaces

import contextree as ct

ROWS = [(0, 2), (0, 2), (1, 2), (0, 1)]  # a, c
SWAPPED = {"c": [c for _, c in ROWS], "a": [a for a, _ in ROWS]}
Row = namedtuple("Row", "c a")


@dataclasses.dataclass
class Record:
    c: int
    a: int


def sqlite_rows():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    rows = [database.execute("select ? as c, ? as a", (c, a)).fetchone() for a, c in ROWS]
    database.close()
    return rows


CONTAINERS = {
    "named tuples": lambda: [Row(c, a) for a, c in ROWS],
    "named and plain tuples": lambda: [ROWS[0], *(Row(c, a) for a, c in ROWS[1:])],
    "a named tuple of columns": lambda: Row(**SWAPPED),
    "dataclasses": lambda: [Record(c, a) for a, c in ROWS],
    "namespaces": lambda: [SimpleNamespace(c=c, a=a) for a, c in ROWS],
    "sqlite rows": sqlite_rows,
    "Arrow table": lambda: pa.table(SWAPPED),
    "Arrow batch": lambda: pa.record_batch(SWAPPED),
    "Arrow structs": lambda: pa.table(SWAPPED).to_struct_array(),
    "polars": lambda: pl.DataFrame(SWAPPED),
    "polars structs": lambda: pl.DataFrame(SWAPPED).to_struct(),
    "pandas": lambda: pd.DataFrame(SWAPPED),
    "pandas in capitals": lambda: pd.DataFrame(SWAPPED).rename(columns=str.upper),
    "pandas with spaces": lambda: pd.DataFrame(SWAPPED).rename(columns=" {}".format),
    "pandas without names": lambda: pd.DataFrame(ROWS),
    "itertuples": lambda: list(pd.DataFrame(SWAPPED).itertuples()),
    "iterrows": lambda: [row for _, row in pd.DataFrame(SWAPPED).iterrows()],
    "MultiIndex": lambda: pd.MultiIndex.from_frame(pd.DataFrame(SWAPPED)),
    "record array": lambda: pd.DataFrame(SWAPPED).to_records(),
    "a list of records": lambda: list(pd.DataFrame(SWAPPED).to_records(index=False)),
}
MODELS = {
    "fields": lambda: ct.BinarizedCTW(fields={"a": 3, "c": 3}),
    "Dict": lambda: ct.BinarizedCTW.from_space(
        spaces.Dict(a=spaces.Discrete(3), c=spaces.Discrete(3))
    ),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_columns_in_another_order_are_read_by_name(container, model):
    plain, named = MODELS[model](), MODELS[model]()
    plain.update(ROWS)
    named.update(CONTAINERS[container]())
    np.testing.assert_allclose(named.pmf(), plain.pmf())
    np.testing.assert_allclose(plain.prob(CONTAINERS[container]()), plain.prob(ROWS))


@pytest.mark.parametrize("record", [Row(2, 0), Record(2, 0), pd.Series({"C": 2, "A": 0})])
def test_one_record_is_read_by_name(record):
    model = MODELS["fields"]()
    model.update(ROWS)
    assert model.prob(record) == model.prob((0, 2)) != model.prob((2, 0))


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_other_names_are_refused_with_both_lists(table):
    with pytest.raises(ValueError, match=r"lacks field 'a'.*'x', 'y'.*'a', 'c'"):
        MODELS["fields"]().update(table({"x": [0], "y": [1]}))


@pytest.mark.parametrize("names", [["a", "a", "c"], ["A", "a ", "c"]])
def test_a_name_that_fits_two_columns_is_refused(names):
    with pytest.raises(ValueError, match="'a' could be any of"):
        MODELS["fields"]().update(pd.DataFrame([[0, 1, 2]], columns=names))


def test_an_agent_reads_states_by_name():
    q = ct.rl.CompressAndControl({"a": 3, "c": 3}, 1, horizon=1)
    q.update([(0, 2)] * 9 + [(2, 0)] * 9, 0, [1.0] * 9 + [0.0] * 9, True, False)
    assert q.values(Row(c=2, a=0)) > 0.9


def test_labels_stored_as_bytes_are_text():
    model = ct.BinarizedCTW(fields={"sky": ["clear", "grey"], "wind": 3})
    model.update(np.array([(2, b"grey")] * 9, [("wind", "i1"), ("sky", "S5")]))
    assert model.prob(("grey", 2)) > 0.8


@pytest.mark.parametrize("values", [[3, 3, 5], pd.Series([3, 3, 5], [7, 8, 9]), [[3], [3], [5]]])
def test_a_lone_field_takes_bare_values(values):
    model = ct.FrequencyEstimator(fields={"s": 16})
    model.update(values)
    assert model.prob(3) == model.prob({"s": 3}) == pytest.approx(2 / 3)
