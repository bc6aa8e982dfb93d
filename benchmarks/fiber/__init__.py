"""Benchmarks of obliq.fiber."""
