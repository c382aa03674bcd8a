"""Transformers from images, sets and outlines to coordinates."""
