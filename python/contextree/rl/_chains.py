"""Solving the Markov chain that a policy makes of a listed model.

The chain has one node more than there are states. Termination leads there, and from there to a
start. Its matrix stays a product of sparse stages, which may be far smaller than the product.
"""

from functools import reduce
from typing import Any

import numpy as np

from contextree.distributions._batches import Floats

try:
    from scipy import sparse
    from scipy.sparse import csgraph, linalg
except ModuleNotFoundError as error:
    error.add_note("Evaluating a policy needs scipy, which contextree's extra `rl` installs")
    raise

_DIRECT_UP_TO = 400
_KRYLOV_STEPS = 400
_TOLERANCE = 1e-13


class ListedModel:
    """The states that can be reached, and where each action leads from each."""

    def __init__(self, graph: tuple[Any, ...], fields: int) -> None:
        codes, entries, stages, exits, rewards, (starts, chances) = graph
        self.states = codes.reshape(-1, fields)
        count = len(self.states)
        self.starts = np.bincount(starts, chances, count).astype(np.float64)
        widths = [*(len(row_starts) - 1 for _, _, row_starts in stages), len(exits)]
        matrices = [sparse.csr_array(it, widths[at : at + 2]) for at, it in enumerate(stages)]
        for matrix in reversed(matrices):
            rewards = matrix @ rewards
        self.rewards: Floats = rewards[entries].reshape(count, -1)
        self._entries, self._width = entries, widths[0]
        rows = np.arange(len(exits) + 1)
        last = sparse.csr_array(
            (np.ones(len(exits)), exits % (count + 1), rows), (len(exits), count + 1)
        )
        self._stages = [
            *map(_with_restart, matrices),
            sparse.vstack([last, sparse.csr_array([[*self.starts, 0.0]])], "csr"),
        ]

    def _chain(self, policy: Floats) -> list[Any]:
        rows = np.arange(0, policy.size + 1, policy.shape[1])
        choice = sparse.csr_array(
            (policy.ravel(), self._entries, rows), (len(policy), self._width), copy=True
        )
        choice.eliminate_zeros()
        return _joined([_with_restart(choice), *self._stages])

    def discounted(self, policy: Floats, discount: float) -> Floats:
        """The expected discounted number of visits to each state, in one episode."""
        stages = self._chain(policy)
        stages[0] = discount * stages[0][:-1]
        stages[-1] = stages[-1][:, :-1]
        return _visits(stages, self.starts)

    def stationary(self, policy: Floats, seen: int) -> Floats:
        """Each state's long-run share, from the starts or else from the first `seen` states."""
        stages, count = self._chain(policy), len(self.states)
        origins = np.flatnonzero(self.starts) if self.starts.any() else np.arange(seen)
        closed = _closed_classes(stages, origins)
        if not self.starts.any() and any(count in members for members in closed):
            raise ValueError(
                "episodes terminate, so the chain needs to know where they restart: "
                "call update_starts"
            )
        if len(closed) > 1:
            raise SeveralClasses([self.states[members[0]] for members in closed])
        members = closed[0]
        stages[0] = stages[0][members]
        stages[-1] = stages[-1][:, members]
        shares = np.zeros(count + 1)
        shares[members] = _balance(stages)
        return shares[:-1] / shares[:-1].sum()


class SeveralClasses(Exception):
    """The chain has several closed classes. The argument has a state's codes from each."""


def _with_restart(stage: Any) -> Any:
    """A stage with one more node on each side, the first leading to the second."""
    rows, columns = stage.shape
    parts = (
        np.append(stage.data, 1.0),
        np.append(stage.indices, columns),
        np.append(stage.indptr, stage.nnz + 1),
    )
    return sparse.csr_array(parts, (rows + 1, columns + 1))


