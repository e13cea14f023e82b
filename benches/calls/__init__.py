"""The calls that `every_call` times, in groups that share their input, which is drawn afresh."""

from calls import adapters, analysis, compression, sequences, states
from calls.groups import GROUPS, Work

__all__ = ["GROUPS", "Work", "adapters", "analysis", "compression", "sequences", "states"]
