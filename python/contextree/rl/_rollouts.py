"""Running a policy in a model whose states are too many to list."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contextree._native.rl import Dynamics
from contextree._random import native_seed
from contextree.distributions._batches import Floats
from contextree.distributions._fields import Codes
from contextree.rl._policies import Policy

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

    def starts(count: int) -> Codes:
        if not model.has_starts:
            raise ValueError(
                "episodes terminate, so the chain needs to know where they restart: "
                "call update_starts"
            )
        return model.draw_starts(count, native_seed(rng)).reshape(count, fields)

    now = starts(walkers) if model.has_starts else _visited(model, fields, walkers, rng)
    states = np.empty((walkers, length, fields), np.uint64)
    actions, rewards = np.empty((walkers, length), np.uint64), np.empty((walkers, length))
    endings = 0
    for step in range(-warm_up, length):
        bounds = policy(now).cumsum(1)
        chosen = (bounds[:, :-1] <= rng.random((walkers, 1)) * bounds[:, -1:]).sum(1, np.uint64)
        following, paid, ended = model.draw(now, chosen, True, native_seed(rng))
        if step >= 0:
            states[:, step], actions[:, step], rewards[:, step] = now, chosen, paid
            endings += int(ended.sum())
        restarting: NDArray[np.bool_] = ended
        if discount is not None:
            restarting = ended | (rng.random(walkers) >= discount)
        now = following.reshape(walkers, fields)
        if restarting.any():
            now[restarting] = starts(int(restarting.sum()))
    going_on = (1 - endings / max(rewards.size, 1)) * (1 if discount is None else discount)
    flat = states.reshape(-1, fields)
    return Rollout(flat[:steps], actions.ravel()[:steps], rewards.ravel()[:steps], 1 - going_on)


def _visited(model: Dynamics, fields: int, count: int, rng: np.random.Generator) -> Codes:
    codes, states, _, weights, _ = model.visits()
    drawn: Codes = codes.reshape(-1, fields)[rng.choice(states, count, p=weights / weights.sum())]
    return drawn
