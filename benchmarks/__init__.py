"""Our functions beside the fastest known peers, in one run. `python -m benchmarks --help` has the options."""
