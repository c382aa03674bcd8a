"""A nonlinear map to two or three dimensions, from no labels, a few, or all."""
