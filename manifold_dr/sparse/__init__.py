"""Sparse codes, and the projections that preserve them."""
