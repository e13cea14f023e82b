"""State spaces as the plain values that pickles hold."""

from typing import Any

from contextree.distributions._fields import load_field
from contextree.distributions._gym import NestedSpace, Part
from contextree.distributions._spaces import IntegerSpace, NamedSpace, Space


def save_space(space: Space) -> tuple[Any, ...]:
    if isinstance(space, IntegerSpace):
        return "integer", (), len(space.fields), None
    fields = tuple(field.saved() for field in space.fields)
    if isinstance(space, NestedSpace):
        return "nested", fields, tuple((part.path, part.shape) for part in space.parts), space.bins
    return "named" if isinstance(space, NamedSpace) else "array", fields, space.shape, space.bins


def load_space(kind: str, saved_fields: tuple[Any, ...], layout: Any, bins: Any) -> Space:
    if kind == "integer":
        return IntegerSpace(layout)
    fields = [load_field(*saved) for saved in saved_fields]
    if kind == "named":
        return NamedSpace({field.name: field.values for field in fields})
    if kind == "nested":
        space: Space = NestedSpace(fields, [Part(*part) for part in layout])
    else:
        space = Space(fields, layout)
    space.bins = bins
    return space
