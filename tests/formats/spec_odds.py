"""The odds of docs/probabilities.md: floats whose exponent has no limit."""

import functools
import math


@functools.total_ordering
class Odds:
    def __init__(self, value, exponent=0):
        self.fraction, shift = math.frexp(value)
        self.exponent = exponent + shift

    def __mul__(self, other):
        return Odds(self.fraction * other.fraction, self.exponent + other.exponent)

    def __truediv__(self, other):
        return Odds(self.fraction / other.fraction, self.exponent - other.exponent)

    def __eq__(self, other):
        return (self.exponent, self.fraction) == (other.exponent, other.fraction)

    def __lt__(self, other):
        return (self.exponent, self.fraction) < (other.exponent, other.fraction)

    def plus_one(self):
        return self if self.exponent > 100 else Odds(math.ldexp(self.fraction, self.exponent) + 1)

    def shift(self):
        """The 128·j of `clamp`. The fraction is from a half up to one."""
        above, below = self.exponent - 321, -318 - self.exponent
        return 128 * (max(0, -(-above // 128)) - max(0, -(-below // 128)))

    def clamp(self):
        return math.ldexp(self.fraction, self.exponent - self.shift())

    def log2(self):
        return math.log2(self.clamp()) + self.shift()


def power(x):
    j = int(math.copysign(math.floor(abs(x) / 128 + 0.5), x))
    return Odds(math.exp2(x - 128 * j), 128 * j)


def added(numbers):
    """Σ. Python's own `sum` makes up for rounding."""
    result = 0.0
    for number in numbers:
        result += number
    return result
