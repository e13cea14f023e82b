"""Compress and Control."""

import copy
import math
import random
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contextree._arguments import real, whole
from contextree._model import Model
from contextree._native.rl import MAX_ACTIONS, Agent
from contextree._random import Seed
from contextree.distributions import BinarizedCTW
from contextree.distributions._base import (
    DistributionEstimator,
    Floats,
    shaped,
)
from contextree.distributions._fields import Field, as_array, load_field, make_field
from contextree.distributions._gym import observation_space
from contextree.distributions._saving import load_space, save_space
from contextree.distributions._spaces import NamedSpace, Shape, Space

_TERMINATED = make_field("terminated", 2)
_TRUNCATED = make_field("truncated", 2)
_STREAM = make_field("stream", 2**63)
_REALS = (float, int, np.floating, np.integer)


class CompressAndControl(Model[Agent]):
    """Action values from a density model of the states that led to each return.

    With z the undiscounted sum of the next `horizon` rewards, it learns ρ(state | z, action) and
    ρ(z | action), and Bayes' rule gives the distribution of z. The values are those of the policy
    that made the data; acting with `act` and learning from the result is on-policy control.

    Parameters
    ----------
    states
        A gymnasium space, a dict of fields as for `BinarizedCTW`, or a number of states.
    actions
        A Discrete space, a number of actions, or their labels.
    horizon
        The number of rewards in a return, unless the episode terminates first.
    state_model
        A `BinarizedCTW` or `FrequencyEstimator` over the states, copied for each return and
        action. Its `max_bytes` caps all the copies together. By default, a `BinarizedCTW` that
        mixes field orders.
    bucket
        For rewards that are not discrete: a function from a return to the value that stands for
        it, or a width to whose multiples returns are rounded. An action may have 4,096 values.
        A function that uses this object gets a `RuntimeError`.

    Examples
    --------
    >>> import contextree as ct
    >>> q = ct.rl.CompressAndControl(states=4, actions=2, horizon=1)
    >>> q.update([0, 0, 3], [0, 1, 1], [1.0, 2.0, 2.0], terminated=False, truncated=False)
    >>> q.values(0)
    array([1., 2.])

    References
    ----------
    Veness, Bellemare, Hutter, Chua and Desjardins, "Compress and Control", AAAI 2015.
    """

    _made = ("_native", "_space", "_actions", "_action_values", "_bucket")

    def __init__(
        self,
        states: Any,
        actions: Any,
        horizon: int,
        *,
        state_model: DistributionEstimator | None = None,
        bucket: Callable[[float], float] | float | None = None,
    ) -> None:
        horizon = whole("horizon", horizon, 1)
        if not (bucket is None or callable(bucket) or 0 < real("bucket", bucket) < math.inf):
            raise ValueError(f"bucket must be a function or a positive width, not {bucket!r}")
        model = BinarizedCTW.from_space(states) if state_model is None else state_model
        if not isinstance(model, DistributionEstimator):
            raise TypeError("state_model must be a BinarizedCTW or a FrequencyEstimator")
        self._space = model._space
        if state_model is not None:
            wanted = observation_space(states, self._space.bins)
            if len(self._space.fields) == 1 and not wanted.shape:
                self._space = Space(self._space.fields, ())
            _check_covers(self._space, wanted)
        self._set_actions(_action_field(actions))
        self._bucket = bucket if bucket is None or callable(bucket) else float(bucket)
        self._native = Agent(model._native, self._actions.size, horizon)

    def update(
        self,
        state: Any,
        action: Any,
        reward: ArrayLike,
        terminated: ArrayLike,
        truncated: ArrayLike,
        *,
        stream: ArrayLike = 0,
    ) -> None:
        """Learn from one step, or from arrays of steps in time order.

        `state` is where `action` was taken; the rest is what the environment's `step` returned.
        A step is learned once its return is known. Termination completes the returns that are
        waiting; truncation drops them, because their remaining rewards were never seen.
        Each environment needs its own `stream`, an integer or an array with one for each step.

        >>> import contextree as ct
        >>> q = ct.rl.CompressAndControl(states=4, actions=1, horizon=10)
        >>> q.update(0, 0, 1.0, False, False)
        >>> q.count
        0
        >>> q.update(1, 0, 1.0, True, False)
        >>> q.count
        2
        """
        states, shape = self._space.encode(state)
        if not shape and isinstance(reward, _REALS) and type(stream) is int and 0 <= stream < 2**63:
            try:
                code = self._actions.table[action]
                ends = _TERMINATED.table[terminated] == 1, _TRUNCATED.table[truncated] == 1
            except (KeyError, TypeError):
                pass  # the general path says what is wrong
            else:
                return self._native.step(states, (code, float(reward), *ends, stream), self._bucket)
        if len(shape) > 1:
            raise ValueError(f"steps run along one axis, but the batch of states has shape {shape}")
        if np.iscomplexobj(rewards := as_array(reward)) or rewards.dtype.kind in "US":
            raise ValueError(f"reward must hold real numbers, not {rewards.dtype}")
        columns = (
            _column(self._actions, action, shape),
            _per_step("reward", rewards, shape).astype(np.float64),
            _column(_TERMINATED, terminated, shape),
            _column(_TRUNCATED, truncated, shape),
            _column(_STREAM, stream, shape),
        )
        return self._native.update(states, columns, self._bucket)

    def values(self, states: Any) -> Floats:
        """The expected return of each action, along the last axis; 0 for one not yet learned.

        >>> import contextree as ct
        >>> ct.rl.CompressAndControl(states=4, actions=2, horizon=1).values([0, 1, 2]).shape
        (3, 2)
        """
        encoded, shape = self._space.encode(states)
        return self._native.values(encoded).reshape(*shape, self._actions.size)

    def return_distribution(self, state: Any, action: Any) -> tuple[Floats, Floats]:
        """The returns seen after `action`, in rising order, and their probabilities in `state`.

        >>> import contextree as ct
        >>> q = ct.rl.CompressAndControl(states=2, actions=1, horizon=1)
        >>> q.update([0, 1], 0, [5.0, 7.0], True, False)
        >>> q.return_distribution(1, 0)
        (array([5., 7.]), array([0.25, 0.75]))
        """
        encoded, shape = self._space.encode(state)
        if shape:
            raise ValueError(f"expected one state, not a batch of shape {shape}")
        return self._native.return_distribution(encoded, _column(self._actions, action, ()).item())

    def act(self, state: Any, epsilon: float = 0.0, rng: Seed = None) -> Any:
        """A random action with probability `epsilon`, and otherwise one of the best.

        A batch of states gets an array of actions. Pass the same numpy `Generator` at each step.

        >>> import contextree as ct
        >>> q = ct.rl.CompressAndControl(states=2, actions=["stay", "go"], horizon=1)
        >>> q.update(0, "go", 1.0, True, False)
        >>> q.act(0)
        'go'
        """
        encoded, shape = self._space.encode(state)
        if not shape:
            # Making a Generator would take longer than choosing the action.
            draw = random.random() if rng is None else np.random.default_rng(rng).random()
            return self._actions.values[self._native.act(encoded, epsilon, draw)]
        draws = np.random.default_rng(rng).random(math.prod(shape))
        codes = self._native.act_all(encoded, epsilon, draws)
        return shaped(self._action_values[codes], shape)

    def __repr__(self) -> str:
        return f"<CompressAndControl over {self._actions.size} actions; {self.count} steps learned>"

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        twin = super().__deepcopy__(memo)
        twin._bucket = copy.deepcopy(self._bucket, memo)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        # A function goes in the state, so that it may be a method of whatever holds this object.
        restore, arguments, others = super().__reduce__()
        return restore, arguments, (self._bucket if callable(self._bucket) else None, others)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        function, others = state
        vars(self).update(others or {})
        if function is not None:
            self._bucket = function

    def _saved_settings(self) -> tuple[Any, ...]:
        width = None if callable(self._bucket) else self._bucket
        return save_space(self._space), self._actions.saved(), width

    @classmethod
    def _from_saved(
        cls, space: tuple[Any, ...], actions: tuple[Any, ...], width: float | None, learned: bytes
    ) -> Self:
        agent = cls.__new__(cls)
        agent._space, agent._bucket, agent._native = load_space(*space), width, Agent.load(learned)
        agent._set_actions(load_field(*actions))
        return agent

    def _set_actions(self, actions: Field) -> None:
        self._actions = actions
        self._action_values = actions.decode(np.arange(actions.size, dtype=np.uint64))


