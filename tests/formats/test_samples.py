"""Stored data keeps opening, and damaged data never opens to other content."""

import contextlib
import hashlib

import pytest
from generated import flips_and_cuts
from sample_files import FOLDER, join, manifest, open_sample, split

import contextree as ct

SAMPLES = manifest()
GOOD = [name for name in SAMPLES if name.startswith("good-")]


def opened(name, data=None):
    data = (FOLDER / name).read_bytes() if data is None else data
    return open_sample(name, data, SAMPLES[name].get("needs"))


def test_the_manifest_lists_every_file():
    assert {path.name for path in FOLDER.iterdir()} == {*SAMPLES, "manifest.json"}


@pytest.mark.parametrize("name", GOOD)
def test_good_samples_open(name):
    if "numbers" in SAMPLES[name]:
        assert opened(name) == pytest.approx(SAMPLES[name]["numbers"], rel=1e-12)
    else:
        assert hashlib.sha256(opened(name)).hexdigest() == SAMPLES[name]["sha256"]


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - GOOD))
def test_other_samples_are_refused_by_name(name):
    with pytest.raises(ct.DataError, match=SAMPLES[name]["error"]):
        opened(name)


def variants(name):
    data = (FOLDER / name).read_bytes()
    if not name.endswith((".packets", ".records")):
        return flips_and_cuts(data)
    parts = list(split(data))
    return [
        join([*parts[:at], one, *parts[at + 1 :]])
        for at, part in enumerate(parts)
        for one in flips_and_cuts(part)
    ]


# The small samples with the default check.
CHECKED = [
    name
    for name in GOOD
    if name.startswith(("good-profile", "good-runs", "good-marks")) or name.endswith(".symbols")
    if name not in ("good-profile1.packets", "good-profile2.packets")
    if (FOLDER / name).stat().st_size < 20_000
]
QUICK = [
    "good-profile3-primed.ctw",
    "good-profile1.dict",
    "good-profile5-primed.ctw",
    "good-runs5-trend.ctw",
    "good-marks.ctw",
    "good-ctw.symbols",
]


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in CHECKED],
)
def test_no_flip_or_cut_gives_other_content(name):
    original, survivors = opened(name), 0
    for data in variants(name):
        with contextlib.suppress(ct.DataError, ct.LimitError):
            assert opened(name, data) == original
            survivors += 1
    # A record that is kept as it is may start with either of two bytes, one bit apart.
    parts = split((FOLDER / name).read_bytes()) if name.endswith(".records") else []
    # From version 2 on, one bit turns FF into FD, the mark of a secret, as well.
    has_secrets = name > "good-profile5"
    marks = sum((part[0] >= 0xFE) + (has_secrets and part[0] == 0xFF) for part in parts)
    # Other decisions can spell the same bytes, and one flip in one sample leads to those.
    assert survivors == marks + (name == "good-profile5.records")
