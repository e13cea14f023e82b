"""Information rates and change points of sequences."""

from contextree.analysis._change_points import Segmentation, change_points
from contextree.analysis._rates import directed_information, entropy_rate
from contextree.sequences._posterior import ContextTree

__all__ = ["ContextTree", "Segmentation", "change_points", "directed_information", "entropy_rate"]
