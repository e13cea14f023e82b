"""Running a policy in a model whose states are too many to list."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from contextree._native.rl import Dynamics
from contextree._random import native_seed
from contextree.distributions._batches import Floats
from contextree.distributions._fields import Codes
from contextree.rl._policies import Policy, TablePolicy

# Several walkers share each call of the policy, so long as each walks this far.
_STEPS_A_WALKER = 2000
_MOST_WALKERS = 256


class Rollout(NamedTuple):
    """Steps, one walker's after another's."""

    states: Codes
    actions: Codes
    rewards: Floats
    # The share of the steps after which a walker went back to a start.
    restarts: float


def roll_out(
    model: Dynamics,
    fields: int,
    policy: Policy,
    steps: int,
    discount: float | None,
    rng: np.random.Generator,
) -> Rollout:
    """With a discount, a walker restarts with chance 1 − `discount` after each step."""
    walkers = min(max(steps // _STEPS_A_WALKER, 1), _MOST_WALKERS)
    length = -(-steps // walkers)
    # Walkers begin where the data or the episodes do, and need time to forget that.
    warm_up = length // 4 if walkers > 1 else 0

    if model.has_starts:
        now = model.draw_starts(walkers, native_seed(rng)).reshape(walkers, fields)
    else:
        now = _visited(model, fields, walkers, rng)
    states = np.empty((warm_up + length + 1, walkers, fields), np.uint64)
    shape, states[0] = (warm_up + length, walkers), now
    actions, rewards, ended = np.empty(shape, np.uint64), np.empty(shape), np.empty(shape, bool)
    # A function must be asked at every step, but with a table the walkers can go all the way.
    table = policy.table if isinstance(policy, TablePolicy) else None
    stride, going_on = 1 if table is None else len(actions), 1.0 if discount is None else discount
    for step in range(0, len(actions), max(stride, 1)):
        chances = (policy(states[step]) if table is None else table).ravel()
        seed = native_seed(rng)
        walked = model.walk(states[step], chances, table is not None, stride, going_on, seed)
        for out, part in zip((states, actions, rewards, ended), walked, strict=True):
            out[step:].reshape(-1)[: len(part)] = part

    def by_walker(column: NDArray[Any]) -> NDArray[Any]:
        kept = column[warm_up : warm_up + length].swapaxes(0, 1)
        return kept.reshape(-1, *column.shape[2:])[:steps]

    going_on *= 1 - by_walker(ended).sum() / max(steps, 1)
    return Rollout(by_walker(states), by_walker(actions), by_walker(rewards), 1 - going_on)


def _visited(model: Dynamics, fields: int, count: int, rng: np.random.Generator) -> Codes:
    codes, states, _, weights, _ = model.visits()
    drawn: Codes = codes.reshape(-1, fields)[rng.choice(states, count, p=weights / weights.sum())]
    return drawn