def _joined(stages: list[Any]) -> list[Any]:
    """The same product, with neighbours multiplied out wherever that adds few entries."""
    joined = stages[:1]
    for stage in stages[1:]:
        most = np.diff(stage.indptr)[joined[-1].indices].sum()
        if most <= 1.5 * (joined[-1].nnz + stage.nnz) or stages[0].shape[0] <= _DIRECT_UP_TO:
            joined[-1] = joined[-1] @ stage
        else:
            joined.append(stage)
    return joined


def _unrolled(stages: list[Any]) -> Any:
    """One square matrix over the nodes of all layers, with the states first."""
    blocks: list[list[Any]] = [[None] * len(stages) for _ in stages]
    for at, stage in enumerate(stages):
        blocks[at][(at + 1) % len(stages)] = stage
    return sparse.bmat(blocks, "csr")


def _closed_classes(stages: list[Any], origins: Any) -> list[Any]:
    """The states of each class that the chain can reach from `origins` and never leave."""
    edges, states = _unrolled(stages), stages[0].shape[0]
    count, labels = csgraph.connected_components(edges, connection="strong")
    sources, targets = np.repeat(labels, np.diff(edges.indptr)), labels[edges.indices]
    is_closed = np.ones(count, bool)
    is_closed[sources[sources != targets]] = False
    distances = csgraph.dijkstra(edges, indices=origins, unweighted=True, min_only=True)
    members = np.flatnonzero(np.isfinite(distances[:states]) & is_closed[labels[:states]])
    members = members[np.argsort(labels[members], kind="stable")]
    return np.split(members, np.flatnonzero(np.diff(labels[members])) + 1)


def _iterate(stages: list[Any], inflow: Floats, spread: Floats | float) -> Floats | None:
    """Solves x − x·P + spread·Σx = inflow by a Krylov method, unless the chain mixes too slowly."""
    backwards, count = [stage.T.tocsr() for stage in stages], len(inflow)

    def residual(x: Floats) -> Floats:
        return x - reduce(lambda flow, stage: stage @ flow, backwards, x) + spread * x.sum()

    if count <= _DIRECT_UP_TO:
        return None
    operator = linalg.LinearOperator((count, count), residual, dtype=np.float64)
    with np.errstate(all="ignore"):
        found, _ = linalg.bicgstab(
            operator, inflow, inflow + 1 / count, rtol=_TOLERANCE, maxiter=_KRYLOV_STEPS
        )
    is_solved = abs(residual(found) - inflow).sum() < 100 * _TOLERANCE * max(1.0, abs(found).sum())
    return found.clip(0) if is_solved else None


def _eliminate(stages: list[Any], inflow: Floats) -> Floats:
    """Solves x − x·P = inflow by sparse LU, which suits the chains that mix slowly."""
    unrolled = _unrolled(stages)
    system = (sparse.identity(unrolled.shape[0], format="csr") - unrolled).T.tocsc()
    # The matrix is diagonally dominant, so pivoting would only add fill.
    factors = linalg.splu(system, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    found = factors.solve(np.pad(inflow, (0, system.shape[0] - len(inflow))))
    return found[: len(inflow)].clip(0)  # type: ignore[no-any-return]


def _visits(stages: list[Any], inflow: Floats) -> Floats:
    found = _iterate(stages, inflow, 0.0)
    return _eliminate(stages, inflow) if found is None else found


def _balance(stages: list[Any]) -> Floats:
    """A multiple of the stationary distribution of a chain with one class."""
    count = stages[0].shape[0]
    shares = np.full(count, 1 / count)
    if (found := _iterate(stages, shares, shares)) is not None:
        return found
    # Count the visits between returns to one state. A common one keeps the counts in range.
    for _ in range(50):
        shares = shares + reduce(lambda flow, stage: flow @ stage, stages, shares)
    is_home = np.arange(count) == shares.argmax()
    stages[-1] = stages[-1] @ sparse.diags_array(1.0 - is_home)
    return _eliminate(stages, is_home.astype(np.float64))
