"""Benchmarks beside peers. `make bench` runs them, and docs/performance.md has the figures."""
