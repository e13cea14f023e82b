from contextree._native import analysis, compression, distributions, sequences

__all__ = ["__version__", "analysis", "compression", "distributions", "sequences"]

__version__: str
