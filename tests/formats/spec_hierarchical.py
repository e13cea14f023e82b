"""HierarchicalCTW as docs/probabilities.md gives it, written from that page."""

import copy
import math
from collections import defaultdict

UNIT, FLOOR, START = 2**16, 1e-30, "start"


def limit(value, low, high):
    return min(max(value, low), high)


class Level:
    def __init__(self):
        self.d, self.theta, self.gradients, self.squares = 0.6, 1.0, [0.0, 0.0], [1.0, 1.0]

    def step(self):
        self.squares = [q + g * g for q, g in zip(self.squares, self.gradients, strict=True)]
        first, second = (
            g / math.sqrt(q) for q, g in zip(self.squares, self.gradients, strict=True)
        )
        self.d = limit(self.d + 0.05 * first, 0.01, 0.99)
        self.theta = limit(self.theta * (1 + 0.4 * second), 0.01, 1e6)
        self.gradients = [0.0, 0.0]


class Context:
    def __init__(self, beta):
        self.beta, self.t, self.r = beta, defaultdict(int), defaultdict(int)

    def sums(self, symbols=None):
        inside = [s for s in self.t if symbols is None or s in symbols]
        return sum(self.t[s] for s in inside) / UNIT, sum(self.r[s] for s in inside) / UNIT


class HierarchicalCTW:
    def __init__(self, depth, size, split=0.875):
        self.depth, self.size, self.time = depth, size, 0
        self.beta = limit((1 - split) / split, 2**-30, 2**30)
        self.levels, self.contexts = [Level() for _ in range(depth + 1)], {}
        self.restart()

    def restart(self):
        self.latest = (START,)[: self.depth]

    def observe(self, symbol):
        self.latest = (symbol, *self.latest)[: self.depth]

    def make(self, key):
        """A context comes with all that are stretches of it."""
        if key not in self.contexts:
            self.contexts[key] = Context(self.beta)
            for part in (key[1:], key[:-1]) if key else ():
                self.make(part)

    def shares(self):
        self.make((START,))
        keys = (self.latest[:j] for j in range(len(self.latest) + 1))
        path, rows, reach = [self.contexts[key] for key in keys if key in self.contexts], [], 1.0
        for context, level in zip(path, self.levels, strict=False):
            tables, others = context.sums()
            unit = 1 / (tables + others + level.theta)
            passed = reach / (context.beta + 1) if context is not path[-1] else 0.0
            rows.append(
                [context, level, unit, (level.theta + level.d * tables) * unit, reach - passed]
            )
            reach = passed
        escaped = 0.0
        for row in reversed(rows):
            row[4] += escaped
            escaped = row[4] * row[3]
        return rows, escaped / self.size + FLOOR

    @staticmethod
    def own(context, level, unit, symbols):
        tables, others = context.sums(symbols)
        return (others + (1 - level.d) * tables) * unit

    def mass(self, symbols):
        rows, common = self.shares()
        total = common * len(symbols)
        for context, level, unit, _, share in rows:
            total += share * self.own(context, level, unit, symbols)
        return total

    def predict(self):
        return [self.mass([symbol]) for symbol in range(self.size)]

    def learn(self, x):
        self.make(self.latest)
        q, (rows, _), pe = self.mass([x]), self.shares(), [1 / self.size]
        for context, level, unit, escape, _ in rows:
            pe.append(self.own(context, level, unit, [x]) + escape * pe[-1])
        child, arriving = pe[-1] + FLOOR, UNIT
        for j, (context, level, unit, escape, share) in reversed(list(enumerate(rows))):
            slope = share * unit * (1 / q)
            level.gradients[0] += slope * (context.sums()[0] * pe[j] - context.t[x] / UNIT)
            level.gradients[1] += slope * (pe[j] - pe[j + 1]) * level.theta
            if j < len(rows) - 1:
                stop = context.beta * (pe[j + 1] + FLOOR)
                mixed = (stop + child) / (context.beta + 1)
                context.beta, child = limit(stop / child, 2**-30, 2**30), mixed
            opened = int(arriving * (escape * pe[j] / pe[j + 1])) if context.t[x] else arriving
            context.t[x] += opened
            context.r[x] += arriving - opened
            arriving = opened
        self.observe(x)
        self.make(self.latest)
        self.time += 1
        for level in self.levels if self.time % 16 == 0 else ():
            level.step()
        return q

    def for_coding(self):
        return copy.deepcopy(self)
