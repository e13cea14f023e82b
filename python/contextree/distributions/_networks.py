"""Bayesian networks and field orders, in the form that the extension takes."""

import graphlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from contextree.distributions._spaces import Space

type Parents = Mapping[Any, Iterable[Any]] | Sequence[Iterable[Any]]

# Each field with its parents, nearest first. A parent comes before its children.
type Network = list[tuple[int, list[int]]]

_EVERY_ORDER_UP_TO = 4
_ROTATIONS_UP_TO = 16


def network_of(space: Space, parents: Parents) -> Network:
    """The network in which each field depends on its `parents` alone."""
    if not isinstance(parents, Mapping):
        if len(parents) != len(space.fields):
            raise ValueError(f"parents has {len(parents)} entries for {len(space.fields)} fields")
        parents = dict(zip(space.positions, parents, strict=True))
    graph: dict[int, list[int]] = {field: [] for field in range(len(space.fields))}
    for name, names in parents.items():
        if isinstance(names, str) or not isinstance(names, Iterable):
            names = [names]
        found = graph[space.position(name)] = [space.position(parent) for parent in names]
        if len(set(found)) < len(found):
            raise ValueError(f"field {name!r} lists a parent twice")
    try:
        return [(field, graph[field]) for field in graphlib.TopologicalSorter(graph).static_order()]
    except graphlib.CycleError as error:
        cycle = " → ".join(repr(space.fields[field].name) for field in error.args[1])
        raise ValueError(f"the network has a cycle: {cycle}") from None


def complete_network(order: Sequence[int]) -> Network:
    """The network in which each field depends on all that come before it in `order`."""
    return [(field, list(order[:i][::-1])) for i, field in enumerate(order)]


def orders_of(space: Space, order: str | Iterable[Iterable[Any]]) -> list[tuple[int, ...]]:
    """The field orders that `order` stands for."""
    given = tuple(range(len(space.fields)))
    if isinstance(order, str):
        if order not in ("given", "mixture"):
            raise ValueError(f"order must be 'given', 'mixture' or a list of orders, not {order!r}")
        return [given] if order == "given" else _mixture(given)
    orders = []
    for names in order:
        if isinstance(names, str) or not isinstance(names, Iterable):
            raise ValueError("order takes a list of orders; write one order as [(a, b, …)]")
        orders.append(tuple(map(space.position, names)))
        if tuple(sorted(orders[-1])) != given:
            raise ValueError(f"the order {names!r} must name every field once")
    if not orders:
        raise ValueError("order needs at least one order")
    return list(dict.fromkeys(orders))


def _mixture(given: tuple[int, ...]) -> list[tuple[int, ...]]:
    count = len(given)
    if count <= _EVERY_ORDER_UP_TO:
        return list(itertools.permutations(given))
    starts = [count * i // 4 for i in range(4)] if count <= _ROTATIONS_UP_TO else [0]
    rotations = [given[start:] + given[:start] for start in starts]
    return rotations + [rotation[::-1] for rotation in rotations]
