"""What goes beside a batch of states, with an entry for each: codes, numbers and results."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contextree.distributions._fields import Codes, Field, as_array, make_field
from contextree.distributions._gym import observation_space
from contextree.distributions._spaces import Shape, drained

type Floats = NDArray[np.float64]
REALS = (float, int, np.floating, np.integer)
_LABELS = (int, str, np.integer, np.bool_)


def discrete_field(name: str, values: Any, most: int) -> Field:
    """The field for a size, a range, labels or a Discrete space."""
    if hasattr(values, "sample") and hasattr(values, "contains"):
        if values.shape != () or values.dtype.kind not in "iu":
            raise TypeError(f"{name}s must be a Discrete space, not {values}")
        values = observation_space(values, None).fields[0].values
    field = make_field(name, values)
    if field.size > most:
        raise ValueError(f"there may be {most} {name}s, not {field.size}")
    return field


def _per_state(name: object, array: NDArray[Any], shape: Shape) -> NDArray[Any]:
    if array.shape not in ((), shape):
        raise ValueError(f"{name} has shape {array.shape}, but the batch of states has {shape}")
    return (array if array.shape == shape else np.broadcast_to(array, shape)).ravel()


def column(field: Field, values: Any, shape: Shape) -> int | Codes:
    """The code of one value, or of one for each state of a batch."""
    if not shape and isinstance(values, _LABELS) and values in field.table:
        return field.table[values]
    return codes(field, values, shape)


def codes(field: Field, values: Any, shape: Shape) -> Codes:
    """The same, always in an array."""
    return field.encode(_per_state(field.name, field.gather(drained(values)), shape))


def reals(name: str, values: ArrayLike, shape: Shape) -> Floats:
    """A real number for each state of a batch."""
    array = as_array(drained(values))
    is_text = array.dtype == object and any(isinstance(it, str | bytes) for it in array.flat)
    if array.dtype.kind in "cUSTMm" or is_text:
        raise ValueError(f"{name} must hold real numbers, not {'text' if is_text else array.dtype}")
    try:
        return _per_state(name, array, shape).astype(np.float64)
    except TypeError as error:
        raise TypeError(f"{name} must hold real numbers: {error}") from None


def real_column(name: str, values: ArrayLike, shape: Shape) -> float | Floats:
    """The same, but a plain float for one state."""
    return float(values) if not shape and isinstance(values, REALS) else reals(name, values, shape)


def weights(counts: ArrayLike | None, shape: Shape) -> Floats | None:
    return None if counts is None else reals("counts", counts, shape)


def shaped(values: float | Floats, shape: Shape) -> Any:
    """One result for each state, in the shape of the batch."""
    if isinstance(values, float):
        return values
    return values.reshape(shape) if shape else values.item()
