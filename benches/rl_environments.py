"""Two continuing tasks that gymnasium lacks."""

import itertools

import gymnasium as gym
import numpy as np

CORNERS = [(0, 0), (0, 4), (4, 0), (4, 4)]
ARRIVALS, DEPARTURES = (0.3, 0.05, 0.1, 0.2), (0.05, 0.1, 0.1, 0.05)
MOVES = [(1, 0), (-1, 0), (0, 1), (0, -1), (0, 0), (0, 0)]
PICK_UP, DROP_OFF, EMPTY = 4, 5, 4


def _waiting_next(waiting):
    """Each way that the four corners can look next, with its probability."""
    chances = np.where(waiting, 1 - np.array(DEPARTURES), ARRIVALS)
    for after in itertools.product((0, 1), repeat=4):
        yield after, np.where(after, chances, 1 - chances).prod()


class TableEnv(gym.Env):
    """A task given by each action's outcomes. `P` has the form of gymnasium's tabular tasks."""

    def __init__(self, fields, actions):
        self.fields = fields
        self._numbers = {state: at for at, state in enumerate(np.ndindex(*fields.values()))}
        count = len(self._numbers)
        self.observation_space, self.action_space = map(gym.spaces.Discrete, (count, actions))
        self.initial_state_distrib = np.full(count, 1 / count)
        self.P = [[list(self._outcomes(s, a)) for a in range(actions)] for s in self._numbers]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._state = int(self.np_random.integers(len(self.P)))
        return self._state, {}

    def step(self, action):
        left = self.np_random.random()
        for chance, following, reward, _ in self.P[self._state][action]:  # noqa: B007
            if (left := left - chance) < 0:
                break
        self._state = following
        return following, reward, False, False, {}


class BusyTaxi(TableEnv):
    """A taxi whose passengers come and go, after Liu, Li, Tang and Zhou (NeurIPS 2018)."""

    def __init__(self):
        self._corners = {it: list(_waiting_next(it)) for it in itertools.product((0, 1), repeat=4)}
        waiting = {f"waiting {corner}": 2 for corner in range(4)}
        super().__init__({"row": 5, "column": 5, **waiting, "destination": 5}, 6)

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


class Queues(TableEnv):
    """One server picks among three queues of up to 7 jobs, and pays for each job that waits."""

    ARRIVALS, SERVICES, COSTS = (0.2, 0.15, 0.1), (0.9, 0.7, 0.6), (1, 2, 3)

    def __init__(self):
        super().__init__({f"queue {at}": 8 for at in range(3)}, 3)

    def _outcomes(self, state, action):
        for served, *arrived in itertools.product((0, 1), repeat=4):
            chances = np.array([self.SERVICES[action], *self.ARRIVALS])
            chance = np.where([served, *arrived], chances, 1 - chances).prod()
            left = np.maximum(np.array(state) - served * (np.arange(3) == action), 0)
            following = tuple(np.minimum(left + arrived, 7).tolist())
            yield chance, self._numbers[following], -float(np.dot(self.COSTS, state)), False
