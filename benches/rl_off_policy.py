"""Off-policy evaluation by `TransitionModel`, beside counts and the table of transitions."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import rl_tasks
from matplotlib.figure import Figure
from report import print_table
from rl_baselines import table_evaluation
from timing import timed

import contextree as ct

CURVE = (1000, 2000, 5000, 10_000, 20_000, 50_000)
TASKS = {
    "Busy Taxi": (rl_tasks.busy_taxi, (2000, 10_000, 50_000)),
    "Taxi": (rl_tasks.taxi, (1000, 10_000)),
    "FrozenLake 8×8": (lambda: rl_tasks.frozen_lake(8), (1000, 10_000)),
    "Slippery CliffWalking": (lambda: rl_tasks.cliff_walking(is_slippery=True), (1000, 10_000)),
    "Rainy Taxi": (lambda: rl_tasks.taxi(is_rainy=True), (1000, 10_000)),
    "Blackjack": (rl_tasks.blackjack, (1000, 10_000)),
    "Three queues": (rl_tasks.queues, (1000, 10_000)),
}


def learn(task, steps, starts):
    states, actions, rewards, terminated, following = steps
    model = ct.rl.TransitionModel(task.fields, task.env.action_space)
    next_states = np.where(following[:, None] < 0, -1, task.states[following])
    model.update(task.states[states], actions, rewards, next_states, terminated)
    model.update_starts(task.states[starts])
    return model


def measure(task, lengths, seeds):
    """For each seed and length: three errors, each ours and then the baseline's, and our time."""
    policies = [task.optimal_policy(epsilon, 0.99) for epsilon in (0.5, 0.1)]
    (logging, other), (own, truth) = policies, map(task.stationary, policies)
    value = truth @ (other * task.rewards).sum(1)
    shape = [len(np.unique(column)) for column in task.states.T]
    results = np.empty((len(seeds), len(lengths), 7))
    for seed, rows in zip(seeds, results, strict=True):
        run = task.run(logging, max(lengths), seed)
        for length, row in zip(lengths, rows, strict=True):
            steps = [column[:length] for column in run]
            starts = steps[0][np.append(True, steps[3][:-1])]

            def solve(steps=steps, starts=starts):
                model = learn(task, steps, starts)
                return model, model.stationary(other.reshape(*shape, -1))

            (model, ours), row[6] = timed(solve)
            counts = np.bincount(steps[0], minlength=len(own)) / length
            table, table_value = table_evaluation(task, other, steps, starts)
            estimates = model.stationary(logging.reshape(*shape, -1)).ravel(), counts
            row[:2] = [abs(it - own).sum() for it in estimates]
            row[2:4] = [abs(it - truth).sum() for it in (ours.ravel(), table)]
            row[4:6] = [
                abs(it - value) for it in (model.value(other.reshape(*shape, -1)), table_value)
            ]
    return results


def draw(task, results, path):
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    curve, *maps = figure.subplots(1, 4, width_ratios=[2.2, 1, 1, 1])
    for name, errors in [("TransitionModel", results[..., 2]), ("Table", results[..., 3])]:
        curve.loglog(CURVE, errors.mean(0), "o-", label=name)
        curve.fill_between(CURVE, *np.percentile(errors, [10, 90], axis=0), alpha=0.2)
    curve.set(xlabel="Logged steps", ylabel="L1 error", title="Another policy's distribution")
    curve.grid(alpha=0.3, which="both")
    curve.legend()
    other, steps = task.optimal_policy(0.1, 0.99), task.run(task.optimal_policy(0.5, 0.99), 2000, 0)
    shares = {
        "Truth": task.stationary(other),
        "Model, 2,000 steps": learn(task, steps, steps[0][:1]).stationary(
            other.reshape(*task.fields.values(), -1)
        ),
        "Table, 2,000 steps": table_evaluation(task, other, steps, steps[0][:1])[0],
    }
    grids = {name: it.reshape(5, 5, -1).sum(2) for name, it in shares.items()}
    for axes, (name, grid) in zip(maps, grids.items(), strict=True):
        image = axes.imshow(grid, vmin=0, vmax=max(it.max() for it in grids.values()))
        axes.set(title=name, xticks=[], yticks=[], xlabel="Column", ylabel="Row")
    figure.colorbar(image, ax=maps, shrink=0.6, label="Share of time")
    figure.savefig(path, dpi=100)


def rows(seeds, figure):
    for name, (make, shown) in TASKS.items():
        task = make()
        lengths = CURVE if figure and name == "Busy Taxi" else shown
        results = measure(task, lengths, seeds)
        if lengths is CURVE:
            draw(task, results, figure)
        for length in shown:
            *errors, seconds = results[:, lengths.index(length)].mean(0)
            pairs = zip(errors[::2], errors[1::2], strict=True)
            yield (
                name,
                f"{length:,}",
                *(f"{a:.2g} ({a / b:.2f})" for a, b in pairs),
                f"{seconds:.2f}",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--figure", type=Path, help="where to draw Busy Taxi's errors and maps")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ct.rl.CoverageWarning)
    header = ["Task", "Steps", "Own distribution", "Other distribution", "Other value", "Seconds"]
    print_table(header, rows(range(arguments.seeds), arguments.figure))


if __name__ == "__main__":
    main()
