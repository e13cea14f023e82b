"""Policies, as arrays or functions, checked and read at the codes of some states."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from contextree.distributions._batches import Floats
from contextree.distributions._fields import Codes
from contextree.distributions._spaces import Space

PolicyLike: TypeAlias = ArrayLike | Callable[[Any], ArrayLike]
# From rows of codes to each one's probabilities of the actions.
Policy: TypeAlias = Callable[[Codes], Floats]

_SLACK = 1e-5  # float32 probabilities miss 1 by more than float64's rounding


def read_policy(policy: PolicyLike, space: Space, actions: int) -> Policy:
    """Checks an array now, and a function's answers as they come."""
    if callable(policy):
        function = policy

        def ask(codes: Codes) -> Floats:
            states = space.decode(codes)
            wanted = "a row for each state of the batch, and a column for each action"
            return _checked(function(states), (len(codes), actions), wanted, states.__getitem__)

        return ask
    shape = (*(field.size for field in space.fields), actions)

    def state_at(row: int) -> Any:
        return space.decode(np.array([np.unravel_index(row, shape[:-1])], np.uint64))[0]

    table = _checked(policy, shape, "an axis for each field, and one for the actions", state_at)
    return lambda codes: table[tuple(codes.T)]


def _checked(
    given: Any, shape: tuple[int, ...], wanted: str, state_at: Callable[[int], Any]
) -> Floats:
    try:
        chances = np.asarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the policy must give probabilities, with {wanted}: {error}") from None
    if chances.shape != shape:
        raise ValueError(f"the policy has shape {chances.shape}, not {shape}: {wanted}")
    rows = chances.reshape(-1, shape[-1])
    sums = rows.sum(1)
    is_good = (abs(sums - 1) <= _SLACK) & (rows >= 0).all(1)
    if not is_good.all():
        row = int(is_good.argmin())
        fault = "must not be negative or NaN" if not (rows[row] >= 0).all() else "must sum to 1"
        raise ValueError(
            f"the policy's probabilities {fault}, but in state {state_at(row)} they are {rows[row]}"
        )
    normalised: Floats = (rows / sums[:, None]).reshape(shape)
    return normalised
