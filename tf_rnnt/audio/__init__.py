"""Decoding on the file's timeline, resampling, channel mixing and live sources."""
