"""Looking inside a sequence: its context trees, its information rates and its change points."""

from contextree.analysis._change_points import Segmentation, change_points
from contextree.analysis._context_tree import ContextTree
from contextree.analysis._rates import directed_information, entropy_rate

__all__ = ["ContextTree", "Segmentation", "change_points", "directed_information", "entropy_rate"]
