"""Speed and memory benchmarks against other toolkits. Run `python -m benchmarks --help`."""
