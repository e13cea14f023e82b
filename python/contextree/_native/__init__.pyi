from contextree._native import analysis, compression, distributions, model, rl, sequences

__all__ = ["__version__", "analysis", "compression", "distributions", "model", "rl", "sequences"]

__version__: str
