"""Estimators of a stationary distribution over states made of bits or fields."""

from contextree.distributions._binarized import BinarizedCTW
from contextree.distributions._conditional import ConditionalCTW
from contextree.distributions._frequency import FrequencyEstimator

__all__ = ["BinarizedCTW", "ConditionalCTW", "FrequencyEstimator"]
