"""State spaces that mirror gymnasium's."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from contextree._arguments import whole
from contextree._native.distributions import MAX_FIELDS
from contextree.distributions._fields import (
    BinnedField,
    Codes,
    Field,
    TextField,
    as_array,
    make_field,
)
from contextree.distributions._spaces import (
    NamedSpace,
    Shape,
    Space,
    are_alike,
    encode_rows,
    flatten_tail,
)

_MAX_BINS = 2**20


@dataclass(frozen=True)
class Part:
    """An array or a number inside a Tuple or Dict observation."""

    # At each level, the key to follow and the length that the container must have.
    path: tuple[tuple[Any, int], ...]
    shape: Shape

    def name(self, index: Shape = ()) -> Any:
        keys = (*(key for key, _ in self.path), *index)
        return keys[0] if len(keys) == 1 else ".".join(map(str, keys)) or "state"

    def pick(self, observation: Any) -> Any:
        try:
            for key, length in self.path:
                if len(observation) != length:
                    raise LookupError
                observation = observation[key]
        except LookupError, TypeError:
            raise ValueError(
                f"the state is not built like its space on the way to field {self.name()!r}"
            ) from None
        return observation


class NestedSpace(Space):
    """Tuple and Dict observations: one, a list, a vector environment's batch, or flat rows."""

    def __init__(self, fields: list[Field], parts: list[Part]) -> None:
        super().__init__(fields, (len(fields),))
        self.parts = parts
        rest = iter(fields)
        blocks = [list(islice(rest, math.prod(part.shape))) for part in parts]
        self._blocks = [(block, are_alike(block)) for block in blocks]
        self._has_names = any(isinstance(key, str) for part in parts for key, _ in part.path)

    def _encode_batch(self, x: Any) -> Codes:
        if self._is_nested(x):
            arrays = [part.pick(x) for part in self.parts]
        elif isinstance(x, list | tuple) and x and self._is_nested(x[0]):
            arrays = [[part.pick(state) for state in x] for part in self.parts]
        elif self._has_names and (codes := self._encode_named(x)) is not None:
            return codes
        else:
            return super()._encode_batch(x)
        blocks = []
        for part, array, (fields, alike) in zip(self.parts, arrays, self._blocks, strict=True):
            rows = flatten_tail(as_array(array), part.shape, f"field {part.name()!r}")
            blocks.append(encode_rows(fields, rows, alike))
            if rows.shape[:-1] != blocks[0].shape[:-1]:
                raise ValueError(
                    f"field {fields[0].name!r} has shape {rows.shape[:-1]}, "
                    f"but field {self.fields[0].name!r} has {blocks[0].shape[:-1]}"
                )
        return np.concatenate(blocks, axis=-1)

    def _is_nested(self, x: Any) -> bool:
        if not isinstance(x, tuple):
            return isinstance(x, Mapping)
        first = self.parts[0]
        if isinstance(first.path[0][0], str):  # a Dict's observation is never a tuple
            return False
        try:
            value = first.pick(x)
            if isinstance(value, np.ndarray):
                return True
            return not isinstance(value, Mapping) and np.shape(value) == first.shape
        except ValueError:
            return False


def observation_space(space: Any, bins: Any) -> Space:
    """The space for a gymnasium space, a number of states, or a dict of fields."""
    if hasattr(space, "__index__"):
        return Space([make_field("state", space)], ())
    if isinstance(space, dict):
        return NamedSpace(space)
    return _gym_space(space, bins)


def _gym_space(space: Any, bins: Any) -> Space:
    """The space of `space`'s observations, with each real number cut into `bins`."""
    leaves = list(_leaves(space, ()))
    count = sum(math.prod(part.shape) for part, _ in leaves)
    if count > MAX_FIELDS:
        raise ValueError(
            f"a state has at most {MAX_FIELDS} fields, not {count}; shrink an image first, as with "
            "rl.FrameDensity((10, 10)).quantize, and give the space of the result"
        )
    bounds = [
        (part.name(index), low[index].item(), high[index].item())
        for part, (low, high) in leaves
        for index in np.ndindex(part.shape)
    ]
    rules = iter(_bin_rules(bins, sum(isinstance(low, float) for _, low, _ in bounds)))
    fields = [
        _binned(name, low, high, next(rules)) if isinstance(low, float) else _exact(name, low, high)
        for name, low, high in bounds
    ]
    parts = [part for part, _ in leaves]
    flat = len(parts) == 1 and not parts[0].path
    result = Space(fields, parts[0].shape) if flat else NestedSpace(fields, parts)
    result.bins = _frozen(bins)
    return result


def _exact(name: Any, low: int | str, high: int) -> Field:
    return TextField(name) if isinstance(low, str) else make_field(name, range(low, high + 1))


def _leaves(space: Any, path: tuple[tuple[Any, int], ...]) -> Iterator[tuple[Part, Any]]:
    """Each array of an observation, with its lowest and highest values."""
    from gymnasium import spaces

    if isinstance(space, spaces.Tuple | spaces.Dict):
        children = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, child in children:
            yield from _leaves(child, (*path, (key, len(space))))
        return
    low: Any
    high: Any
    if isinstance(space, spaces.Discrete):
        low, high = np.asarray(space.start), np.asarray(space.start + (space.n - 1))
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + (space.nvec - 1)
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(space.shape, int), np.ones(space.shape, int)
    elif isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.Space) and space.dtype == np.dtype(str):
        low = high = np.asarray("")
    else:
        raise TypeError(
            "expected a gymnasium Discrete, MultiDiscrete, MultiBinary, Box, Text, Tuple or Dict "
            f"space, not {type(space).__name__}"
        )
    yield Part(path, low.shape), (low, high)


def _frozen(bins: Any) -> Any:
    """`bins` in tuples and plain numbers, which later changes to the user's lists cannot reach."""
    bins = bins.tolist() if isinstance(bins, np.ndarray | np.generic) else bins
    is_nested = isinstance(bins, Collection) and not isinstance(bins, str)
    return tuple(map(_frozen, bins)) if is_nested else bins


def _bin_rules(bins: Any, count: int) -> list[Any]:
    if not isinstance(bins, Collection):
        return [bins] * count
    if len(bins) != count:
        raise ValueError(f"bins has {len(bins)} entries, but the space has {count} real numbers")
    return list(bins)


def _binned(name: Any, low: float, high: float, rule: Any) -> Field:
    if rule is None:
        raise ValueError(f"field {name!r} is a real number, so it needs bins")
    if not isinstance(rule, Iterable):
        count = whole(f"the bins of field {name!r}", rule, 1, _MAX_BINS)
        # Many environments write "unbounded" as the largest float32.
        if max(-low, high) >= float(np.finfo(np.float32).max):
            raise ValueError(f"field {name!r} is unbounded, so bins must give its edges")
        if low == high:
            return BinnedField(name, (low, high))
        rule = np.linspace(low, high, count + 1)
    edges = np.asarray(rule, np.float64)
    if edges.ndim != 1 or len(edges) < 2 or not (edges[1:] > edges[:-1]).all():
        raise ValueError(f"the bin edges of field {name!r} must be two or more rising numbers")
    return BinnedField(name, tuple(edges.tolist()))
