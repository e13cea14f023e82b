"""Maximum-likelihood estimates, to compare with."""

from typing import Any, Self

from numpy.typing import ArrayLike

from contextree._arguments import amount, optional_real
from contextree._native.distributions import Density
from contextree._native.model import DEFAULT_MAX_BYTES
from contextree.distributions._base import DistributionEstimator
from contextree.distributions._gym import observation_space
from contextree.distributions._networks import Parents, network_of
from contextree.distributions._spaces import FieldSpecs, Space, space_of


class FrequencyEstimator(DistributionEstimator):
    """Each state's observed frequency or, given `parents`, the network's most likely fit.

    The arguments and calls are those of `BinarizedCTW`, less `order` and code lengths: an unseen
    state has probability 0. Where nothing has been seen (no data at all, or none with these
    values of a field's parents), the estimate is uniform.

    Examples
    --------
    >>> import contextree as ct
    >>> p = ct.FrequencyEstimator(bits=2)
    >>> p.update([0, 3, 3, 1])
    >>> p.pmf()
    array([0.25, 0.25, 0.  , 0.5 ])
    >>> independent = ct.FrequencyEstimator(bits=2, parents={})
    >>> independent.update([0, 3, 3, 1])
    >>> independent.pmf()
    array([0.125, 0.375, 0.125, 0.375])
    """

    def __init__(
        self,
        bits: int | None = None,
        parents: Parents | None = None,
        *,
        fields: FieldSpecs | None = None,
        half_life: float | None = None,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> None:
        self._start(space_of(bits, fields), parents, half_life, max_bytes)

    @classmethod
    def from_space(
        cls,
        space: Any,
        parents: Parents | None = None,
        *,
        bins: Any = None,
        half_life: float | None = None,
        max_bytes: int | None = DEFAULT_MAX_BYTES,
    ) -> Self:
        """An estimator over a gymnasium space; see `BinarizedCTW.from_space`.

        >>> import contextree as ct
        >>> from gymnasium import spaces
        >>> ct.FrequencyEstimator.from_space(spaces.Discrete(4)).prob(1)
        0.25
        """
        estimator = cls.__new__(cls)
        estimator._start(observation_space(space, bins), parents, half_life, max_bytes)
        return estimator

    def update(self, x: Any, counts: ArrayLike | None = None) -> None:
        """Count one state or a batch, each with the weight `counts`.

        >>> import contextree as ct
        >>> p = ct.FrequencyEstimator(bits=1)
        >>> p.update([0, 1], counts=[3, 1])
        >>> p.prob(1)
        0.25
        """
        self._learn(x, counts)

    def _start(
        self, space: Space, parents: Parents | None, half_life: float | None, max_bytes: int | None
    ) -> None:
        network = None if parents is None else network_of(space, parents)
        self._space = space
        self._native = Density.frequency(
            space.largest_codes,
            network,
            optional_real("half_life", half_life),
            amount("max_bytes", max_bytes),
        )
