"""Pictures of trees, code lengths, change points and networks.

They need `pip install contextree[plot]`.

Each function draws on the Axes `ax`, or on a new one, and returns it.

>>> import contextree as ct
>>> ct.plot.change_points([0] * 50 + [1] * 50).get_xlabel()
'position'
"""

from contextree.plot._network import network
from contextree.plot._sequences import change_points, code_length
from contextree.plot._tree import tree

__all__ = ["change_points", "code_length", "network", "tree"]
