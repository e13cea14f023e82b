"""The estimators of docs/probabilities.md, written from that page.

Each has `predict()` for P, `learn(x)` for q, `observe(x)`, and `for_coding()`.
"""

import copy
import math
from dataclasses import dataclass

from spec_odds import Odds, added
from spec_trees import Switching, Tree, Weighting


class Contextual:
    def __init__(self, depth, size, trees):
        self.size, self.trees, self.context, self.time = size, trees, (0,) * depth, 0

    def observe(self, symbol):
        self.context = (symbol, *self.context)[: len(self.context)]

    def restart(self):
        for _ in self.context:
            self.observe(self.size)

    def predict(self):
        return self.trees[0].predict(self.context)

    def learn(self, symbol):
        chance = self.update_trees(symbol)
        self.time += 1
        self.observe(symbol)
        return chance

    def update_trees(self, symbol):
        return self.trees[0].learn(self.context, symbol, self.time)

    def for_coding(self):
        canonical = copy.deepcopy(self)
        for tree in canonical.trees:
            if isinstance(tree.rule, Weighting) and not tree.discount:
                tree.weigh_from_counts()
        return canonical


class CTW(Contextual):
    def __init__(self, depth, size=2, alpha=0.5, split=0.5, discount=0.0):
        super().__init__(depth, size, [Tree(size, Weighting(split), alpha, discount)])


class CTS(Contextual):
    def __init__(self, depth, size=2, alpha=1 / 16, split=0.925, discount=0.02):
        super().__init__(depth, size, [Tree(size, Switching(split), alpha, discount)])


class MarkovKT(Contextual):
    def __init__(self, order, size=2):
        super().__init__(order, size, [Tree(size, Weighting(), leaves_only=True)])
        self.missing = order

    def observe(self, symbol):
        self.missing -= 1
        super().observe(symbol)

    def update_trees(self, symbol):
        return 1 / self.size if self.missing > 0 else super().update_trees(symbol)


class DecomposedCTW(Contextual):
    def __init__(self, depth, size, alpha=0.5, split=0.5, discount=0.0):
        trees = [Tree(2, Weighting(split), alpha, discount) for _ in range(size)]
        super().__init__(depth, size, trees)

    def decisions(self, symbol):
        for place in reversed(range((self.size - 1).bit_length())):
            if (middle := (symbol >> place | 1) << place) < self.size:
                yield middle, symbol >> place & 1

    def decision(self, middle):
        return self.trees[middle].predict(self.context)

    def predict(self):
        return [
            math.prod(self.decision(middle)[bit] for middle, bit in self.decisions(symbol))
            for symbol in range(self.size)
        ]

    def update_trees(self, symbol):
        decisions = self.decisions(symbol)
        return math.prod(
            self.trees[at].learn(self.context, bit, self.time) for at, bit in decisions
        )


@dataclass
class Segment:
    model: object
    start: int
    beta: Odds | None = None

    def blend(self, pe, child_pw):
        unit = 1 / (self.beta.clamp() + 1)
        return self.beta.clamp() * unit * pe + unit * child_pw


def zeros(number):
    return (number & -number).bit_length() - 1


class PTW:
    def __init__(self, base, depth=None):
        self.base, self.depth, self.time, self.rule = base.for_coding(), depth, 0, Weighting()
        self.segments = [Segment(copy.deepcopy(self.base), 0)]

    def observe(self, symbol):
        for segment in self.segments:
            segment.model.observe(symbol)

    def predict(self):
        chances = self.segments[-1].model.predict()
        for segment in reversed(self.segments[:-1]):
            chances = list(map(segment.blend, segment.model.predict(), chances, strict=True))
        return chances

    def learn(self, symbol):
        chance = self.segments[-1].model.learn(symbol)
        for segment in reversed(self.segments[:-1]):
            pe = segment.model.learn(symbol)
            chance, segment.beta = segment.blend(pe, chance), segment.beta * Odds(pe / chance)
        self.time += 1
        if self.depth is None or self.time < 2**self.depth:
            self.restart(zeros(self.time))
        return chance

    def restart(self, dropped):
        del self.segments[len(self.segments) - dropped :]
        last, rule = self.segments[-1], self.rule
        top = zeros(last.start) if last.start else dropped if self.depth is None else self.depth
        if dropped == 0:
            last.beta = rule.prior(max(top, 1))
        elif top == dropped:
            last.beta = rule.cut(last.beta * rule.prior(2), 1, 1)[0]
        else:
            last.beta = rule.cut(last.beta, top - dropped, 1)[0]
        self.segments.append(Segment(copy.deepcopy(self.base), self.time))

    def for_coding(self):
        return copy.deepcopy(self)


@dataclass
class Start:
    counts: list
    beta: Odds
    age: int = 0


def hazard(time, epsilon):
    s, far = 1 + epsilon, max(time, 100)
    tail, term = far / epsilon + 0.5, s / far
    for i, coefficient in (1, 1 / 12), (3, -1 / 720), (5, 1 / 30240), (7, -1 / 1209600):
        tail += coefficient * term
        term *= (s + i) * (s + i + 1) / (far * far)
    for j in reversed(range(time, far)):
        tail = 1 + tail * math.pow(j / (j + 1), s)
    return 1 / tail


class PiecewiseKT:
    def __init__(self, size=2, max_starts=64, epsilon=None):
        self.size, self.max_starts, self.epsilon, self.time = size, max_starts, epsilon, 0
        self.starts = [Start([0] * size, Odds(1.0))]

    def observe(self, symbol):
        pass

    def predict(self):
        units = [(it.counts, it.beta.clamp() / (it.age + self.size / 2)) for it in self.starts]
        return [added((n[s] + 0.5) * unit for n, unit in units) for s in range(self.size)]

    def learn(self, symbol):
        probability, kept, changed = self.predict()[symbol], 0.0, 0.0
        self.time += 1
        for start in self.starts:
            gain = (start.counts[symbol] + 0.5) / ((start.age + self.size / 2) * probability)
            start.counts[symbol] += 1
            start.age += 1
            chance = hazard(self.time, self.epsilon) if self.epsilon else 0.5 / start.age
            changed += start.beta.clamp() * gain * chance
            start.beta *= Odds(gain * (1 - chance))
            kept += start.beta.clamp()
        fresh = Start([0] * self.size, Odds(changed))
        if len(self.starts) < self.max_starts:
            self.starts.append(fresh)
            return probability
        weakest = min(range(len(self.starts)), key=lambda at: self.starts[at].beta)
        if self.starts[weakest].beta < fresh.beta:
            kept += changed - self.starts[weakest].beta.clamp()
            self.starts[weakest] = fresh
        for start in self.starts:
            start.beta *= Odds(1 / kept)
        return probability

    def for_coding(self):
        return copy.deepcopy(self)
