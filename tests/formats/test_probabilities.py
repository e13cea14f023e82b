"""The estimators' probabilities are those of docs/probabilities.md, to the last bit.

A change of one bit in a million predictions would pass the short samples, and spoil a long stream.
"""

import hashlib

import numpy as np
import pytest
import spec_estimators as spec
from generated import prose
from spec_hierarchical import HierarchicalCTW

import contextree as ct

ODD = {"alpha": 0.3, "split": 0.7}
CASES = {
    **{f"KT {size}": (ct.KT(size), spec.MarkovKT(0, size)) for size in (2, 3, 4, 11)},
    **{f"MarkovKT {size}": (ct.MarkovKT(3, size), spec.MarkovKT(3, size)) for size in (2, 4, 5)},
    **{
        f"{name} {depth} {size} {settings}": (
            getattr(ct, name)(depth, size, **settings),
            getattr(spec, name)(depth, size, **settings),
        )
        for name in ("CTW", "CTS", "DecomposedCTW")
        for depth, size, settings in [
            (0, 2, {}),
            (6, 2, {}),
            (70, 2, ODD),
            (4, 4, {"discount": 0.6}),
            (30, 5, ODD),
            (2, 6, {"discount": 0.6, "alpha": 1e-9}),
        ]
    },
    **{
        f"Hierarchical {shape}": (ct.HierarchicalCTW(*shape), HierarchicalCTW(*shape))
        for shape in [(0, 3), (6, 2), (3, 7)]
    },
    "PTW": (ct.PTW(), spec.PTW(spec.MarkovKT(0))),
    "PTW 11": (ct.PTW(ct.KT(3), 11), spec.PTW(spec.MarkovKT(0, 3), 11)),
    "PTW CTW": (ct.PTW(ct.CTW(3, 3)), spec.PTW(spec.CTW(3, 3))),
    "PTW Decomposed": (ct.PTW(ct.DecomposedCTW(1, 3)), spec.PTW(spec.DecomposedCTW(1, 3))),
    "PiecewiseKT": (ct.PiecewiseKT(), spec.PiecewiseKT()),
    "PiecewiseKT 5": (ct.PiecewiseKT(3, max_starts=5), spec.PiecewiseKT(3, 5)),
}


def symbols_for(model):
    """The cycle takes odds out of the range of `clamp`, and the run makes counts vanish."""
    text = np.frombuffer(prose(300), np.uint8)
    return (np.concatenate([text, [0, 0, 1] * 200, [1] * 520, text[:80]]) % model.alphabet).tolist()


@pytest.mark.parametrize("case", CASES)
def test_single_steps_and_batches(case):
    model, specified = CASES[case][0].copy(), CASES[case][1].for_coding()
    for each in model, specified:
        each.observe(1)
    symbols, batched, expected = symbols_for(model), model.copy(), []
    for symbol in symbols:
        expected.append(specified.predict())
        assert model.predict().tolist() == expected[-1]
        assert model.prob(symbol) == specified.learn(symbol)
        model.update(symbol)
    assert batched.trace(symbols).tolist() == expected


@pytest.mark.parametrize("size", [3, 4])
def test_restarts_and_observed_symbols(size):
    for model, specified in [
        (ct.HierarchicalCTW(4, size), HierarchicalCTW(4, size)),
        (ct.CTW(4, size), spec.CTW(4, size)),
        (ct.CTS(30, size), spec.CTS(30, size)),
        (ct.MarkovKT(2, size), spec.MarkovKT(2, size)),
    ]:
        for time, symbol in enumerate(symbols_for(model)[:300]):
            for each in model, specified:
                if time % 23 == 22:
                    each.restart()
                if time % 7 < 2:
                    each.observe(time % size)
            assert model.predict().tolist() == specified.predict()
            model.update(symbol), specified.learn(symbol)


def after_weighing(model):
    """A PTW of one symbol predicts as its base does once that is ready for coding."""
    return ct.PTW(model, 0).predict()


@pytest.mark.parametrize("name", ["CTW", "DecomposedCTW"])
@pytest.mark.parametrize("size", [2, 5])
def test_weights_from_counts(name, size):
    model, specified = getattr(ct, name)(9, size, **ODD), getattr(spec, name)(9, size, **ODD)
    for time, symbol in enumerate(symbols_for(model)):
        if time % 250 == 50:
            assert after_weighing(model) == pytest.approx(specified.for_coding().predict(), 1e-11)
        model.update(symbol)
        specified.learn(symbol)


def test_the_shamir_merhav_prior():
    model, specified = (
        ct.PiecewiseKT(max_starts=4, prior="shamir-merhav"),
        spec.PiecewiseKT(2, 4, 0.1),
    )
    symbols = symbols_for(model)[:200]
    assert 2 ** -model.surprisal(symbols) == pytest.approx(
        list(map(specified.learn, symbols)), 1e-12
    )


def test_what_libm_computes_has_not_changed():
    """Python's own functions differ in their last bits, so a digest stands in for the page."""
    text = np.frombuffer(prose(20_000), np.uint8)
    rows = [ct.PiecewiseKT(prior="shamir-merhav").trace(text[:300] % 2)]
    for model in ct.CTW(12), ct.CTW(3, 4, alpha=2000), ct.CTW(4, 7), ct.DecomposedCTW(2, 20, **ODD):
        for piece in np.split(text % model.alphabet, 100):
            model.surprisal(piece)
            rows.append(after_weighing(model))
    digest = hashlib.sha256(b"".join(row.astype("<f8").tobytes() for row in rows))
    assert digest.hexdigest()[:32] == "e5e5e977e6f5746d98807308e5d1b91c"
