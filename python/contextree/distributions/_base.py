"""What the estimators of a distribution have in common."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contextree._arguments import whole
from contextree._model import Model
from contextree._native.distributions import MAX_COUNT, Density
from contextree._random import Seed, native_seed
from contextree.distributions._fields import Codes, as_array, make_field
from contextree.distributions._saving import load_space, save_space
from contextree.distributions._spaces import (
    IntegerSpace,
    Shape,
    Space,
)

Floats = NDArray[np.float64]

_COUNTS = make_field("counts", MAX_COUNT)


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
        states, shape = self._space.encode(x)
        return shaped(self._native.prob(states), shape)

    def log2_prob(self, x: Any) -> Any:
        """The base-2 logarithm of `prob`, which does not underflow.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(bits=256).log2_prob([0] * 256)
        -256.0
        """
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

    def marginal(self, *fields: Hashable) -> Floats:
        """The joint distribution of `fields`, with an axis for each, in the order named.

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
        positions = [self._space.position(name) for name in fields]
        if not positions or len(set(positions)) < len(positions):
            raise ValueError(f"a marginal needs one or more different fields, not {fields!r}")
        return self._native.marginal(positions).reshape(
            [self._space.fields[i].size for i in positions]
        )

    def sample(self, n: int, seed: Seed = None) -> NDArray[Any]:
        """Draw `n` independent states from the estimate, as a batch. Nothing is learned.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(fields={"row": 5, "column": 3}).sample(4, seed=0).shape
        (4, 2)
        """
        n = whole("n", n, most=2**48)
        integers = isinstance(self._space, IntegerSpace)
        codes = self._native.sample(n, native_seed(seed), integers)
        return self._space.decode(codes if integers else codes.reshape(n, len(self._space.fields)))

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
        ours, theirs = self._space.fields, other._space.fields
        if len(ours) != len(theirs):
            raise ValueError(f"cannot merge states of {len(theirs)} fields into {len(ours)}")
        for mine, its in zip(ours, theirs, strict=True):
            if mine != its:
                raise ValueError(
                    f"cannot merge: field {mine.name!r} takes {mine.describe()} here, "
                    f"but the other has field {its.name!r}, taking {its.describe()}"
                )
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

    def _learn(self, x: Any, counts: ArrayLike | None) -> float:
        states, shape = self._space.encode(x)
        return self._native.update(states, None if counts is None else _counts(counts, shape))


def _counts(counts: ArrayLike, shape: Shape) -> Codes:
    array = as_array(counts)
    if array.shape not in ((), shape):
        raise ValueError(f"counts has shape {array.shape}, but the batch has {shape}")
    try:
        return _COUNTS.encode(np.broadcast_to(array, shape).ravel())
    except ValueError as error:
        raise ValueError(str(error).replace("field 'counts'", "counts")) from None


def shaped(values: float | Floats, shape: Shape) -> Any:
    """One result for each state, in the shape of the batch."""
    if isinstance(values, float):
        return values
    return values.reshape(shape) if shape else values.item()
