"""Policies, as arrays or functions, checked and read at the codes of some states."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from contextree.distributions._batches import Floats
from contextree.distributions._columns import columns_named
from contextree.distributions._fields import Codes, Field, RangeField
from contextree.distributions._spaces import Space

type PolicyLike = ArrayLike | Callable[[Any], ArrayLike]
# From rows of codes to each one's probabilities of the actions.
type Policy = Callable[[Codes], Floats]

# Probabilities in float32 miss 1 by more than float64's rounding, and in float16 by far more.
_SLACK, _FLOAT16_SLACK = 1e-5, 4e-3


@dataclass(frozen=True)
class TablePolicy:
    """A policy that is known in every state."""

    table: Floats

    def __call__(self, codes: Codes) -> Floats:
        rows: Floats = self.table[tuple(codes.T)]
        return rows


def read_policy(policy: PolicyLike, space: Space, actions: Field) -> Policy:
    """Checks an array now, and a function's answers as they come."""
    if callable(policy):
        function = policy

        def ask(codes: Codes) -> Floats:
            states = space.decode(codes)
            wanted = "a row for each state of the batch, and a column for each action"
            given = _by_action(function(states), actions)
            return _checked(given, (len(codes), actions.size), wanted, states.__getitem__)

        return ask
    shape = (*(field.size for field in space.fields), actions.size)
    chances, index = _by_action(policy, actions), getattr(policy, "axes", [[]])[0]
    if hasattr(policy, "columns") and list(index) != list(range(len(index))):
        chances = _by_state(np.asarray(chances), index, space)

    def state_at(row: int) -> Any:
        return space.decode(np.array([np.unravel_index(row, shape[:-1])], np.uint64))[0]

    table = _checked(chances, shape, "an axis for each field, and one for the actions", state_at)
    return TablePolicy(table)


def _by_action(given: Any, actions: Field) -> Any:
    """A table's columns in the order of the actions, if they are named after them."""
    if not hasattr(given, "columns"):
        return given
    if isinstance(actions, RangeField) and set(given.columns) != set(actions.values):
        return given
    try:
        columns = columns_named(given, list(actions.values))
    except ValueError:
        raise ValueError(
            f"the policy needs a column named after each action, which is {actions.describe()}"
        ) from None
    return given if columns is None else np.column_stack(columns)


def _by_state(rows: Any, index: Any, space: Space) -> Any:
    """The rows of a pandas table, each at the state that its index names."""
    is_named = index.nlevels > 1 and set(index.names) == set(space.positions)
    encoded, _ = space.encode(index.to_frame() if is_named else index.tolist())
    codes = np.array(encoded, np.uint64).reshape(-1, len(space.fields))
    if not len(rows) == len(np.unique(codes, axis=0)) == space.size:
        raise ValueError(f"the policy's index must name each of the {space.size} states once")
    return rows[np.lexsort(codes.T[::-1])].reshape(*(field.size for field in space.fields), -1)


def _checked(
    given: Any, shape: tuple[int, ...], wanted: str, state_at: Callable[[int], Any]
) -> Floats:
    try:
        given = np.asarray(given)
        chances = given.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the policy must give probabilities, with {wanted}: {error}") from None
    if chances.shape != shape:
        raise ValueError(f"the policy has shape {chances.shape}, not {shape}: {wanted}")
    rows = chances.reshape(-1, shape[-1])
    sums = rows.sum(1)
    slack = _FLOAT16_SLACK if given.dtype == np.float16 else _SLACK
    is_good = (abs(sums - 1) <= slack) & (rows >= 0).all(1)
    if not is_good.all():
        row = int(is_good.argmin())
        fault = "must not be negative or NaN" if not (rows[row] >= 0).all() else "must sum to 1"
        raise ValueError(
            f"the policy's probabilities {fault}, but in state {state_at(row)} they are "
            f"{rows[row]}, whose sum is {sums[row]:.6g}"
        )
    normalised: Floats = (rows / sums[:, None]).reshape(shape)
    return normalised
