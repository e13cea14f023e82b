"""Off-policy evaluation from a learned model of the transitions."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contextree._arguments import amount, real, whole
from contextree._model import Model
from contextree._native.model import DEFAULT_MAX_BYTES
from contextree._native.rl import MAX_ACTIONS, Dynamics
from contextree._random import Seed, generator, native_seed
from contextree.distributions import ConditionalCTW
from contextree.distributions._batches import (
    Floats,
    codes,
    column,
    discrete_field,
    real_column,
    shaped,
    weights,
)
from contextree.distributions._fields import Codes, Field, load_field, make_field
from contextree.distributions._gym import observation_space
from contextree.distributions._saving import load_space, save_space
from contextree.distributions._spaces import Encoded, Shape, Space, check_same_fields, drained
from contextree.rl._policies import Policy, PolicyLike, read_policy
from contextree.rl._rollouts import Rollout, roll_out

if TYPE_CHECKING:
    from contextree.rl._chains import ListedModel

_TERMINATED = make_field("terminated", 2)
_LARGEST_TABLE = 2**24
_LISTING_BYTES = 2**30
# A space too large for a table may still have few states within reach. This finds out quickly.
_TRIAL_BYTES = 2**26
_ROLLOUT_STEPS = 200_000
_RATIO_SAMPLE = 10_000
# Beside a pair's own rewards, the trees' mean counts as so many steps. Trees pool pairs whose
# rewards are nearly alike, and a sum over many pairs would keep that small bias.
_TREE_STEPS = 16


class CoverageWarning(UserWarning):
    """Most of a policy's occupancy lies on pairs of a state and an action that the data lacks.

    >>> import contextree as ct
    >>> issubclass(ct.rl.CoverageWarning, UserWarning)
    True
    """

    __module__ = "contextree.rl"


class _Occupancy(NamedTuple):
    """Where a policy spends its time: pairs of a state and an action, and each one's share."""

    states: Codes
    # With a row for each state, and a column for each action.
    shares: Floats
    value: float
    unseen: float
    is_exact: bool


