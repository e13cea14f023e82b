"""Exact sequence estimators, and arithmetic coding under them."""

__all__: list[str] = []
