"""Benchmark of the Java engine against the Python runtime."""
