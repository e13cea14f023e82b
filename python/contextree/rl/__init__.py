"""Reinforcement learning from context trees: off-policy evaluation, control and exploration.

>>> import contextree as ct
>>> q = ct.rl.CompressAndControl(states=1, actions=2, horizon=1)
>>> q.update(0, 1, 5.0, True, False)
>>> q.act(0)
1
"""

from typing import TYPE_CHECKING

from contextree.rl._control import CompressAndControl
from contextree.rl._images import FrameDensity
from contextree.rl._transitions import CoverageWarning, TransitionModel

__all__ = [
    "CompressAndControl",
    "CoverageWarning",
    "ExplorationBonus",
    "FrameDensity",
    "TransitionModel",
    "VectorExplorationBonus",
]

if TYPE_CHECKING:
    from contextree.rl._bonus import ExplorationBonus, VectorExplorationBonus
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from contextree.rl import _bonus  # only the wrappers need gymnasium

        return globals().setdefault(name, getattr(_bonus, name))
