"""The default density of visited states, beside counts and a kernel density estimate."""

import argparse

import gymnasium as gym
import numpy as np
import rl_tasks
from report import print_table
from scipy.stats import gaussian_kde

import contextree as ct

LENGTHS = (100, 1000, 10_000)
KINDS = ct.BinarizedCTW, ct.FrequencyEstimator


def row(name, errors):
    """`errors` has a row for each seed, of ours and then the baselines'."""
    ours, *others = np.mean(errors, axis=0)
    ratios = [f"{ours / other:.2f}" for other in others]
    return name, f"{ours:.3f}", *ratios, *[""] * (2 - len(ratios))


def l1(model, data, truth):
    model.update(data)
    return abs(model.pmf().ravel() - truth).sum()


def tabular_rows(seeds):
    tasks = {
        "Blackjack": rl_tasks.blackjack(),
        "Taxi": rl_tasks.taxi(),
        "FrozenLake 8×8": rl_tasks.frozen_lake(8),
        "CliffWalking": rl_tasks.cliff_walking(),
    }
    for name, task in tasks.items():
        policy = (
            rl_tasks.stick_on_20(task) if name == "Blackjack" else task.optimal_policy(0.5, 0.99)
        )
        runs = [task.states[task.run(policy, max(LENGTHS), seed)[0]] for seed in seeds]
        truth = task.stationary(policy)
        for length in LENGTHS:
            errors = [
                [l1(kind(fields=task.fields), run[:length], truth) for kind in KINDS]
                for run in runs
            ]
            yield row(f"{name}, {length:,} steps", errors)


def forgetting_rows(seeds):
    """Taxi's states and actions, 2,000 steps after 20,000 under a random policy."""
    task = rl_tasks.taxi()
    policy, fields = task.optimal_policy(0.5, 0.99), {**task.fields, "action": 6}
    truth, runs = (task.stationary(policy)[:, None] * policy).ravel(), []
    for seed in seeds:
        parts = task.run(np.full_like(policy, 1 / 6), 20_000, seed), task.run(policy, 2000, seed)
        runs.append(np.vstack([np.column_stack([task.states[it[0]], it[1]]) for it in parts]))
    for half_life in (250, 1000):
        errors = [
            [l1(kind(fields=fields, half_life=half_life), run, truth) for kind in KINDS]
            for run in runs
        ]
        yield row(f"Taxi after a change of policy, `half_life={half_life}`", errors)


def observations(name, steps, seed):
    env, rows = gym.make(name), []
    state, _ = env.reset(seed=seed)
    for action in np.random.default_rng(seed).integers(env.action_space.n, size=steps).tolist():
        rows.append(state)
        state, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            state, _ = env.reset()
    return np.array(rows, np.float64)


def binned_rows(seeds):
    """Under a random policy. The truth is the histogram of 500,000 further steps."""
    for name, bins in [("MountainCar-v0", 32), ("CartPole-v1", 8)]:
        long_run = observations(name, 500_000, max(seeds) + 1)
        inner = np.linspace(long_run.min(0), long_run.max(0), bins + 1)[1:-1].T

        def cells(points, inner=inner):
            return np.column_stack([*map(np.searchsorted, inner, points.T, strict=True)])

        def histogram(points, bins=bins, cells=cells):
            flat = np.ravel_multi_index(cells(points).T, [bins] * points.shape[1])
            return np.bincount(flat, minlength=bins ** points.shape[1]) / len(flat)

        fields, truth = dict.fromkeys(range(len(inner)), bins), histogram(long_run)
        runs = [observations(name, 10_000, seed) for seed in seeds]
        for length in (1000, 10_000):
            errors = []
            for seed, run in zip(seeds, runs, strict=True):
                smooth = histogram(gaussian_kde(run[:length].T).resample(500_000, seed).T)
                counted = [l1(kind(fields=fields), cells(run[:length]), truth) for kind in KINDS]
                errors.append([*counted, abs(smooth - truth).sum()])
            yield row(f"{name.partition('-')[0]}, {bins} bins an axis, {length:,} steps", errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(parser.parse_args().seeds)
    rows = (row for part in (tabular_rows, forgetting_rows, binned_rows) for row in part(seeds))
    print_table(["Task", "L1 error", "× counts", "× `gaussian_kde`"], rows)


if __name__ == "__main__":
    main()
