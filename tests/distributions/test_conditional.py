"""`ConditionalCTW` against a sum over every decision tree."""

import itertools
import math
import pickle

import numpy as np
import pytest

import contextree as ct


def estimate(rows, outputs):
    """Pe of the rows' outputs: the mean of four Dirichlet estimators."""
    counts = [sum(weight for _, y, weight in rows if y == symbol) for symbol in range(outputs)]

    def dirichlet(alpha):
        terms = sum(math.lgamma(count + alpha) - math.lgamma(alpha) for count in counts)
        return math.exp(
            terms - math.lgamma(sum(counts) + alpha * outputs) + math.lgamma(alpha * outputs)
        )

    return np.mean([dirichlet(alpha) for alpha in (2, 0.5, 0.5 / outputs, 1 / 32 / outputs)])


def trees(sizes, free):
    """Each tree's prior, and its leaves as dicts of the inputs that they fix."""
    yield (0.5 if free else 1.0), [{}]
    for at in free:
        below = list(trees(sizes, [other for other in free if other != at]))
        for children in itertools.product(below, repeat=sizes[at]):
            prior = 0.5 / len(free) * math.prod(chance for chance, _ in children)
            yield (
                prior,
                [{**leaf, at: v} for v, (_, leaves) in enumerate(children) for leaf in leaves],
            )


def block(rows, sizes, outputs):
    def pe(leaf):
        return estimate(
            [row for row in rows if all(row[0][at] == v for at, v in leaf.items())], outputs
        )

    known, total = {}, 0.0
    for prior, leaves in trees(sizes, list(range(len(sizes)))):
        keys = [tuple(sorted(leaf.items())) for leaf in leaves]
        total += prior * math.prod(
            known.get(key) or known.setdefault(key, pe(dict(key))) for key in keys
        )
    return total


@pytest.mark.parametrize(("sizes", "outputs"), [((3,), 2), ((2, 3), 4), ((2, 2, 2), 3)])
@pytest.mark.parametrize("length", [0, 1, 12])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_route_matches_the_enumeration(sizes, outputs, length, weighted):
    rng = np.random.default_rng(length)
    x, y = rng.integers(sizes, size=(length, len(sizes))), rng.integers(outputs, size=length)
    weights = rng.exponential(size=length) if weighted else np.ones(length)
    rows = list(zip(x, y, weights, strict=True))
    batched, stepped, merged, half = (
        ct.ConditionalCTW(dict(enumerate(sizes)), outputs) for _ in range(4)
    )
    bits = -math.log2(block(rows, sizes, outputs))
    assert batched.update(x, y, weights) == pytest.approx(bits, abs=1e-9)
    assert sum(stepped.update(*row) for row in rows) == pytest.approx(bits, abs=1e-9)
    merged.update(x[:5], y[:5], weights[:5])
    half.update(x[5:], y[5:], weights[5:])
    merged.merge(half)
    for asked in list(np.ndindex(*sizes))[::3]:
        after = [block([*rows, (asked, symbol, 1)], sizes, outputs) for symbol in range(outputs)]
        for model in batched, stepped, merged, pickle.loads(pickle.dumps(stepped)):
            assert model.predict(asked) == pytest.approx(np.array(after) * 2**bits, rel=1e-9)
            assert model.prob(asked, 1) == pytest.approx(after[1] * 2**bits, rel=1e-9)


@pytest.mark.parametrize("inputs", [6, 10, 200])
@pytest.mark.parametrize("rule", ["xor", "switch"])
def test_the_inputs_that_matter_are_found(inputs, rule):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(3000, inputs))
    clean = x[:, 1] ^ x[:, 4] if rule == "xor" else np.where(x[:, 0], x[:, 1], x[:, 4])
    model = ct.ConditionalCTW(dict.fromkeys(range(inputs), 2), 2)
    for part in np.array_split(np.arange(2000), 4):
        model.update(x[part], clean[part] ^ (rng.random(len(part)) < 0.1))
    assert model.prob(x[2000:], clean[2000:]).mean() == pytest.approx(0.9, abs=0.02)
    relevant = [name for name, chance in model.relevance().items() if chance > 0.3]
    assert relevant == ([1, 4] if rule == "xor" else [0, 1, 4])


@pytest.mark.parametrize("inputs", [4, 30])
def test_copies_go_on_alike_and_a_failed_call_changes_nothing(inputs):
    x = np.random.default_rng(0).integers(5, size=(4000, inputs))
    model = ct.ConditionalCTW(dict.fromkeys(range(inputs), 5), "abcde", max_bytes=60_000)
    letters = np.array(list("abcde"))[x[:, :4].sum(1) // 4]
    model.update(x[:8], letters[:8])
    before = pickle.dumps(model)
    for error, message, arguments in [
        (MemoryError, "max_bytes=60000", (x, letters)),
        (ValueError, "'output'.*not 'z'", (x[:2], ["a", "z"])),
        (ValueError, "output has shape", (x[:2], letters[:3])),
        (ValueError, "counts.*not -1", (x[:2], letters[:2], [1, -1])),
    ]:
        with pytest.raises(error, match=message):
            model.update(*arguments)
        assert pickle.dumps(model) == before
    for twin in model.copy(), pickle.loads(before):
        twin.update(x[9], letters[9])
        (again := model.copy()).update(x[9], letters[9])
        assert np.array_equal(twin.predict(x[:50]), again.predict(x[:50]))
    with pytest.raises(ValueError, match="'output'"):
        model.merge(ct.ConditionalCTW(dict.fromkeys(range(inputs), 5), 5))


def test_ten_inputs_of_many_values_take_little_memory():
    x = np.random.default_rng(0).integers(10, size=(30_000, 10))
    y = (x[:, 0] + x[:, 3]) % 2
    model = ct.ConditionalCTW(dict.fromkeys(range(10), 10), 2, max_bytes=10 << 20)
    model.update(x[100:], y[100:])
    assert pickle.loads(pickle.dumps(model)).prob(x[:100], y[:100]).min() > 0.95
