"""Busy Taxi: a taxi whose passengers come and go, after Liu, Li, Tang and Zhou (NeurIPS 2018)."""

import itertools

import gymnasium as gym
import numpy as np

CORNERS = [(0, 0), (0, 4), (4, 0), (4, 4)]
ARRIVALS, DEPARTURES = (0.3, 0.05, 0.1, 0.2), (0.05, 0.1, 0.1, 0.05)
MOVES = [(1, 0), (-1, 0), (0, 1), (0, -1), (0, 0), (0, 0)]
PICK_UP, DROP_OFF, EMPTY = 4, 5, 4
FIELDS = {"row": 5, "column": 5, **{f"waiting {n}": 2 for n in range(4)}, "destination": 5}
SHAPE = tuple(FIELDS.values())


def _waiting_next(waiting):
    """Each way that the four corners can look next, with its probability."""
    chances = np.where(waiting, 1 - np.array(DEPARTURES), ARRIVALS)
    for after in itertools.product((0, 1), repeat=4):
        yield after, np.where(after, chances, 1 - chances).prod()


class BusyTaxi(gym.Env):
    """2,000 states and 6 actions. `P` has the form of gymnasium's tabular environments."""

    observation_space, action_space = gym.spaces.Discrete(2000), gym.spaces.Discrete(6)
    initial_state_distrib = np.full(2000, 1 / 2000)

    def __init__(self):
        self._corners = {it: list(_waiting_next(it)) for it in itertools.product((0, 1), repeat=4)}
        self._numbers = {state: number for number, state in enumerate(np.ndindex(SHAPE))}
        self.P = [[list(self._outcomes(state, a)) for a in range(6)] for state in self._numbers]

    def _outcomes(self, state, action):
        row, column, *waiting, destination = state
        corner = CORNERS.index((row, column)) if (row, column) in CORNERS else None
        destinations, reward = [destination], -1
        if action == PICK_UP and destination == EMPTY and corner is not None and waiting[corner]:
            waiting[corner], destinations = 0, [other for other in range(4) if other != corner]
        if action == DROP_OFF and destination != EMPTY:
            destinations, reward = [EMPTY], 20 if corner == destination else -1
        place = [min(max(at + move, 0), 4) for at, move in zip(state, MOVES[action], strict=False)]
        for (after, chance), to in itertools.product(self._corners[tuple(waiting)], destinations):
            yield chance / len(destinations), self._numbers[*place, *after, to], reward, False

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._state = int(self.np_random.integers(2000))
        return self._state, {}

    def step(self, action):
        left = self.np_random.random()
        for chance, following, reward, _ in self.P[self._state][action]:  # noqa: B007
            if (left := left - chance) < 0:
                break
        self._state = following
        return following, reward, False, False, {}
