"""How a group of calls is declared, and the input that several groups use."""

import copy
import itertools
import json
import pickle
from collections.abc import Callable, Iterator

import numpy as np

Work = Callable[[], object]
Cases = Callable[..., Iterator[tuple[str, Work, Work]]]
# Each group yields a call's name, the call, and its alternative. It comes with its usual sizes.
GROUPS: dict[str, tuple[Cases, dict[str, int]]] = {}


def group(**usual: int) -> Callable[[Cases], Cases]:
    return lambda cases: GROUPS.setdefault(cases.__name__, (cases, usual))[0]


def each(call, items) -> Work:
    """Calls with the next item each time, so that no one answer is asked for again and again."""
    items = itertools.cycle(items)
    return lambda: call(next(items))


def markov(rng, n, alphabet):
    """Each symbol is a skewed draw, shifted by what the last symbol chooses."""
    shifts, x = rng.integers(alphabet, size=alphabet).tolist(), [0]
    for draw in (rng.zipf(1.7, n) % alphabet).tolist():
        x.append((shifts[x[-1]] + draw) % alphabet)
    return np.array(x[1:])


def walk(rng, n, sizes):
    return (rng.choice([-1, 0, 0, 1], (n, len(sizes))).cumsum(0)) % sizes


def keeping(name, model, alternative):
    yield f"{name}.copy", model.copy, lambda: copy.deepcopy(alternative)
    yield (
        f"pickle {name}",
        *(lambda it=it: pickle.loads(pickle.dumps(it)) for it in (model, alternative)),
    )


def log_lines(rng, records, words):
    names = [rng.bytes(4).hex() for _ in range(500)]
    texts = markov(rng, records * words, 500).reshape(records, words)
    events = ({"id": at, "text": " ".join(names[it] for it in row)} for at, row in enumerate(texts))
    return [json.dumps(event).encode() + b"\n" for event in events]
