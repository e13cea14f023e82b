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

    def is_negligible(self, beta):
        return beta < Odds(2.0**-319)

    def shares(self, beta):
        return beta.clamp(), 1.0, beta.clamp() + 1

    def update(self, beta, numerator, denominator, child_pw, time):
        return None if child_pw is None else beta * Odds(numerator / (denominator * child_pw))

    def cut(self, beta, upper, lower):
        if beta is None:
            return self.prior(upper), None
        evidence = beta / self.prior(upper + lower)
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
        stop, descend = weights[0], 1 - weights[0]
        for weight in weights[1:]:
            stop, descend = weight + (1 - weight) * stop, descend * (1 - weight)
        return stop, descend, 1.0

    def update(self, weights, numerator, denominator, child_pw, time):
        rate = 1 / (time + 3)
        kept = 1 - 2 * rate
        if child_pw is None:
            return [rate + kept * weight for weight in weights]
        mixed, updated = child_pw * denominator, []
        for weight in weights:
            mixed = weight * numerator + (1 - weight) * mixed
            updated.append(rate + kept * (weight * numerator) / mixed)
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

    def denominator(self, run):
        return (added(run.counts) if self.is_dense else run.total) + self.alpha * self.size

    def factors(self, run):
        stop, descend, both = (1.0, 0.0, 1.0) if run.is_leaf else self.rule.shares(run.weight)
        unit = 1 / (both * self.denominator(run))
        return stop * unit, descend * self.denominator(run) * unit

    def climb(self, path, symbol):
        """The probability after each run, from the leaf up."""
        pws = [(path[-1].counts[symbol] + self.alpha) / self.denominator(path[-1])]
        for run in reversed(path[:-1]):
            pw = pws[-1]
            if not (self.leaves_only or self.rule.is_negligible(run.weight)):
                per_count, child_share = self.factors(run)
                pw = (run.counts[symbol] + self.alpha) * per_count + child_share * pw
            pws.append(pw)
        return pws

    def predict(self, context):
        path = self.find(context)[0][-1 if self.leaves_only else 0 :]
        if self.is_dense:
            return [self.climb(path, symbol)[-1] for symbol in range(self.size)]
        reach, common, pws = 1.0, 0.0, [0.0] * self.size
        for run in path if path[-1].total else path[:-1]:
            per_count, child_share = self.factors(run)
            part = reach * per_count
            pws = [pw + part * n for pw, n in zip(pws, run.counts, strict=True)]
            common, reach = common + part * self.alpha, reach * child_share
        return [pw + (common + reach / self.size) for pw in pws]

    def learn(self, context, symbol, time):
        path, lower = self.find(context)
        self.runs.update({run.context[: run.first]: run for run in path + lower})
        *child_pws, pw = self.climb(path, symbol)
        for run, child_pw in zip(reversed(path), [None, *child_pws], strict=True):
            numerator, kept = run.counts[symbol] + self.alpha, 1 - self.discount
            run.weight = self.rule.update(
                run.weight, numerator, self.denominator(run), child_pw, time
            )
            run.counts = [n * kept if n > 1e-200 else 0.0 for n in run.counts]
            run.counts[symbol] += 1
            run.total = run.total * kept + 1
        return pw

    def weigh_from_counts(self):
        children = defaultdict(dict)
        for context, run in self.runs.items():
            children[context[:-1]].update({context[-1]: run} if context else {})

        def join(runs, bit):
            if len(runs) == 1:
                return log_pw(*runs.values())
            parts = ({s: run for s, run in runs.items() if s >> bit & 1 == b} for b in (0, 1))
            return added(join(part, bit + 1) for part in parts if part)

        def log_pw(run):
            counts = [n for n in (run.counts if self.is_dense else sorted(run.counts)) if n]
            log_pe = added(rising(self.alpha, n) for n in counts)
            log_pe -= rising(self.alpha * self.size, run.total)
            if run.is_leaf:
                return log_pe
            prior, below = self.rule.prior(run.levels), join(children[run.context[: run.last]], 0)
            run.weight = prior * power(log_pe - below)
            stopped = log_pe + prior.log2()
            both = max(stopped, below) + math.log1p(math.exp2(-abs(stopped - below))) * LOG2_E
            return both - prior.plus_one().log2()

        if self.runs:
            log_pw(self.runs[()])


def rising(start, steps):
    if steps <= 8:
        return math.log2(math.prod(start + step for step in range(int(steps))))
    end = start + steps
    if start < 1000:
        return (math.lgamma(end) - math.lgamma(start)) * LOG2_E
    first, last = ((1 - 1 / (30 * x * x)) / (12 * x) for x in (start, end))
    main = (start - 0.5) * math.log1p(steps / start) + steps * (math.log(end) - 1)
    return (main + (last - first)) * LOG2_E
