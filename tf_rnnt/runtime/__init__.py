"""Bundles, streams and results: recognition in NumPy over step graphs. Nothing here imports TensorFlow."""
