"""The usual tabular baselines: first-visit Monte Carlo, and the table of transitions."""

from collections import defaultdict

import numpy as np
from rl_tasks import stationary
from scipy import sparse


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


def transition_table(task, states, actions, terminated, following):
    """The maximum-likelihood moves, and which pairs the data never showed."""
    count, width = task.rewards.shape
    pairs, going_on = states * width + actions, ~terminated
    visits = np.bincount(pairs, minlength=count * width)
    places = pairs[going_on], following[going_on]
    return sparse.csr_array((1 / visits[places[0]], places), (count * width, count)), visits == 0


def table_evaluation(task, policy, steps, starts):
    """The stationary distribution and the reward a step, under the maximum-likelihood table.

    A pair never seen leads to the observed frequencies, and pays the mean reward.
    """
    states, actions, rewards, terminated, following = steps
    count, width = task.rewards.shape
    moves, is_unseen = transition_table(task, states, actions, terminated, following)
    # One more state stands for the observed frequencies, and takes no time.
    seen = np.bincount(states, minlength=count) / len(states)
    to_extra = sparse.csr_array(is_unseen[:, None].astype(float))
    from_extra = sparse.csr_array(np.tile(np.append(seen, 0), (width, 1)))
    moves = sparse.vstack([sparse.hstack([moves, to_extra]), from_extra], "csr")
    start = np.bincount(starts, minlength=count + 1) / len(starts)
    shares = stationary(moves, np.vstack([policy, policy[:1]]), start)[:-1]
    shares /= shares.sum()
    pairs = states * width + actions
    means = np.bincount(pairs, rewards, count * width) / np.bincount(
        pairs, minlength=count * width
    ).clip(1)
    means[is_unseen] = rewards.mean()
    return shares, (shares[:, None] * policy).ravel() @ means
