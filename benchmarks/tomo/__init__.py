"""Benchmarks of obliq.tomo."""
