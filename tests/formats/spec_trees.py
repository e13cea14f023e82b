"""The trees of docs/probabilities.md, written from that page. Python's `math` stands for libm."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

from spec_odds import Odds, added, power

LOG2_E = 1.4426950408889634


@dataclass
class Run:
    context: tuple
    first: int
    last: int
    counts: list
    total: float
    weight: object

    @property
    def levels(self):
        return self.last - self.first + 1

    @property
    def is_leaf(self):
        return self.last == len(self.context)


class Weighting:
    def __init__(self, split=0.5):
        self.split, self.priors = split, [None, Odds((1 - split) / split)]

    def prior(self, levels):
        while len(self.priors) <= levels:
            rest = (self.priors[-1] / Odds(1 - self.split)).plus_one()
            self.priors.append(self.priors[1] * rest)
        return self.priors[levels]

    def new_leaf(self, levels):
        return None

    def is_negligible(self, odds):
        return odds < Odds(2.0**-319)

    def shares(self, odds):
        return odds.near(), 1.0, odds.near() + 1

    def update(self, odds, own, whole, deeper, time):
        return None if deeper is None else odds * Odds(own / (whole * deeper))

    def cut(self, odds, upper, lower):
        if odds is None:
            return self.prior(upper), None
        evidence = odds / self.prior(upper + lower)
        below = evidence * self.prior(lower)
        return self.prior(upper) * evidence * self.prior(lower).plus_one() / below.plus_one(), below


class Switching:
    """A run's weights are a list, with the deepest level first."""

    def __init__(self, split):
        self.split = split

    def new_leaf(self, levels):
        return [1 - self.split] * levels

    def is_negligible(self, weights):
        return False

    def shares(self, weights):
        stop, go = weights[0], 1 - weights[0]
        for weight in weights[1:]:
            stop, go = weight + (1 - weight) * stop, go * (1 - weight)
        return stop, go, 1.0

    def update(self, weights, own, whole, deeper, time):
        rate = 1 / (time + 3)
        hold = 1 - 2 * rate
        if deeper is None:
            return [rate + hold * weight for weight in weights]
        mixed, updated = deeper * whole, []
        for weight in weights:
            mixed = weight * own + (1 - weight) * mixed
            updated.append(rate + hold * (weight * own) / mixed)
        return updated

    def cut(self, weights, upper, lower):
        return weights[lower:], weights[:lower]


class Tree:
    """Runs by the context of their first level. With `leaves_only`, a path is only its leaf."""

    def __init__(self, size, rule, alpha=0.5, discount=0.0, leaves_only=False):
        self.size, self.rule, self.alpha, self.discount = size, rule, alpha, discount
        self.is_dense, self.leaves_only, self.runs = size in (2, 4), leaves_only, {}

    def find(self, context):
        """The path, and the lower run of its cut, if it has one."""
        path, lower, level = [], [], 0
        while level <= len(context) and not lower and (run := self.runs.get(context[:level])):
            differences = (j for j in range(level, run.last) if run.context[j] != context[j])
            if (shared := next(differences, None)) is not None:
                above, below = self.rule.cut(run.weight, shared - level + 1, run.last - shared)
                lower = [replace(run, first=shared + 1, weight=below)]
                run = replace(run, last=shared, weight=above)
            path.append(run)
            level = run.last + 1
        if level <= len(context):
            weight = self.rule.new_leaf(len(context) - level + 1)
            path.append(Run(context, level, len(context), [0.0] * self.size, 0.0, weight))
        return path, lower

    def whole(self, run):
        return (added(run.counts) if self.is_dense else run.total) + self.alpha * self.size

    def factors(self, run):
        stop, go, both = (1.0, 0.0, 1.0) if run.is_leaf else self.rule.shares(run.weight)
        unit = 1 / (both * self.whole(run))
        return stop * unit, go * self.whole(run) * unit

    def climb(self, path, symbol):
        """The probability after each run, from the leaf up."""
        chances = [(path[-1].counts[symbol] + self.alpha) / self.whole(path[-1])]
        for run in reversed(path[:-1]):
            chance = chances[-1]
            if not (self.leaves_only or self.rule.is_negligible(run.weight)):
                per, on = self.factors(run)
                chance = (run.counts[symbol] + self.alpha) * per + on * chance
            chances.append(chance)
        return chances

    def predict(self, context):
        path = self.find(context)[0][-1 if self.leaves_only else 0 :]
        if self.is_dense:
            return [self.climb(path, symbol)[-1] for symbol in range(self.size)]
        reach, common, chances = 1.0, 0.0, [0.0] * self.size
        for run in path if path[-1].total else path[:-1]:
            per, on = self.factors(run)
            part = reach * per
            chances = [chance + part * n for chance, n in zip(chances, run.counts, strict=True)]
            common, reach = common + part * self.alpha, reach * on
        return [chance + (common + reach / self.size) for chance in chances]

    def learn(self, context, symbol, time):
        path, lower = self.find(context)
        self.runs.update({run.context[: run.first]: run for run in path + lower})
        *deepers, chance = self.climb(path, symbol)
        for run, deeper in zip(reversed(path), [None, *deepers], strict=True):
            own, kept = run.counts[symbol] + self.alpha, 1 - self.discount
            run.weight = self.rule.update(run.weight, own, self.whole(run), deeper, time)
            run.counts = [n * kept if n > 1e-200 else 0.0 for n in run.counts]
            run.counts[symbol] += 1
            run.total = run.total * kept + 1
        return chance

    def weigh_from_counts(self):
        children = defaultdict(dict)
        for context, run in self.runs.items():
            children[context[:-1]].update({context[-1]: run} if context else {})

        def join(runs, bit):
            if len(runs) == 1:
                return block(*runs.values())
            parts = ({s: run for s, run in runs.items() if s >> bit & 1 == b} for b in (0, 1))
            return added(join(part, bit + 1) for part in parts if part)

        def block(run):
            counts = [n for n in (run.counts if self.is_dense else sorted(run.counts)) if n]
            own = added(rising(self.alpha, n) for n in counts)
            own -= rising(self.alpha * self.size, run.total)
            if run.is_leaf:
                return own
            prior, below = self.rule.prior(run.levels), join(children[run.context[: run.last]], 0)
            run.weight = prior * power(own - below)
            stopped = own + prior.log2()
            both = max(stopped, below) + math.log1p(math.exp2(-abs(stopped - below))) * LOG2_E
            return both - prior.plus_one().log2()

        if self.runs:
            block(self.runs[()])


def rising(start, steps):
    if steps <= 8:
        return math.log2(math.prod(start + step for step in range(int(steps))))
    end = start + steps
    if start < 1000:
        return (math.lgamma(end) - math.lgamma(start)) * LOG2_E
    first, last = ((1 - 1 / (30 * x * x)) / (12 * x) for x in (start, end))
    main = (start - 0.5) * math.log1p(steps / start) + steps * (math.log(end) - 1)
    return (main + (last - first)) * LOG2_E
