"""Compress and Control on gymnasium's tasks, against exact answers."""

import argparse
from pathlib import Path

import numpy as np
import rl_tasks
from matplotlib.figure import Figure
from report import print_table
from rl_baselines import MonteCarloControl, monte_carlo_values

import contextree as ct

EPISODES = (100, 300, 1000, 3000, 10_000, 30_000, 100_000)


def value_errors(task, policy, lengths, seed):
    """For each length, the visit-weighted squared error of ours and of Monte Carlo."""
    steps, truth = task.run(policy, max(lengths), seed), task.values(policy)
    weights = task.stationary(policy)[:, None] * policy
    for length in lengths:
        states, *rest = (column[:length] for column in steps[:4])
        agent = ct.rl.CompressAndControl(task.fields, task.env.action_space, task.horizon)
        agent.update(task.states[states], *rest, truncated=False)
        estimates = agent.values(task.states), monte_carlo_values(task, states, *rest)
        yield [(weights * (estimate - truth) ** 2).sum() for estimate in estimates]


def control_gaps(task, agent, seed):
    """How far the greedy policy's return is below the best, after each of `EPISODES`."""
    env, rng = task.env, np.random.default_rng([seed, 2])
    best = task.expected_return(task.optimal_policy())
    state, _ = task.reset(seed)
    for episodes in np.diff(EPISODES, prepend=0).tolist():
        while episodes:
            action = agent.act(state, 0.1, rng)
            following, reward, terminated, truncated, _ = env.step(action)
            agent.update(state, action, reward, terminated, truncated)
            state = env.reset()[0] if terminated else following
            episodes -= terminated
        yield best - task.expected_return(rl_tasks.greedy(agent.values(task.states)))


def row(name, ours, baseline):
    return name, f"{ours:.3g}", f"{baseline:.3g}", f"{ours / baseline:.2f}"


def evaluation_rows(seeds):
    blackjack, lake = rl_tasks.blackjack(), rl_tasks.frozen_lake()
    cases = [
        ("Blackjack Q", blackjack, (1000, 15_000)),
        ("Taxi Q", rl_tasks.taxi(), (1000, 9000)),
        ("FrozenLake Q", lake, (1000, 9000)),
    ]
    for name, task, lengths in cases:
        if task is blackjack:
            policy = rl_tasks.stick_on_20(task)
        else:  # undiscounted, FrozenLake's best actions would include waiting for ever
            policy = task.optimal_policy(0.2, discount=0.99 if task is lake else 1.0)
        errors = np.mean(
            [list(value_errors(task, policy, lengths, seed)) for seed in seeds], axis=0
        )
        for length, pair in zip(lengths, errors, strict=True):
            yield row(f"{name}, {length:,} steps", *pair)


def learning_curves(seeds):
    task = rl_tasks.blackjack()
    assert round(task.expected_return(task.optimal_policy()), 6) == -0.046556
    agents = {
        "Compress and Control": lambda: ct.rl.CompressAndControl(task.fields, 2, task.horizon),
        "First-visit Monte Carlo control": lambda: MonteCarloControl(2),
    }
    return {
        name: np.array([list(control_gaps(task, make(), seed)) for seed in seeds])
        for name, make in agents.items()
    }


def control_rows(curves):
    for episodes in (30_000, 100_000):
        means = [gaps[:, EPISODES.index(episodes)].mean() for gaps in curves.values()]
        yield row(f"Blackjack control, {episodes:,} episodes", *means)


def draw(curves, path):
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, gaps in curves.items():
        axes.loglog(EPISODES, gaps.mean(0), "o-", label=name)
        axes.fill_between(EPISODES, *np.percentile(gaps, [10, 90], axis=0), alpha=0.2)
    axes.set(xlabel="Episodes played", ylabel="Optimal return − greedy policy's return")
    axes.set_title(f"Blackjack, ε = 0.1: mean and middle 80% of {len(gaps)} seeds")
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--no-control", action="store_true", help="skip the slow rows")
    parser.add_argument("--figure", type=Path, help="where to draw the learning curves")
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    rows = list(evaluation_rows(seeds))
    if not arguments.no_control:
        curves = learning_curves(seeds)
        rows += control_rows(curves)
        if arguments.figure:
            draw(curves, arguments.figure)
    print_table(["Task", "contextree", "Baseline", "Ratio"], rows)


if __name__ == "__main__":
    main()
