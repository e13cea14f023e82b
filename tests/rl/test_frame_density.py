"""FrameDensity against an uncompressed CTS for each pixel."""

import math
import pickle
from collections import Counter, defaultdict
from decimal import Decimal

import numpy as np
import pytest

import contextree as ct


class NaiveFrames:
    def __init__(self, levels):
        self.levels, self.time = levels, 0
        self.counts = defaultdict(Counter)
        self.weights = defaultdict(lambda: Decimal("0.5"))

    def visit(self, frame, learn):
        padded, total = np.pad(frame, 1).tolist(), Decimal(1)
        rate = 1 / Decimal(self.time + 3)
        for (y, x), value in np.ndenumerate(frame):
            context = padded[y + 1][x], padded[y][x + 1], padded[y][x], padded[y][x + 2]
            deeper = None
            for depth in range(4, -1, -1):
                node = y, x, context[:depth]
                counts, weight = self.counts[node], self.weights[node]
                own = (counts[value] + 1 / Decimal(self.levels)) / (counts.total() + 1)
                deeper = own if deeper is None else weight * own + (1 - weight) * deeper
                if learn:
                    self.weights[node] = rate + (1 - 2 * rate) * weight * own / deeper
                    counts[value] += 1
            total *= deeper
        self.time += learn
        return total

    def update(self, frame):
        before, after = self.visit(frame, True), self.visit(frame, False)
        return float(before * (1 - after) / (after - before)) if after > before else math.inf


def noisy_frames(count, shape, levels, noise=0.3):
    rng = np.random.default_rng(levels)
    changed = rng.random((count, *shape)) < noise
    return np.where(changed, *(rng.integers(levels, size=s) for s in (changed.shape, shape)))


@pytest.mark.parametrize("levels", [2, 5, 8, 9, 256])
def test_matches_the_naive_model(levels):
    frames, naive = noisy_frames(60, (3, 4), levels), NaiveFrames(levels)
    batched, stepped = (ct.rl.FrameDensity((3, 4), levels) for _ in range(2))
    expected = [naive.update(frame) for frame in frames[:-1]]
    counts = batched.update(frames[:-1])
    assert counts == pytest.approx(expected, rel=1e-9, abs=0)
    for frame, count in zip(frames, counts, strict=False):
        assert stepped.pseudo_count(frame) == stepped.update(frame) == count
        stepped = pickle.loads(pickle.dumps(stepped))
    assert batched.log2_prob(frames[-1]) == pytest.approx(math.log2(naive.visit(frames[-1], False)))
    assert batched.count == stepped.count == 59


def test_full_frames_stay_finite_and_novel_ones_count_less():
    frames, model = noisy_frames(300, (42, 42), 8, noise=0.002), ct.rl.FrameDensity()
    assert model.log2_prob(frames[0]) == pytest.approx(-3 * 42 * 42)
    counts = model.update(frames)
    assert (np.isfinite(counts) & (counts >= 0)).all()
    assert model.pseudo_count(7 - frames[0]) < 1e-9 * np.median(counts[-50:])


@pytest.mark.parametrize("millions", [1, pytest.param(100, marks=pytest.mark.slow)])
def test_a_frame_seen_millions_of_times_counts_as_many(millions):
    model, frames = ct.rl.FrameDensity((1, 2)), np.ones((10**6, 1, 2), np.uint8)
    for _ in range(millions):
        counts = model.update(frames)
    assert counts[-1] == pytest.approx(millions * 10**6, rel=2e-6)


@pytest.mark.parametrize(("levels", "count"), [(8, 2000), (12, 300)])
def test_it_goes_on_learning_at_the_memory_cap(levels, count):
    frames = noisy_frames(count, (6, 6), levels, noise=1)
    model, free = (ct.rl.FrameDensity((6, 6), levels, max_bytes=cap) for cap in (600_000, None))
    model.update(frames)
    free.update(frames)
    assert model.nbytes <= 600_000 < free.nbytes / 1.5
    novel = np.full((6, 6), 3)
    before = model.log2_prob(novel)
    counts = model.update([novel] * 100)
    assert counts[0] < counts[-1] < math.inf
    assert model.log2_prob(novel) > before / 4


def test_a_failed_update_changes_nothing():
    frames = noisy_frames(500, (4, 4), 256, noise=1)
    model = ct.rl.FrameDensity((4, 4), 256, max_bytes=40_000)
    model.update(frames[:2])
    before = pickle.dumps(model)
    for bad, error, message in [
        (frames, MemoryError, "max_bytes"),
        (frames + 1, ValueError, "not 256"),
        (frames / 2, ValueError, r"not \d+\.5"),
        (frames[:, :3], ValueError, r"shape \(4, 4\)"),
    ]:
        with pytest.raises(error, match=message):
            model.update(bad)
        assert pickle.dumps(model) == before


def test_any_layout_of_frames_is_the_same():
    frames = noisy_frames(6, (3, 4), 8).astype(np.uint8)
    expected = ct.rl.FrameDensity((3, 4)).update(frames).tolist()
    for form in (np.asfortranarray(frames), frames.astype(">f8"), frames.tolist()):
        assert ct.rl.FrameDensity((3, 4)).update(form).tolist() == expected


def test_quantize_averages_and_stretches():
    screen = np.uint8([[0, 0, 255, 255], [0, 128, 255, 255]])
    assert ct.rl.FrameDensity((1, 2)).quantize(screen).tolist() == [[1, 7]]
    assert ct.rl.FrameDensity((4, 1), 256).quantize(screen[:, 1:2]).T.tolist() == [[0, 0, 128, 128]]
    assert ct.rl.FrameDensity((1, 2), 256).quantize([[0, 90, 30]]).tolist() == [[30, 50]]
    assert ct.rl.FrameDensity((1, 1), 256).quantize([[[0, 255, 0]]]) == 150
    with pytest.raises(ValueError, match="255"):
        ct.rl.FrameDensity().quantize([[300]])


@pytest.mark.parametrize("shape", [(210, 160, 3), (97, 33, 4), (5, 7, 1), (1300, 8, 1)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_quantize_is_the_mean_over_each_cell(shape, dtype):
    screen = np.random.default_rng(0).integers(256, size=shape).astype(dtype)[::-1]
    grey = screen[..., 0] if shape[2] == 1 else screen[..., :3] @ [0.299, 0.587, 0.114]
    means = grey.repeat(4, 0).repeat(9, 1).reshape(4, shape[0], 9, shape[1]).mean((1, 3))
    assert abs(ct.rl.FrameDensity((4, 9), 256).quantize(screen) - means).max() < 0.501
