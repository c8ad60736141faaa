"""Comparisons of the search algorithms, and recognition of long or degraded audio."""
