"""Gymnasium's tabular tasks, with exact answers from dynamic programming."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import gymnasium as gym
import numpy as np
import rl_environments
from scipy import sparse

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
BLACKJACK_FIELDS = {"sum": range(4, 22), "dealer": range(1, 11), "ace": 2}


@dataclass
class Task:
    """An environment and its model. States are numbered in the order of `fields`' product."""

    env: gym.Env
    fields: dict
    horizon: int
    start: np.ndarray  # [state]
    moves: sparse.csr_array  # [state and action, next state]; what is missing from 1 terminates
    rewards: np.ndarray  # [state, action], expected
    ends_outside: bool = False  # whether a last observation may lie outside the fields

    def __post_init__(self):
        ranges = [range(v) if isinstance(v, int) else v for v in self.fields.values()]
        self.states = np.array(list(itertools.product(*ranges)))
        self._numbers = {tuple(row): i for i, row in enumerate(self.states.tolist())}

    def number(self, observation):
        return self._numbers[observation] if isinstance(observation, tuple) else observation

    def values(self, policy):
        """Each action's expected sum of `horizon` rewards, following `policy` after it."""
        q = self.rewards
        for _ in range(self.horizon - 1):
            q = self.rewards + (self.moves @ (policy * q).sum(1)).reshape(q.shape)
        return q

    def expected_return(self, policy):
        return self.start @ (policy * self.values(policy)).sum(1)

    def optimal_policy(self, epsilon=0.0, discount=1.0):
        q = self.rewards
        for _ in range(600):
            q = self.rewards + discount * (self.moves @ q.max(1)).reshape(q.shape)
        return (1 - epsilon) * greedy(q.round(9)) + epsilon / q.shape[1]

    def stationary(self, policy):
        """The distribution of states when the chain restarts at termination."""
        return stationary(self.moves, policy, self.start)

    def run(self, policy, steps, seed):
        """Arrays of states, actions, rewards, terminations and next states, by number."""
        thresholds = policy.cumsum(1)[:, :-1]
        observation, _ = self.reset(seed)
        rows = []
        for draw in np.random.default_rng([seed, 1]).random(steps):
            state = self.number(observation)
            action = int(thresholds[state].searchsorted(draw, "right"))
            observation, reward, terminated, _, _ = self.env.step(action)
            following = -1 if terminated and self.ends_outside else self.number(observation)
            rows.append((state, action, reward, terminated, following))
            if terminated:
                observation, _ = self.env.reset()
        return [np.array(column) for column in zip(*rows, strict=True)]

    def reset(self, seed):
        self.env.np_random = _Dealer(np.random.PCG64(seed))
        return self.env.reset()


class _Dealer(np.random.Generator):
    """Blackjack spends most of its time in numpy's `choice`; this one draws as fairly."""

    def choice(self, options):
        return options[int(self.random() * len(options))]


def stationary(moves, policy, start):
    """Solves the chain in which whatever is missing from a row of `moves` goes to `start`."""
    states, actions = policy.shape
    choice = sparse.csr_array(
        (policy.ravel(), np.arange(policy.size), np.arange(states + 1) * actions)
    )
    flow, shares = (choice @ moves).T.tocsr(), start.copy()
    for _ in range(20_000):
        moved = flow @ shares
        change = (moved + (1 - moved.sum()) * start - shares) / 2
        shares += change
        if abs(change).sum() < 1e-10:
            break
    return shares


def greedy(q):
    """The policy that takes each state's first best action."""
    return np.eye(q.shape[1])[q.argmax(1)]


def tabular(env, fields, horizon=20):
    """A task from the transition table of a grid world."""
    env, entries = env.unwrapped, []
    states, actions = env.observation_space.n, env.action_space.n
    rewards = np.zeros((states, actions))
    for state, action in np.ndindex(states, actions):
        for chance, following, reward, terminated in env.P[state][action]:
            rewards[state, action] += chance * reward
            entries.append((0 if terminated else chance, state * actions + action, following))
    chances, *places = zip(*entries, strict=True)
    moves = sparse.csr_array((chances, places), (states * actions, states))
    return Task(env, fields, horizon, env.initial_state_distrib, moves, rewards)


def _latest(name, **options):
    return gym.make(max(it for it in gym.registry if it.startswith(f"{name}-")), **options)


def busy_taxi():
    return tabular(env := rl_environments.BusyTaxi(), env.fields)


def queues():
    return tabular(env := rl_environments.Queues(), env.fields)


def taxi(**options):
    fields = {"row": 5, "column": 5, "passenger": 5, "destination": 4}
    return tabular(_latest("Taxi", **options), fields)


def cliff_walking(**options):
    return tabular(_latest("CliffWalking", **options), {"row": 4, "column": 12})


def frozen_lake(side=4):
    return tabular(_latest("FrozenLake", map_name=f"{side}x{side}"), {"row": side, "column": side})


def blackjack():
    env = gym.make("Blackjack-v1", sab=False).unwrapped
    count = 18 * 10 * 2
    start, moves, rewards = np.zeros(count), np.zeros((count, 2, count)), np.zeros((count, 2))
    task = Task(env, BLACKJACK_FIELDS, 25, start, moves, rewards, True)  # no hand lasts 25 steps
    for first, second, dealer in itertools.product(CARDS, repeat=3):
        total, ace = _hit(*_hit(0, 0, first), second)
        start[task.number((total, dealer, ace))] += CARDS[first] * CARDS[second] * CARDS[dealer]
    for state, (total, dealer, ace) in enumerate(task.states.tolist()):
        for final, chance in _dealer_totals(*_hit(0, 0, dealer)).items():
            rewards[state, 0] += chance * (1 if final > 21 else np.sign(total - final))
        for card, chance in CARDS.items():
            following, usable = _hit(total, ace, card)
            if following > 21:
                rewards[state, 1] -= chance
            elif following >= 4:  # soft hands under 12 never occur
                moves[state, 1, task.number((following, dealer, usable))] += chance
    task.moves = sparse.csr_array(moves.reshape(-1, count))
    return task


def stick_on_20(task):
    return np.eye(2)[(task.states[:, 0] < 20).astype(int)]


def _hit(total, ace, card):
    """A hand's sum, and whether an ace in it counts 11, after one more card."""
    hard = total - 10 * ace + card
    usable = (ace or card == 1) and hard <= 11
    return hard + 10 * usable, int(usable)


@cache
def _dealer_totals(total, ace):
    if total >= 17:
        return {total: 1.0}
    totals = defaultdict(float)
    for card, chance in CARDS.items():
        for final, later in _dealer_totals(*_hit(total, ace, card)).items():
            totals[final] += chance * later
    return totals
