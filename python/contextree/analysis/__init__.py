"""Information rates, influences and change points of sequences."""

from contextree.analysis._change_points import Segmentation, change_points
from contextree.analysis._directed import directed_information
from contextree.analysis._entropy import entropy_rate, entropy_rate_posterior
from contextree.analysis._network import InformationNetwork, information_network
from contextree.sequences._posterior import ContextTree

__all__ = [
    "ContextTree",
    "InformationNetwork",
    "Segmentation",
    "change_points",
    "directed_information",
    "entropy_rate",
    "entropy_rate_posterior",
    "information_network",
]
