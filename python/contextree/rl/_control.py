"""Compress and Control."""

import copy
import math
import random
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contextree._arguments import real, whole
from contextree._model import Model
from contextree._native.rl import MAX_ACTIONS, Agent
from contextree._random import Seed, generator
from contextree.distributions import BinarizedCTW
from contextree.distributions._base import DistributionEstimator
from contextree.distributions._batches import REALS, Floats, codes, discrete_field, reals, shaped
from contextree.distributions._fields import Field, as_array, load_field, make_field
from contextree.distributions._gym import observation_space
from contextree.distributions._saving import load_space, save_space
from contextree.distributions._spaces import NamedSpace, Shape, Space
from contextree.rl._vectors import first_stream, resets_in_next_step

_TERMINATED = make_field("terminated", 2)
_TRUNCATED = make_field("truncated", 2)
_STREAM = make_field("stream", 2**63)


class CompressAndControl(Model[Agent]):
    """Action values from a density model of the states that led to each return.

    With z the discounted sum of the next `horizon` rewards, it learns ρ(state | z, action) and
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
    discount
        Each reward counts this much less than the one before it. Below 1, and without a `bucket`,
        returns are shared among a few dozen values in a way that keeps their mean.
    state_model
        A `BinarizedCTW` or `FrequencyEstimator` over the states, copied for each return and
        action. Its `max_bytes` caps all the copies together. By default, a `BinarizedCTW`.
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
    # For each vector environment, by its first stream: those that will only reset in the next step.
    _resetting: Mapping[int, NDArray[np.bool_]] = MappingProxyType({})

    def __init__(
        self,
        states: Any,
        actions: Any,
        horizon: int,
        *,
        discount: float = 1.0,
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
        self._set_actions(discrete_field("action", actions, MAX_ACTIONS))
        self._bucket = bucket if bucket is None or callable(bucket) else float(bucket)
        self._native = Agent(model._native, self._actions.size, horizon, real("discount", discount))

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
        waiting. Truncation drops them, and the returns that are learned are weighted to make up
        for it. Each environment needs its own `stream`, an integer or an array with one for each
        step. For a vector environment, call `update_vector` instead.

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
        if not shape and isinstance(reward, REALS) and type(stream) is int and 0 <= stream < 2**63:
            try:
                code = self._actions.table[action]
                ends = _TERMINATED.table[terminated] == 1, _TRUNCATED.table[truncated] == 1
            except KeyError, TypeError:
                pass  # the general path says what is wrong
            else:
                return self._native.step(states, (code, float(reward), *ends, stream), self._bucket)
        if len(shape) > 1:
            raise ValueError(f"steps run along one axis, but the batch of states has shape {shape}")
        columns = (
            codes(self._actions, action, shape),
            reals("reward", reward, shape),
            codes(_TERMINATED, terminated, shape),
            codes(_TRUNCATED, truncated, shape),
            codes(_STREAM, stream, shape),
        )
        return self._native.update(states, columns, self._bucket)

    def update_vector(
        self,
        envs: Any,
        states: Any,
        actions: Any,
        rewards: ArrayLike,
        terminated: ArrayLike,
        truncated: ArrayLike,
    ) -> None:
        """Learn from one step of the vector environment `envs`, whatever its autoreset mode.

        `states` is where `actions` were taken, and the rest is what `envs.step` returned. Pass
        every step: one in which an environment only resets is left out here.

        >>> import contextree as ct, gymnasium as gym
        >>> envs = gym.make_vec("Blackjack-v1", 4)
        >>> q = ct.rl.CompressAndControl(envs.single_observation_space, 2, horizon=25)
        >>> states, _ = envs.reset(seed=0)
        >>> for _ in range(2):  # everyone sticks, and then is dealt a new hand
        ...     following, *outcome, _ = envs.step([0, 0, 0, 0])
        ...     q.update_vector(envs, states, [0, 0, 0, 0], *outcome)
        ...     states = following
        >>> q.count
        4
        """
        encoded, shape = self._space.encode(states)
        if shape != (envs.num_envs,):
            raise ValueError(
                f"expected a batch of {envs.num_envs} states, not one of shape {shape}"
            )
        paid = reals("rewards", rewards, shape)
        ends = codes(_TERMINATED, terminated, shape), codes(_TRUNCATED, truncated, shape)
        has_ended, first = (ends[0] | ends[1]) == 1, first_stream(envs)
        # After an ending, only a reset by the user can make the next step pay or end.
        is_step = ~self._resetting.get(first, np.False_) | has_ended | (paid != 0)
        streams = np.arange(first, first + envs.num_envs, dtype=np.uint64)
        taken = codes(self._actions, actions, shape)
        columns = (
            taken[is_step],
            paid[is_step],
            ends[0][is_step],
            ends[1][is_step],
            streams[is_step],
        )
        self._native.update(np.asarray(encoded)[is_step], columns, self._bucket)
        if resets_in_next_step(envs):
            self._resetting = {**self._resetting, first: has_ended}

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
        >>> returns, chances = q.return_distribution(1, 0)
        >>> returns, chances.round(1)
        (array([5., 7.]), array([0.2, 0.8]))
        """
        encoded, shape = self._space.encode(state)
        if shape:
            raise ValueError(f"expected one state, not a batch of shape {shape}")
        return self._native.return_distribution(encoded, codes(self._actions, action, ()).item())

    def act(
        self, state: Any, epsilon: float = 0.0, rng: Seed = None, *, mask: ArrayLike | None = None
    ) -> Any:
        """A random action with probability `epsilon`, and otherwise one of the best.

        A batch of states gets an array of actions. Pass the same numpy `Generator` at each step.
        `mask` is true for the actions that may be taken, as in Taxi's `info["action_mask"]`.

        >>> import contextree as ct
        >>> q = ct.rl.CompressAndControl(states=2, actions=["stay", "go"], horizon=1)
        >>> q.update(0, "go", 1.0, True, False)
        >>> q.act(0)
        'go'
        """
        encoded, shape = self._space.encode(state)
        allowed = None if mask is None else _allowed(mask, (*shape, self._actions.size))
        if not shape:
            options = None if allowed is None else allowed.tolist()
            # Making a Generator would take longer than choosing the action.
            is_ready = rng is None or isinstance(rng, np.random.Generator)
            draw = (cast(Any, rng or random) if is_ready else generator(rng, "rng")).random()
            return self._actions.values[self._native.act(encoded, epsilon, draw, options)]
        draws = generator(rng, "rng").random(math.prod(shape))
        chosen = self._native.act_all(encoded, epsilon, draws, allowed)
        return shaped(self._action_values[chosen], shape)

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


def _allowed(mask: ArrayLike, shape: Shape) -> NDArray[np.bool_]:
    array = as_array(mask)
    if array.shape not in (shape, shape[-1:]) or not ((array == 0) | (array == 1)).all():
        raise ValueError(f"mask must have a 0 or 1 for each action, in the shape {shape}")
    return np.broadcast_to(array, shape).astype(bool).ravel()
