"""First-visit Monte Carlo, the usual baseline for tabular evaluation and control."""

from collections import defaultdict

import numpy as np


def monte_carlo_values(task, states, actions, rewards, terminated):
    """The mean return from each pair's first visit in an episode; 0 for a pair never visited."""
    sums, visits = np.zeros(task.rewards.shape), np.zeros(task.rewards.shape)
    starts = [0, *(np.flatnonzero(terminated) + 1)]
    for start, end in zip(starts, [*starts[1:], len(states)], strict=True):
        seen = set()
        for step in range(start, end):
            pair = states[step], actions[step]
            if pair not in seen and (terminated[end - 1] or step + task.horizon <= end):
                seen.add(pair)
                sums[pair] += rewards[step : min(step + task.horizon, end)].sum()
                visits[pair] += 1
    return sums / visits.clip(1)


class MonteCarloControl:
    """On-policy ε-greedy control, with the calls of `CompressAndControl`."""

    def __init__(self, actions):
        self._means = defaultdict(lambda: [0.0] * actions)
        self._visits = defaultdict(int)
        self._episode = []

    def act(self, state, epsilon, rng):
        means = self._means[state]
        floor = -np.inf if rng.random() < epsilon else max(means)
        options = [action for action, mean in enumerate(means) if mean >= floor]
        return options[int(rng.random() * len(options))]

    def update(self, state, action, reward, terminated, truncated):
        self._episode.append((state, action, reward))
        if terminated:
            total, first_returns = 0.0, {}
            for state, action, reward in reversed(self._episode):
                total += reward
                first_returns[state, action] = total
            for (state, action), total in first_returns.items():
                self._visits[state, action] += 1
                means = self._means[state]
                means[action] += (total - means[action]) / self._visits[state, action]
        if terminated or truncated:
            self._episode.clear()

    def values(self, states):
        return np.array([self._means[tuple(state)] for state in states.tolist()])
