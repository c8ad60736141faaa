"""The TFLite runtimes that run a bundle's graphs."""
