"""The distribution of an output, given inputs."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

from numpy.typing import ArrayLike

from contextree._arguments import amount
from contextree._model import Model
from contextree._native.distributions import MAX_OUTPUTS, Conditional
from contextree._native.model import DEFAULT_MAX_BYTES
from contextree.distributions._batches import Floats, column, discrete_field, shaped, weights
from contextree.distributions._fields import Field, load_field
from contextree.distributions._gym import observation_space
from contextree.distributions._saving import load_space, save_space
from contextree.distributions._spaces import Space, check_same_fields


class ConditionalCTW(Model[Conditional]):
    """Predicts an output from inputs, by a Bayesian mixture over all decision trees.

    With up to seven inputs, or ten small ones, the mixture is exact. With more, a greedy search
    chooses the ten or fewer that shorten the code most, trying pairs where no single input helps,
    and the mixture is over those. It searches again whenever the data has grown by an eighth, and
    at a merge.

    Parameters
    ----------
    inputs
        Each input's name with its size, range or labels, as for `BinarizedCTW`'s `fields`; or a
        gymnasium space.
    output
        The output's size, range or labels, or a Discrete space.
    bins
        For a Box of floats, as in `BinarizedCTW.from_space`.
    max_bytes
        An update that needs more memory raises `MemoryError` and changes nothing.

    Examples
    --------
    >>> import contextree as ct
    >>> m = ct.ConditionalCTW(inputs={"sky": ["clear", "grey"], "day": 7}, output=["dry", "wet"])
    >>> for day in range(6):
    ...     _ = m.update([("clear", day), ("grey", day)], ["dry", "wet"])
    >>> m.prob(("grey", 6), "wet") > 0.8
    True

    References
    ----------
    Willems, Shtarkov and Tjalkens, "Context weighting for general finite-context sources", IEEE
    Transactions on Information Theory, 1996.
    """

    _made = ("_native", "_space", "_output")
    _space: Space
    _output: Field

    def __init__(
        self,
        inputs: Any,
        output: int | Iterable[Hashable] | Any,
        *,
        bins: Any = None,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> None:
        self._space = observation_space(inputs, bins)
        self._output = discrete_field("output", output, MAX_OUTPUTS)
        cap = amount("max_bytes", max_bytes)
        self._native = Conditional(self._space.largest_codes, self._output.size, cap)

    def update(self, x: Any, y: Any, counts: ArrayLike | None = None) -> float:
        """Learn one row or a batch, each with the weight `counts`; return the rise in `total_bits`.

        >>> import contextree as ct
        >>> round(ct.ConditionalCTW({"a": 2}, output=4).update((0,), 3), 9)
        2.0
        """
        rows, shape = self._space.encode(x)
        return self._native.update(rows, column(self._output, y, shape), weights(counts, shape))

    def prob(self, x: Any, y: Any) -> Any:
        """The probability of `y` given `x`: a float for one row, and an array for a batch.

        >>> import contextree as ct
        >>> ct.ConditionalCTW({"a": 2}, output=4).prob([(0,), (1,)], [2, 3])
        array([0.25, 0.25])
        """
        rows, shape = self._space.encode(x)
        return shaped(self._native.prob(rows, column(self._output, y, shape)), shape)

    def predict(self, x: Any) -> Floats:
        """The probability of each output, along the last axis.

        >>> import contextree as ct
        >>> ct.ConditionalCTW({"a": 2, "b": 3}, output=2).predict((0, 2))
        array([0.5, 0.5])
        """
        rows, shape = self._space.encode(x)
        return self._native.predict(rows).reshape(*shape, self._output.size)

    def relevance(self) -> dict[Hashable, float]:
        """For each input, the posterior probability that it matters, given the others that do.

        It compares the mixtures with and without the input. Of two inputs that say the same, one
        gets the credit. An input that the search among many has left out gets 0.

        >>> import contextree as ct
        >>> m = ct.ConditionalCTW({"a": 4, "b": 2}, output=4)
        >>> _ = m.update([(a, b) for a in range(4) for b in range(2)], [0, 0, 1, 1, 2, 2, 3, 3], 50)
        >>> {name: round(chance) for name, chance in m.relevance().items()}
        {'a': 1, 'b': 0}
        """
        return dict(zip(self._space.positions, self._native.relevance(), strict=True))

    def merge(self, other: Self) -> None:
        """Learn all that `other` has learned. The result is that of one model seeing both.

        >>> import contextree as ct
        >>> m = ct.ConditionalCTW({"a": 2}, output=2)
        >>> _ = m.update((0,), 1)
        >>> m.merge(m)
        >>> m.count
        2
        """
        if not isinstance(other, ConditionalCTW):
            raise TypeError(f"expected a ConditionalCTW, not {type(other).__name__}")
        check_same_fields(self._space.fields, other._space.fields)
        check_same_fields([self._output], [other._output])
        self._native.merge(other._native)

    @property
    def total_bits(self) -> float:
        """The code length of all the outputs learned, given their inputs and the choice of those.

        >>> import contextree as ct
        >>> ct.ConditionalCTW({"a": 2}, output=2).total_bits
        0.0
        """
        return self._native.total_bits

    def __repr__(self) -> str:
        inputs, outputs = len(self._space.fields), self._output.size
        return (
            f"<ConditionalCTW from {inputs} inputs to {outputs} values; {self.count} rows learned>"
        )

    def _saved_settings(self) -> tuple[Any, ...]:
        return save_space(self._space), self._output.saved()

    @classmethod
    def _from_saved(cls, space: tuple[Any, ...], output: tuple[Any, ...], learned: bytes) -> Self:
        model = cls.__new__(cls)
        model._space, model._output = load_space(*space), load_field(*output)
        model._native = Conditional.load(learned)
        return model
