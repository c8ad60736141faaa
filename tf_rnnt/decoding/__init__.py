"""Greedy, beam and Graves search, with hotwords, shallow fusion and endpoints."""
