"""Compress partitions and fit a distribution on a Dask cluster: python examples/dask_cluster.py

The workers are processes on this computer. Give `Client` a scheduler's address to use others.
"""

import json
import sys

import numpy as np
from dask.distributed import Client, LocalCluster

import contextree as ct

FIELDS = {"hour": 24, "shop": 50, "items": range(1, 10)}


def sales(seed: int) -> np.ndarray:
    """One partition: rows of hour, shop and items."""
    rng = np.random.default_rng(seed)
    hour = rng.binomial(23, 0.6, 2000)
    return np.column_stack([hour, rng.integers(50, size=2000), 1 + rng.binomial(8, hour / 30)])


def records(rows: np.ndarray) -> list[bytes]:
    return [json.dumps(dict(zip(FIELDS, row, strict=True))).encode() for row in rows.tolist()]


def pack(rows: np.ndarray, dictionary: ct.Dictionary) -> bytes:
    return ct.compress(b"\n".join(records(rows)), dictionary=dictionary)


def fit(rows: np.ndarray) -> ct.BinarizedCTW:
    estimator = ct.BinarizedCTW(fields=FIELDS)
    estimator.update(rows)
    return estimator


def merged(estimators: list[ct.BinarizedCTW]) -> ct.BinarizedCTW:
    total = estimators[0].copy()  # a task must not change its inputs
    for estimator in estimators[1:]:
        total.merge(estimator)
    return total


def main() -> None:
    seeds = range(1, 9)
    dictionary = ct.Dictionary.train(records(sales(0)))
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        partitions = client.map(sales, seeds)
        shared = client.scatter(dictionary, broadcast=True)  # sent once to each worker
        frames = client.gather(client.map(pack, partitions, dictionary=shared))
        estimator = client.submit(merged, client.map(fit, partitions)).result()

    alone = fit(np.concatenate([sales(seed) for seed in seeds]))
    if frames != [pack(sales(seed), dictionary) for seed in seeds]:
        sys.exit("the frames differ")
    np.testing.assert_allclose(estimator.pmf(), alone.pmf(), rtol=1e-9)
    print(f"{estimator.count} rows in {sum(map(len, frames))} bytes, the same as in one process")


if __name__ == "__main__":
    main()
