"""The speed of BinarizedCTW, FrameDensity and CompressAndControl."""

import numpy as np
from report import print_table
from timing import cpu_seconds
from yardstick import Yardstick, parser

import contextree as ct

MILLION = 10**6
BLACKJACK = {"sum": range(4, 22), "dealer": range(1, 11), "ace": 2}


def game_frames(count, rng):
    """A fixed maze with a changing score, in which ten sprites wander."""
    maze = np.kron(rng.choice([0, 0, 0, 2, 3], (14, 14)), np.ones((3, 3), int))
    frames = np.tile(maze.astype(np.uint8), (count, 1, 1))
    frames[:, :2, 10:30] = rng.choice([0, 7], (count // 50 + 1, 2, 20))[np.arange(count) // 50]
    for _ in range(10):
        sprite = rng.integers(1, 8, (3, 3))
        steps = rng.integers(-1, 2, (count // 8 + 1, 2)).repeat(8, axis=0)[:count]
        path = abs((rng.integers(78, size=2) + steps.cumsum(0)) % 78 - 39)
        for frame, (y, x) in zip(frames, path, strict=True):
            frame[y : y + 3, x : x + 3] = sprite
    return frames


def compared_rows(yardstick, rng):
    text = np.resize(np.packbits(yardstick.symbols()), MILLION + 1).astype(np.uint16)
    batches = {"uniform": rng.integers(2**16, size=MILLION), "text": text[:-1] << 8 | text[1:]}
    frames = game_frames(2000, rng)

    def learn_batch(states):
        model = ct.BinarizedCTW(bits=16)
        assert model.update(states) < 16.01 * MILLION and model.count == MILLION

    def learn_frames(calls):
        model = ct.rl.FrameDensity()
        counts = np.hstack([model.update(call) for call in calls])
        assert len(counts) == len(frames) and counts[0] < counts[-1] < np.inf

    cases = [
        (f"`BinarizedCTW(bits=16).update`, 10⁶ {name} states", learn_batch, states, MILLION)
        for name, states in batches.items()
    ] + [
        (f"`FrameDensity.update`, 2,000 frames {name}", learn_frames, calls, frames.size)
        for name, calls in {"at once": [frames], "one by one": frames}.items()
    ]
    for name, learn, data, items in cases:
        rate, ratio = yardstick.compare(16, lambda: learn(data), items, repeats=5)  # noqa: B023
        unit = "states" if learn is learn_batch else "pixels"
        yield name, f"{rate / MILLION:.1f} million {unit}/s", f"{ratio:.2f}"


def other_rows(rng):
    def row(name, work, items, unit):
        return name, f"{cpu_seconds(work) / items * MILLION:.3g} µs a {unit}", ""

    def each(call, items):
        return lambda: [call(item) for item in items]

    for count in (1000, 10_000):
        wide, rows = ct.BinarizedCTW(bits=256), rng.integers(2, size=(count, 256))
        timing = row("", lambda: wide.update(rows), count, "state")[1]  # noqa: B023
        size = f"{wide.nbytes / count / 1000:.0f} kB"
        yield f"`update`, {count:,} random states of 256 bits", f"{timing}, {size}", ""
    model = ct.BinarizedCTW(fields=BLACKJACK)
    batch = model.sample(20_000, seed=0)
    states = list(map(tuple, batch.tolist()))
    yield row("`update`, one Blackjack state", each(model.update, states), len(states), "call")
    yield row("`prob`, one Blackjack state", each(model.prob, states), len(states), "call")
    yield row("`prob`, a batch of them", lambda: model.prob(batch), len(states), "state")
    agent = ct.rl.CompressAndControl(BLACKJACK, 2, horizon=25)

    def step(state):
        agent.update(state, agent.act(state, 0.1, rng), int(rng.random() * 3) - 1, True, False)

    yield row("`CompressAndControl`, `act` and `update`", each(step, states), len(states), "step")


def main():
    yardstick = Yardstick.from_arguments(parser(__doc__).parse_args())
    rng = np.random.default_rng(0)
    rows = [*compared_rows(yardstick, rng), *other_rows(rng)]
    print_table(["Case", "Speed", "× the yardstick"], rows)


if __name__ == "__main__":
    main()
