from contextree._native import analysis, compression, distributions, rl, sequences

__all__ = ["__version__", "analysis", "compression", "distributions", "rl", "sequences"]

__version__: str