class TransitionModel(Model[Dynamics]):
    """Learns an environment from logged steps, and evaluates any policy in it.

    Each field of the next state, the termination and the reward is predicted by a mixture over all
    decision trees, as in `ConditionalCTW`. So what an action does in one state carries over to the
    states that are like it. The steps may come from any policies, and in any order.

    A policy is an array with an axis for each field and a last one for the actions, or a function
    from a batch of states to their actions' probabilities. Without a `discount`, the chain restarts
    at termination and the answer is about the long run. With one, it is about one episode.

    Parameters
    ----------
    states
        A gymnasium space, a dict of fields as for `BinarizedCTW`, or a number of states.
    actions
        A Discrete space, a number of actions, or their labels.
    bins
        For a Box of floats, as in `BinarizedCTW.from_space`.
    max_bytes
        A call that needs more memory for the steps and trees raises `MemoryError`.

    Examples
    --------
    >>> import contextree as ct
    >>> w = ct.rl.TransitionModel(states=2, actions=["stay", "switch"])
    >>> w.update([0, 0, 1, 1] * 9, ["stay", "switch"] * 18, [0, 0, 1, 1] * 9, [0, 1, 1, 0] * 9)
    >>> policy = [[0.1, 0.9], [0.7, 0.3]]
    >>> w.stationary(policy).round(2), round(w.value(policy), 2)
    (array([0.25, 0.75]), 0.75)
    """

    _made = ("_native", "_space", "_actions", "_listed")
    _space: Space
    _actions: Field
    # The listing, which is None if it was too large, in a list that each update replaces.
    _listed: list[ListedModel | None]

    def __init__(
        self,
        states: Any,
        actions: Any,
        *,
        bins: Any = None,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> None:
        self._space, self._listed = observation_space(states, bins), []
        self._actions = discrete_field("action", actions, MAX_ACTIONS)
        cap = amount("max_bytes", max_bytes)
        self._native = Dynamics(self._space.largest_codes, self._actions.size, cap)

    def update(
        self,
        state: Any,
        action: Any,
        reward: ArrayLike,
        next_state: Any,
        terminated: ArrayLike = False,
        *,
        counts: ArrayLike | None = None,
    ) -> None:
        """Learn one step, or arrays of steps, each with the weight `counts`.

        A step that was only truncated is an ordinary step. After a termination, `next_state` may
        be None or lie outside the space, as a bust hand does.

        >>> import contextree as ct
        >>> w = ct.rl.TransitionModel(states=4, actions=2)
        >>> w.update(0, 1, -1.0, 2)
        >>> w.update(2, 1, 10.0, None, terminated=True)
        >>> w.count
        2
        """
        states, shape = self._space.encode(state)
        actions = column(self._actions, action, shape)
        rewards, ended = (
            real_column("reward", reward, shape),
            column(_TERMINATED, terminated, shape),
        )
        next_states, endings = self._next_states(next_state, ended, shape)
        try:
            self._native.update(
                states, actions, rewards, next_states, endings, weights(counts, shape)
            )
        finally:
            self._listed = []

    def _next_states(
        self, given: Any, ended: int | Codes, shape: Shape
    ) -> tuple[Encoded, int | Codes]:
        """Their codes, and each step's ending: 2 where a terminal step has no next state."""
        if given is None and not np.all(ended):
            raise ValueError("next_state may be None only for steps that terminated")
        given = drained(given)
        try:
            next_states, found = self._space.encode(given)
        except ValueError:
            ended = np.array(ended, np.uint64, ndmin=1)
            if not ended.any():
                raise
            next_states = np.zeros((len(ended), len(self._space.fields)), np.uint64)
            if not ended.all():
                going_on = np.flatnonzero(ended == 0)
                if len(shape) > 1 and isinstance(given, np.ndarray):
                    given = given.reshape(-1, *given.shape[len(shape) :])
                kept, _ = self._space.encode(_rows(given, going_on, len(ended)))
                next_states[going_on] = kept
            return next_states, 2 * ended
        if found != shape:
            raise ValueError(f"next_state is a batch of shape {found}, but state is one of {shape}")
        return next_states, ended

    def update_starts(self, states: Any, counts: ArrayLike | None = None) -> None:
        """Learn where episodes begin, from one first state or a batch.

        >>> import contextree as ct
        >>> w = ct.rl.TransitionModel(states=4, actions=1)
        >>> w.update(0, 0, 5.0, 1, terminated=True)
        >>> w.update_starts(0)
        >>> w.value(lambda states: [[1.0]] * len(states), discount=0.9)
        5.0
        """
        starts, shape = self._space.encode(states)
        try:
            self._native.update_starts(starts, weights(counts, shape))
        finally:
            self._listed = []

    def merge(self, other: Self) -> None:
        """Learn all that `other` has learned. The result is that of one model seeing both.

        >>> import contextree as ct
        >>> w = ct.rl.TransitionModel(states=4, actions=1)
        >>> w.update(0, 0, 5.0, 1)
        >>> w.merge(w)
        >>> w.count
        2
        """
        if not isinstance(other, TransitionModel):
            raise TypeError(f"expected a TransitionModel, not {type(other).__name__}")
        check_same_fields(self._space.fields, other._space.fields)
        check_same_fields([self._actions], [other._actions])
        try:
            self._native.merge(other._native)
        finally:
            self._listed = []

    def stationary(self, policy: PolicyLike, *, discount: float | None = None) -> Floats:
        """The share of its time that `policy` spends in each state, with an axis for each field.

        With a `discount`, it is the normalised discounted occupancy from the starts. Where the
        states are too many for a table, it raises `ValueError`: use `rollout`.

        >>> import contextree as ct
        >>> w = ct.rl.TransitionModel(states=2, actions=1)
        >>> w.update([0, 1] * 50, 0, 0.0, [1, 0] * 50)
        >>> w.stationary([[1], [1]]).round(3)
        array([0.5, 0.5])
        """
        if self._space.size > _LARGEST_TABLE or self._listing() is None:
            raise ValueError(
                "there are too many states or transitions to list; draw states with rollout instead"
            )
        found = self._trusted(self._occupancy(policy, discount))
        table = np.zeros([field.size for field in self._space.fields])
        table[tuple(found.states.T)] = found.shares.sum(1)
        return table

    def value(self, policy: PolicyLike, *, discount: float | None = None) -> float:
        """The reward a step in the long run or, with a `discount`, the return from a start.

        Where the states are too many to list, it comes from a seeded rollout of 200,000 steps.

        >>> import contextree as ct
        >>> w = ct.rl.TransitionModel(states=1, actions=2)
        >>> w.update([0, 0] * 50, [0, 1] * 50, [0.0, 4.0] * 50, [0, 0] * 50)
        >>> round(w.value([[0.75, 0.25]]), 3)
        1.0
        """
        return self._trusted(self._occupancy(policy, discount)).value

    def unseen_share(self, policy: PolicyLike, *, discount: float | None = None) -> float:
        """The share of the policy's occupancy on pairs of a state and an action not in the data.

        There the model generalises. Past a half, the other calls give a `CoverageWarning`.

        >>> import contextree as ct
        >>> w = ct.rl.TransitionModel(states=1, actions=2)
        >>> w.update(0, 0, 1.0, 0)
        >>> w.unseen_share([[0.75, 0.25]])
        0.25
        """
        return self._occupancy(policy, discount).unseen

    def density_ratio(
        self, policy: PolicyLike, states: Any, actions: Any, *, discount: float | None = None
    ) -> Any:
        """The policy's occupancy of each pair of a state and an action, over its share of the data.

        These are the weights that turn a mean over the logged steps into one under the policy. A
        pair that the data lacks has infinity, or 0 if the policy never takes it either. Where the
        states are too many to list, it comes from a model that tells a rollout from the data.

        >>> import contextree as ct
        >>> w = ct.rl.TransitionModel(states=1, actions=2)
        >>> w.update([0, 0], [0, 1], 0.0, [0, 0])
        >>> w.density_ratio([[0.75, 0.25]], [0, 0], [0, 1])
        array([1.5, 0.5])
        """
        encoded, shape = self._space.encode(states)
        asked = np.array(encoded, np.uint64).reshape(-1, len(self._space.fields))
        taken = codes(self._actions, actions, shape)
        found = self._trusted(self._occupancy(policy, discount))
        seen, counts, _ = self._visits()
        if found.is_exact:
            ours = _look_up(found.states, found.shares, asked, taken)
            theirs = _look_up(seen, counts / counts.sum(), asked, taken)
        else:
            ours = self._state_ratios([(seen, counts), (found.states, found.shares)], asked)
            ours *= self._policy(policy)(asked)[np.arange(len(asked)), taken]
            theirs = self._behaviour(seen, counts, asked, taken)
        with np.errstate(divide="ignore", invalid="ignore"):
            return shaped(np.where(ours > 0, ours / theirs, 0.0), shape)

    def prob(self, state: Any, action: Any, next_state: Any) -> Any:
        """The probability of `next_state`, for one step or each of a batch.

        It is 0 for a step unlike any seen. If some terminal step had no next state, it is the
        probability given that the episode goes on.

        >>> import contextree as ct
        >>> w = ct.rl.TransitionModel(states=10, actions=1)
        >>> w.update(range(8), 0, 0.0, range(1, 9))
        >>> w.prob(8, 0, 9)
        1.0
        """
        states, shape = self._space.encode(state)
        next_states, _ = self._next_states(next_state, 0, shape)
        return shaped(
            self._native.prob(states, column(self._actions, action, shape), next_states), shape
        )

    def sample(self, state: Any, action: Any, seed: Seed = None) -> Any:
        """Draw a next state, for one step or each of a batch.

        >>> import contextree as ct
        >>> w = ct.rl.TransitionModel(states=10, actions=1)
        >>> w.update(range(8), 0, 0.0, range(1, 9))
        >>> w.sample([2, 8], 0)
        array([3, 9])
        """
        states, shape = self._space.encode(state)
        actions = column(self._actions, action, shape)
        drawn = self._native.draw(states, actions, native_seed(seed))
        decoded = self._space.decode(drawn.reshape(-1, len(self._space.fields)))
        return decoded.reshape((*shape, *self._space.shape))[()]

    def rollout(
        self, policy: PolicyLike, steps: int, *, discount: float | None = None, seed: Seed = None
    ) -> NDArray[Any]:
        """A batch of `steps` states that follow the distribution of `stationary`.

        They are one walk through the model or, from 4,000 steps on, several walks end to end.

        >>> import contextree as ct
        >>> w = ct.rl.TransitionModel(states=3, actions=1)
        >>> w.update([0, 1, 2] * 20, 0, 0.0, [1, 2, 0] * 20)
        >>> w.update_starts(0)
        >>> w.rollout([[1]] * 3, 5)
        array([0, 1, 2, 0, 1])
        """
        steps, discount = whole("steps", steps, 0, 2**40), self._discount(discount)
        walk = self._walk(self._policy(policy), steps, discount, seed)
        if steps:
            self._trusted(self._summary(walk, discount))
        return self._space.decode(walk.states)

    def __repr__(self) -> str:
        fields, actions = len(self._space.fields), self._actions.size
        return f"<TransitionModel of {fields} fields and {actions} actions; {self.count} steps>"

    def _policy(self, policy: PolicyLike) -> Policy:
        return read_policy(policy, self._space, self._actions)

    def _discount(self, discount: float | None) -> float | None:
        if not self._native.total:
            raise ValueError("the model has seen no steps; call update first")
        if discount is None:
            return None
        if not 0 <= real("discount", discount) < 1:
            raise ValueError(f"discount must be at least 0 and below 1, or None, not {discount}")
        if not self._native.has_starts:
            raise ValueError("a discount needs the states where episodes start: call update_starts")
        return float(discount)

    def _listing(self) -> ListedModel | None:
        from contextree.rl._chains import ListedModel  # only this needs scipy

        if not (listed := self._listed):
            budget = _LISTING_BYTES if self._space.size <= _LARGEST_TABLE else _TRIAL_BYTES
            graph = self._native.graph(budget)
            listed.append(graph and ListedModel(graph, len(self._space.fields)))  # type: ignore[arg-type]
        return listed[0]

    def _visits(self) -> tuple[Codes, Floats, Floats]:
        """The distinct states of the data, and each action's count and sum of rewards in each."""
        flat, states, actions, *sums = self._native.visits()
        seen = flat.reshape(-1, len(self._space.fields))
        tables = np.zeros((2, len(seen), self._actions.size))
        tables[:, states, actions] = sums
        return seen, tables[0], tables[1]

    def _occupancy(self, given: PolicyLike, discount: float | None) -> _Occupancy:
        from contextree.rl._chains import SeveralClasses

        policy, discount = self._policy(given), self._discount(discount)
        if (listed := self._listing()) is None:
            return self._summary(self._walk(policy, _ROLLOUT_STEPS, discount, 0), discount)
        chances, (_, counts, paid) = policy(listed.states), self._visits()
        try:
            if discount is None:
                visits = listed.stationary(chances, len(counts))
            else:
                visits = listed.discounted(chances, discount)
        except SeveralClasses as error:
            first, second = self._space.decode(np.array(error.args[0][:2]))
            raise ValueError(
                f"the chain has no single stationary distribution: it can stay for ever in any of "
                f"{len(error.args[0])} separate sets of states, such as those of {first} and of "
                f"{second}; pass a discount, or a policy that takes every action now and then"
            ) from None
        rewards = listed.rewards.copy()
        rewards[: len(counts)] = _blended(rewards[: len(counts)], counts, paid)
        pairs = visits[:, None] * chances
        shares = pairs / pairs.sum()
        unseen = shares[len(counts) :].sum() + shares[: len(counts)][counts == 0].sum()
        return _Occupancy(
            listed.states, shares, float((pairs * rewards).sum()), float(unseen), True
        )

    def _walk(self, policy: Policy, steps: int, discount: float | None, seed: Seed) -> Rollout:
        rng = generator(seed)
        return roll_out(self._native, len(self._space.fields), policy, steps, discount, rng)

    def _summary(self, walk: Rollout, discount: float | None) -> _Occupancy:
        keys, firsts, rows = np.unique(_keys(walk.states), return_index=True, return_inverse=True)
        shares = np.zeros((len(keys), self._actions.size))
        np.add.at(shares, (rows, walk.actions), 1 / len(rows))
        seen, *tables = self._visits()
        counts, paid = _look_up(seen, np.stack(tables), walk.states, walk.actions)
        reward = _blended(walk.rewards, counts, paid).mean()
        value, unseen = reward / (1 if discount is None else walk.restarts), np.mean(counts == 0)
        return _Occupancy(walk.states[firsts], shares, float(value), float(unseen), False)

    @staticmethod
    def _trusted(found: _Occupancy) -> _Occupancy:
        if found.unseen > 0.5:
            warnings.warn(
                f"{found.unseen:.0%} of the policy's occupancy lies on pairs of a state and an "
                "action that the data never showed, so the answer rests on generalising to them",
                CoverageWarning,
                stacklevel=3,
            )
        return found

    def _state_ratios(self, sides: list[tuple[Codes, Floats]], asked: Codes) -> Floats:
        """The second side's density over the first's: the odds of a model that tells them apart."""
        model, rng = self._classifier(2), np.random.default_rng(0)
        # A thin sample of each keeps the steps of a walk from passing for independent ones.
        size = int(min(_RATIO_SAMPLE, max(self._native.total / 2, 1)))
        rows = [rng.choice(states, size, p=table.sum(1) / table.sum()) for states, table in sides]
        model.update(np.vstack(rows), np.repeat([0, 1], size))
        chances = model.predict(asked)
        return chances[:, 1] / chances[:, 0]

    def _classifier(self, outputs: int) -> ConditionalCTW:
        return ConditionalCTW(dict(enumerate(field.size for field in self._space.fields)), outputs)

    def _behaviour(self, seen: Codes, counts: Floats, asked: Codes, taken: Codes) -> Floats:
        """The probability of each action under the policies that made the data."""
        model, (rows, actions) = self._classifier(self._actions.size), np.nonzero(counts)
        model.update(seen[rows], actions, counts[rows, actions])
        chances: Floats = model.prob(asked, taken)
        return chances

    def _copy_learned(self) -> Self:
        twin = super()._copy_learned()
        twin._listed = []
        return twin

    def _saved_settings(self) -> tuple[Any, ...]:
        return save_space(self._space), self._actions.saved()

    @classmethod
    def _from_saved(cls, space: tuple[Any, ...], actions: tuple[Any, ...], learned: bytes) -> Self:
        model = cls.__new__(cls)
        model._space, model._actions = load_space(*space), load_field(*actions)
        model._native, model._listed = Dynamics.load(learned), []
        return model


def _blended(of_trees: Floats, counts: Floats, paid: Floats) -> Floats:
    """The mean reward of pairs that were seen `counts` times, and `paid` so much in all."""
    return (_TREE_STEPS * of_trees + paid) / (_TREE_STEPS + counts)


def _rows(batch: Any, rows: NDArray[np.intp], count: int) -> Any:
    """Some states of a batch of `count`, in whatever form it has."""
    if isinstance(batch, dict):
        return {name: _rows(part, rows, count) for name, part in batch.items()}
    if isinstance(batch, tuple) and all(getattr(it, "shape", ())[:1] == (count,) for it in batch):
        return tuple(part[rows] for part in batch)  # a vector environment's batch of Tuples
    if len(batch) != count:
        raise ValueError(f"next_state has {len(batch)} states, but state has {count}")
    if isinstance(batch, list | tuple):
        return [batch[row] for row in rows]
    return (
        batch.take(rows) if hasattr(batch, "column_names") else getattr(batch, "iloc", batch)[rows]
    )


def _keys(states: Codes) -> NDArray[np.void]:
    """Each row as one value that sorts."""
    return np.ascontiguousarray(states).view(f"V{8 * states.shape[1]}").ravel()


def _look_up(states: Codes, table: Floats, asked: Codes, actions: Codes) -> Floats:
    """The entries of a table, or of a stack, with a row for each of `states`; 0 for any other."""
    keys, wanted = _keys(states), _keys(asked)
    order = np.argsort(keys)
    rows = order[np.searchsorted(keys[order[:-1]], wanted)]
    return np.where(keys[rows] == wanted, table[..., rows, actions], 0.0)
