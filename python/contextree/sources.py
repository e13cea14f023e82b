"""Random sources with known code lengths, so that an estimator's redundancy is one subtraction.

>>> import contextree as ct
>>> source = ct.sources.PiecewiseIID([0.2, 0.8], [500, 500])
>>> x = source.sample(seed=0)
>>> 0 < ct.PTW().code_length(x) - source.code_length(x) < 50
True
"""

from contextree.sequences._sources import PiecewiseIID, TreeSource

__all__ = ["PiecewiseIID", "TreeSource"]
