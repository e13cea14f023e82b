"""The sequence estimators, their coders, the classifiers and the bounds."""

import math
from functools import partial

import numpy as np

import contextree as ct
from calls import alternatives as plain
from calls.groups import each, group, keeping, markov


def estimator(name, make, x, depth, alphabet):
    symbols, model, stepped, counts = x.tolist(), make(), make(), plain.Ngrams(depth, alphabet)
    model.update(x), stepped.update(x), counts.update(symbols)
    coded, lines = ct.encode(x, make()), [symbols[at : at + 20] for at in range(0, len(x), 20)]

    def count():
        return plain.Ngrams(depth, alphabet).update(symbols)

    def try_one():
        with model.rollback():
            model.update(1)

    one, line = each(counts.update, [[it] for it in symbols]), each(counts.update, lines)
    yield f"{name}.update, one", each(stepped.update, symbols), one
    yield f"{name}.prob", each(model.prob, symbols), each(counts.prob, symbols)
    yield f"{name}.predict", model.predict, counts.predict
    yield f"{name}.top", lambda: model.top(5), lambda: counts.top(5)
    yield f"{name}.rollback", try_one, one
    yield f"{name}.observe", each(stepped.observe, symbols), each(counts.observe, symbols)
    yield f"{name}.sample, one", lambda: model.sample(1), lambda: counts.sample(1)
    yield f"{name}.sample", lambda: model.sample(len(x)), lambda: counts.sample(len(x))
    yield f"{name}.code_length, a line", each(model.code_length, lines), line
    yield f"{name}.score, a line", each(lambda it: model.score(it), lines), line
    send = each(lambda it: (ct.encode(it, stepped), stepped.update(it)), lines)
    yield f"encode and {name}.update, a line", send, line
    for call in ("update", "surprisal", "trace"):
        yield f"{name}.{call}", lambda call=call: getattr(make(), call)(x), count
    yield f"{name}.update_many", lambda: make().update_many(lines), count
    yield f"{name}.score_many", lambda: model.score_many(lines), count
    yield f"encode, {name}", lambda: ct.encode(x, make()), count
    yield f"decode, {name}", lambda: ct.decode(coded, make()), count
    yield f"Encoder.encode, {name}, a line", each(ct.Encoder(model).encode, lines), line
    yield f"Decoder.decode, {name}", lambda: ct.Decoder(make()).decode(coded), count
    coder = ct.Encoder(model)
    flush = each(lambda it: (coder.encode(it), coder.flush()), lines)
    yield f"Encoder.encode and flush, {name}, a line", flush, line
    yield f"Encoder and finish, {name}", lambda: ct.Encoder(model).finish(), line
    fresh = each(lambda it: plain.Ngrams(depth, alphabet).update(it), lines)
    yield f"a new {name} and update, a line", each(lambda it: make().update(it), lines), fresh
    yield f"{name}.restart", lambda: stepped.restart(), lambda: counts.observe(0)
    yield from keeping(name, model, counts)


@group(symbols=3000, alphabet=20, depth=3)
def trees(rng, symbols, alphabet, depth):
    x = markov(rng, symbols, alphabet)
    for name in ("CTW", "CTS", "MarkovKT", "DecomposedCTW", "HierarchicalCTW"):
        if kind := getattr(ct, name, None):
            yield from estimator(name, lambda k=kind: k(depth, alphabet), x, depth, alphabet)


@group(symbols=3000, alphabet=2)
def memoryless(rng, symbols, alphabet):
    x = markov(rng, symbols, alphabet)
    yield from estimator("KT", lambda: ct.KT(alphabet), x, 0, alphabet)
    yield from estimator("PTW", lambda: ct.PTW(ct.KT(alphabet)), x, 0, alphabet)
    yield from estimator("PiecewiseKT", lambda: ct.PiecewiseKT(alphabet), x, 0, alphabet)


@group(sequences=100, symbols=40)
def classifiers(rng, sequences, symbols):
    from contextree.sklearn import SequenceClassifier, SequenceOutlierDetector

    rows = np.vstack([markov(rng, sequences * symbols // 2, 8).reshape(-1, symbols) for _ in "ab"])
    rows, labels = rows.tolist(), np.arange(sequences) * 2 // sequences

    def count():
        return list(map(plain.Ngrams(2, 8).update, rows))

    queries = {
        SequenceClassifier: ("predict", "predict_proba", "predict_log_proba"),
        SequenceOutlierDetector: ("predict", "score_samples", "decision_function", "fit_predict"),
    }
    for kind, calls in queries.items():
        name, fitted = kind.__name__, kind().fit(rows, labels)
        yield f"{name}.fit", partial(kind().fit, rows, labels), count
        one = each(plain.Ngrams(2, 8).update, rows)
        yield f"{name}.predict, one", each(fitted.predict, [[row] for row in rows]), one
        for call in calls:
            yield f"{name}.{call}", partial(getattr(fitted, call), rows), count


@group(order=8, pieces=3)
def bounds(rng, order, pieces):
    chances, n = rng.random(pieces), 10**6

    def formula():
        return math.log2(n) / 2 + 1

    def limit():
        return plain.markov_limit(chances, order)

    formulas = {
        "kt_redundancy": (n,),
        "ctw_redundancy": (n, pieces),
        "ctw_markov_gap": (order,),
        "binarized_upper": (order, n),
        "binarized_lower": (order, n),
    }
    for name, arguments in formulas.items():
        yield f"bounds.{name}", partial(getattr(ct.bounds, name), *arguments), formula
    yield "MarkovKT.for_length", partial(ct.MarkovKT.for_length, n), partial(plain.Ngrams, 9, 2)
    for name in "markov_kt_limit", "markov_kt_limit_bound":
        yield f"bounds.{name}", partial(getattr(ct.bounds, name), chances, order), limit
    bits = order.bit_length()
    counts = lambda: np.array([990 + it.bit_count() % 2 * 20 for it in range(2**bits)])  # noqa: E731
    yield "bounds.parity_counts", partial(ct.bounds.parity_counts, bits, 1000, 0.4), counts
