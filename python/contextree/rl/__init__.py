"""Reinforcement learning from density models: values, control and exploration bonuses.

>>> import contextree as ct
>>> q = ct.rl.CompressAndControl(states=1, actions=2, horizon=1)
>>> q.update(0, 1, 5.0, True, False)
>>> q.act(0)
1
"""

from typing import TYPE_CHECKING

from contextree.rl._control import CompressAndControl
from contextree.rl._images import FrameDensity

__all__ = ["CompressAndControl", "ExplorationBonus", "FrameDensity"]

if TYPE_CHECKING:
    from contextree.rl._bonus import ExplorationBonus
else:

    def __getattr__(name: str) -> object:
        if name != "ExplorationBonus":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from contextree.rl._bonus import ExplorationBonus  # only this needs gymnasium

        return globals().setdefault(name, ExplorationBonus)
