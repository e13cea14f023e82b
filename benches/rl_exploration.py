"""Q-learning on a lake with one reward: with pseudo-counts, exact counts, and no bonus."""

import argparse
from functools import partial

import gymnasium as gym
import numpy as np
from report import print_table

import contextree as ct

STEPS, SIDE = 30_000, 8
FIELDS = {"row": SIDE, "column": SIDE}


def with_bonus(kind, env):
    return ct.rl.ExplorationBonus(
        env, density=kind(fields=FIELDS), transform=lambda s: divmod(s, SIDE)
    )


def steps_to_the_goal(wrap, seed):
    """The steps until the goal is first reached, or infinity."""
    env = wrap(gym.make("FrozenLake-v1", map_name="8x8", is_slippery=False))
    rng, q = np.random.default_rng(seed), np.zeros((SIDE * SIDE, 4))
    state, _ = env.reset(seed=seed)
    for step, (draw, noise) in enumerate(
        zip(rng.random(STEPS), rng.random((STEPS, 4)), strict=True)
    ):
        action = int((noise if draw < 0.1 else q[state] + 1e-12 * noise).argmax())
        following, reward, terminated, truncated, _ = env.step(action)
        if following == SIDE * SIDE - 1:
            return step + 1
        q[state, action] += 0.5 * (
            reward + 0.9 * (not terminated) * q[following].max() - q[state, action]
        )
        state = env.reset()[0] if terminated or truncated else following
    return np.inf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(parser.parse_args().seeds)
    bonuses = {
        "Pseudo-counts": partial(with_bonus, ct.BinarizedCTW),
        "Exact counts": partial(with_bonus, ct.FrequencyEstimator),
        "None": lambda env: env,
    }
    runs = {
        name: [steps_to_the_goal(wrap, seed) for seed in seeds] for name, wrap in bonuses.items()
    }
    rows = [(name, np.isfinite(it).sum(), f"{np.median(it):,.0f}") for name, it in runs.items()]
    print_table(["Bonus", f"Seeds that reach the goal in {STEPS:,} steps", "Median steps"], rows)


if __name__ == "__main__":
    main()
