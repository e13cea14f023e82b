"""Each limit of the models in docs/limits.md, with little memory and time to spare."""

import itertools

import capped
import gymnasium as gym
import numpy as np

import contextree as ct


def fields(count, size=2):
    return dict.fromkeys(range(count), size)


def limits():
    rng, small = np.random.default_rng(0), {"max_bytes": 1 << 20}
    bits, rows = rng.integers(2, size=10**6, dtype=np.uint8), rng.integers(999, size=(20_000, 4))
    acts, many = np.zeros(len(rows), int), np.tile(np.arange(70_000), 3)
    box, wide = gym.spaces.Box(0.0, 1.0, (1,)), fields(4, 999)
    orders = list(itertools.islice(itertools.permutations(range(7)), 1025))
    coded = ct.encode(np.zeros(10**7, np.uint8), ct.KT())

    def fit():
        model = ct.rl.TransitionModel(wide, 2, max_bytes=1 << 18)
        model.update(rows, acts, 0.0, rows[::-1])

    def learn_returns():
        ct.rl.CompressAndControl(2, 1, 1).update(acts, acts, rng.random(len(acts)), True, False)

    refused = {
        "alphabet": lambda: ct.CTW(1, 2**31 + 1),
        "depth": lambda: ct.CTW(65_535),
        "32": lambda: ct.HierarchicalCTW(33, 10),
        "symbols": lambda: ct.change_points(many),
        "series": lambda: ct.information_network([bits] * 4097),
        "max_lag": lambda: ct.directed_information(bits, bits, max_lag=1025),
        "draws": lambda: ct.entropy_rate_posterior(bits, 10**8 + 1),
        "16384 fields": lambda: ct.BinarizedCTW(fields=fields(16_385)),
        "1024 fields": lambda: ct.FrequencyEstimator(fields=fields(1025)),
        "1024 orders": lambda: ct.BinarizedCTW(fields=fields(7), order=orders),
        "bins": lambda: ct.BinarizedCTW.from_space(box, bins=2**20 + 1),
        r"2\^24": lambda: ct.BinarizedCTW(bits=25).pmf(),
        r"2\^53": lambda: ct.BinarizedCTW(bits=2).update(0, 2.0**53),
        "output": lambda: ct.ConditionalCTW(fields(1), 2**31 + 1),
        "512 fields": lambda: ct.rl.TransitionModel(fields(513), 2),
        r"2\^30": lambda: ct.rl.TransitionModel(fields(1, 2**30 + 1), 2),
        "65536 actions": lambda: ct.rl.CompressAndControl(2, 65_537, 1),
        "4096 different": learn_returns,
        "pixels": lambda: ct.rl.FrameDensity((513, 512)),
        "levels": lambda: ct.rl.FrameDensity(levels=257),
    }
    outgrown = {
        "CTW": lambda: ct.CTW(48, **small).update(bits),
        "HierarchicalCTW": lambda: ct.HierarchicalCTW(8, 999, **small).update(rows.ravel()),
        "BinarizedCTW": lambda: ct.BinarizedCTW(fields=wide, **small).update(rows),
        "ConditionalCTW": lambda: ct.ConditionalCTW(wide, 2, **small).update(rows, acts),
        "TransitionModel": fit,
    }
    return {
        **{cause: (call, (ValueError, cause)) for cause, call in refused.items()},
        **{name: (call, (MemoryError, "max_bytes")) for name, call in outgrown.items()},
        "decode": (lambda: ct.decode(coded, ct.KT(), max_symbols=999), (ct.LimitError, "symbols")),
    }


@capped.on_linux
def test_each_limit_holds_without_the_time_or_memory(tmp_path):
    capped.run(__file__, tmp_path)


if __name__ == "__main__":
    capped.check(limits())
