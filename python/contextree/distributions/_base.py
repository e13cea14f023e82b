"""What the estimators of a distribution have in common."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contextree._arguments import whole
from contextree._model import Model
from contextree._native.distributions import Density, look_up
from contextree._random import Seed, native_seed
from contextree.distributions._batches import Floats, codes, shaped, weights
from contextree.distributions._saving import load_space, save_space
from contextree.distributions._spaces import (
    IntegerSpace,
    Space,
    check_same_fields,
)


class DistributionEstimator(Model[Density]):
    """The calls that `BinarizedCTW` and `FrequencyEstimator` share."""

    _space: Space
    _made = ("_native", "_space")

    def prob(self, x: Any) -> Any:
        """The probability of a state as a float, or of each state in a batch as an array.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(bits=2).prob([0, 3])
        array([0.25, 0.25])
        """
        if row := look_up(self._space.tables, x):
            return self._native.prob(row)
        states, shape = self._space.encode(x)
        return shaped(self._native.prob(states), shape)

    def log2_prob(self, x: Any) -> Any:
        """The base-2 logarithm of `prob`, which does not underflow.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(bits=256).log2_prob([0] * 256)
        -256.0
        """
        if row := look_up(self._space.tables, x):
            return self._native.log2_prob(row)
        states, shape = self._space.encode(x)
        return shaped(self._native.log2_prob(states), shape)

    def pseudo_count(self, x: Any) -> Any:
        """How often each state would have been counted, to judge by how much one more sight
        would raise its probability (Bellemare et al., 2016). Nothing is learned.

        >>> import contextree as ct
        >>> p = ct.BinarizedCTW(bits=2)
        >>> _ = p.update([0, 3, 3, 1])
        >>> round(p.pseudo_count(3), 3)
        2.135
        """
        if row := look_up(self._space.tables, x):
            return self._native.pseudo_count(row)
        states, shape = self._space.encode(x)
        return shaped(self._native.pseudo_count(states), shape)

    def pmf(self) -> Floats:
        """Every state's probability: an axis for each field, or a single axis with `bits`.

        A space of more than 2²⁴ states is refused with a `ValueError`.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(fields={"row": 5, "column": 3}).pmf().shape
        (5, 3)
        """
        table = self._native.marginal(list(range(len(self._space.fields))))
        if isinstance(self._space, IntegerSpace):
            return table
        return table.reshape([field.size for field in self._space.fields])

    def marginal(self, *fields: Hashable, given: Mapping[Any, Any] | None = None) -> Floats:
        """The joint distribution of `fields`, with an axis for each, in the order named.

        `given` has the values of other fields, and makes it conditional on those.
        With `bits`, a field is a bit's position, 0 being the most significant. The sum runs over
        these fields and all that they depend on, and is refused with a `ValueError` if that is
        more than 2²⁴ states.

        >>> import contextree as ct
        >>> p = ct.BinarizedCTW(bits=256)
        >>> _ = p.update([1] * 256)
        >>> p.marginal(0)
        array([0.25, 0.75])
        """
        if len(fields) == 1 and isinstance(fields[0], list):
            fields = tuple(fields[0])
        given = {} if given is None else dict(given)
        positions = [self._space.position(name) for name in (*given, *fields)]
        if not fields or len(set(positions)) < len(positions):
            names = (*fields, *given)
            raise ValueError(f"a marginal needs one or more different fields, not {names!r}")
        axes = [self._space.fields[i] for i in positions]
        known = [
            codes(axis, value, ()).item() for axis, value in zip(axes, given.values(), strict=False)
        ]
        table: Floats = self._native.marginal(positions).reshape([axis.size for axis in axes])
        if not given:
            return table
        if not (mass := table[tuple(known)].sum()):
            raise ValueError(f"the condition {given!r} has probability 0")
        return table[tuple(known)] / mass  # type: ignore[no-any-return]

    def entropy(self) -> float:
        """The entropy of the estimate, in bits. As with `pmf`, a space may have 2²⁴ states.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(bits=3).entropy()
        3.0
        """
        chances = self.pmf()
        chances = chances[chances > 0]
        return float(0.0 - (chances * np.log2(chances)).sum())

    def divergence(self, q: DistributionEstimator | ArrayLike) -> float:
        """The Kullback–Leibler divergence of this estimate from `q`, D(self ‖ q), in bits.

        `q` is an estimator over the same fields, or a table like `pmf`'s. The result is infinite if
        `q` rules out a state that this estimate does not.

        >>> import contextree as ct
        >>> p = ct.FrequencyEstimator(bits=2)
        >>> p.update([0, 3])
        >>> p.divergence(ct.BinarizedCTW(bits=2))
        1.0
        """
        ours = self.pmf()
        if isinstance(q, DistributionEstimator):
            check_same_fields(self._space.fields, q._space.fields, "compare")
            theirs = q.pmf().reshape(ours.shape)
        else:
            theirs = np.asarray(q, np.float64)
            if theirs.shape != ours.shape or not (
                (theirs >= 0).all() and abs(theirs.sum() - 1) < 1e-6
            ):
                raise ValueError(f"q must be an estimator, or probabilities of shape {ours.shape}")
        ours, theirs = ours[ours > 0], theirs[ours > 0]
        with np.errstate(divide="ignore"):
            return max(float((ours * (np.log2(ours) - np.log2(theirs))).sum()), 0.0)

    def sample(self, n: int, seed: Seed = None) -> NDArray[Any]:
        """Draw `n` independent states from the estimate, as a batch. Nothing is learned.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(fields={"row": 5, "column": 3}).sample(4, seed=0).shape
        (4, 2)
        """
        n = whole("n", n, most=2**48)
        integers = isinstance(self._space, IntegerSpace)
        drawn = self._native.sample(n, native_seed(seed), integers)
        return self._space.decode(drawn if integers else drawn.reshape(n, len(self._space.fields)))

    def merge(self, other: Self) -> None:
        """Learn all that `other` has learned. The result is that of one estimator seeing both.

        >>> import contextree as ct
        >>> p, q = ct.BinarizedCTW(bits=2), ct.BinarizedCTW(bits=2)
        >>> _ = p.update([0, 3]), q.update([3, 1])
        >>> p.merge(q)
        >>> p.pmf() * 44
        array([ 9., 13.,  5., 17.])
        """
        if not isinstance(other, DistributionEstimator):
            raise TypeError(f"expected a {type(self).__name__}, not {type(other).__name__}")
        check_same_fields(self._space.fields, other._space.fields)
        self._native.merge(other._native)

    @property
    def fields(self) -> dict[Hashable, Any]:
        """Each field's values in the order of `pmf`'s axes; for a real number, its bin edges.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(fields={"ace": 2}).fields
        {'ace': range(0, 2)}
        """
        return {field.name: field.values for field in self._space.fields}

    def __repr__(self) -> str:
        fields = self._space.fields
        names = ", ".join(repr(field.name) for field in fields[:6])
        shown = f"fields {names}" if len(fields) <= 6 else f"{len(fields)} fields"
        return f"<{type(self).__name__} over {shown}; {self.count} states learned>"

    def _saved_settings(self) -> tuple[Any, ...]:
        return (save_space(self._space),)

    @classmethod
    def _from_saved(cls, space: tuple[Any, ...], learned: bytes) -> Self:
        model = cls.__new__(cls)
        model._space, model._native = load_space(*space), Density.load(learned)
        return model

    def _visit(self, x: Any) -> float:
        """One state's pseudo-count, after which it is learned."""
        states, shape = self._space.encode(x)
        count = float(shaped(self._native.pseudo_count(states), shape))
        self._native.update(states, None)
        return count

    def _learn(self, x: Any, counts: ArrayLike | None) -> float:
        states, shape = self._space.encode(x)
        return self._native.update(states, weights(counts, shape))
