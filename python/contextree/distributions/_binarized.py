"""Binarized context tree weighting."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

from numpy.typing import ArrayLike

from contextree._arguments import amount, optional_real
from contextree._native.distributions import MAX_BITS, Density
from contextree._native.model import DEFAULT_MAX_BYTES
from contextree.distributions._base import DistributionEstimator
from contextree.distributions._gym import observation_space
from contextree.distributions._networks import Parents, complete_network, network_of, orders_of
from contextree.distributions._spaces import FieldSpecs, Space, space_of

type Order = str | Iterable[Iterable[Any]] | None


class BinarizedCTW(DistributionEstimator):
    """Estimates a distribution over states with one binary CTW for each bit of a state.

    A bit's context is the earlier bits of the same state, so the estimate depends on how often
    each state was seen and not on when. It carries over to states never seen.

    Parameters
    ----------
    bits
        States are integers of this many bits, or rows of bits past 64. At most 1,024.
    parents
        A Bayesian network: for each field (or bit position), those it depends on, the most
        telling first. A dict, or a list with an entry for every field.
    fields
        Instead of `bits`: each field's name, with its size, range or labels. The last axis of a
        batch is the fields.
    order
        "given" takes the fields in the order written. "mixture" weighs several orders: all of
        them up to 4 fields, 8 up to 16 fields, and then the given one and its reverse. A list of
        orders weighs those. With `bits` the default is "given". With fields, the default mixes
        "mixture" with a chain of `ConditionalCTW` over whole fields, which suits data with few
        states; and past 128 bits it counts whole states, over a chain of bounded size.
    half_life
        Makes it forget: a state counts half once this many more have been learned.
    max_bytes
        An update that needs more memory raises `MemoryError` and changes nothing.

    Examples
    --------
    >>> import contextree as ct
    >>> p = ct.BinarizedCTW(fields={"sky": ["clear", "grey"], "wind": 3})
    >>> _ = p.update([("grey", 2), ("grey", 2), ("clear", 0)])
    >>> p.prob(("grey", 2)) > p.prob(("clear", 1)) > 0
    True

    References
    ----------
    Vellambi and Hutter, "Convergence of Binarized Context-tree Weighting for Estimating
    Distributions of Stationary Sources", ISIT 2018.
    """

    def __init__(
        self,
        bits: int | None = None,
        parents: Parents | None = None,
        *,
        fields: FieldSpecs | None = None,
        order: Order = None,
        half_life: float | None = None,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> None:
        if order is None and bits is not None:
            order = "given"
        self._start(space_of(bits, fields), parents, order, half_life, max_bytes)

    @classmethod
    def from_space(
        cls,
        space: Any,
        parents: Parents | None = None,
        *,
        bins: Any = None,
        order: Order = None,
        half_life: float | None = None,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> Self:
        """An estimator over the observations of a gymnasium space, with a field for each number.

        A Box of floats needs `bins`: one count of equal bins for all its numbers, or a list with
        a count or the bin edges for each.

        >>> import contextree as ct
        >>> from gymnasium import spaces
        >>> p = ct.BinarizedCTW.from_space(spaces.Box(-1.0, 1.0, (2,)), bins=4)
        >>> p.prob([0.3, -0.9])
        0.0625
        """
        estimator = cls.__new__(cls)
        estimator._start(observation_space(space, bins), parents, order, half_life, max_bytes)
        return estimator

    def update(self, x: Any, counts: ArrayLike | None = None) -> float:
        """Learn one state or a batch, each with the weight `counts`; return the bits they cost.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(bits=3).update(5)
        3.0
        """
        return self._learn(x, counts)

    @property
    def total_bits(self) -> float:
        """The code length of all the states learned.

        >>> import contextree as ct
        >>> p = ct.BinarizedCTW(bits=2)
        >>> _ = p.update([0, 3, 3, 1])
        >>> round(2**15 * 2**-p.total_bits)
        33
        """
        return self._native.total_bits

    @property
    def order_weights(self) -> dict[tuple[Hashable, ...], float]:
        """The posterior probability of each field order, among the orders.

        >>> import contextree as ct
        >>> ct.BinarizedCTW(fields={"a": 4, "b": 4}).order_weights
        {('a', 'b'): 0.5, ('b', 'a'): 0.5}
        """
        fields = self._space.fields
        return {
            tuple(fields[i].name for i in order): weight
            for order, weight in self._native.order_weights()
        }

    def _start(
        self,
        space: Space,
        parents: Parents | None,
        order: Order,
        half_life: float | None,
        max_bytes: int | None,
    ) -> None:
        largest = space.largest_codes
        if (
            max(len(largest), sum(code.bit_length() for code in largest)) > MAX_BITS
            and parents is None
        ):
            networks = []  # only the default takes such states, and it has no use for orders there
        elif parents is None:
            orders = orders_of(space, "mixture" if order is None else order)
            networks = [complete_network(fields) for fields in orders]
        elif order is None or order == "given":
            networks = [network_of(space, parents)]
        else:
            raise ValueError("parents fix the order, so order must be left out")
        self._space = space
        is_default, cap = parents is None and order is None, amount("max_bytes", max_bytes)
        self._native = Density.binarized(
            largest, networks, is_default, optional_real("half_life", half_life), cap
        )
