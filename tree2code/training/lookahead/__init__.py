"""Search for the best binary tree within a leaf budget. Only this package imports Numba."""