def _check_covers(space: Space, wanted: Space) -> None:
    """Refuses a `state_model` whose `space` would misread the states."""
    if (wanted.shape, wanted.size) != (space.shape, space.size):
        raise ValueError(
            f"state_model covers {space.size} states of shape {space.shape}, "
            f"but there are {wanted.size} of shape {wanted.shape}"
        )
    if len(space.fields) != len(wanted.fields):  # a number of states, taken bit by bit
        return
    for its, ours in zip(space.fields, wanted.fields, strict=True):
        is_moved = its.name != ours.name and its.name in wanted.positions
        if its.size != ours.size or (is_moved and isinstance(wanted, NamedSpace)):
            raise ValueError(
                f"state_model has field {its.name!r}, taking {its.describe()}, "
                f"where the states have {ours.name!r}, taking {ours.describe()}"
            )


def _action_field(actions: Any) -> Field:
    if hasattr(actions, "sample") and hasattr(actions, "contains"):
        if actions.shape != () or actions.dtype.kind == "f":
            raise TypeError(f"actions must be a Discrete space, not {actions}")
        actions = observation_space(actions, None).fields[0].values
    field = make_field("action", actions)
    if field.size > MAX_ACTIONS:
        raise ValueError(f"there may be {MAX_ACTIONS} actions, not {field.size}")
    return field


def _per_step(name: object, array: NDArray[Any], shape: Shape) -> NDArray[Any]:
    if array.shape not in ((), shape):
        raise ValueError(f"{name} has shape {array.shape}, but the batch of states has {shape}")
    return np.broadcast_to(array, shape).ravel()


def _column(field: Field, values: Any, shape: Shape) -> NDArray[np.uint64]:
    return field.encode(_per_step(field.name, field.gather(values), shape))
