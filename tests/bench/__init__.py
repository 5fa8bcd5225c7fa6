"""Benchmarks. docs/benchmarks.md has the method."""
