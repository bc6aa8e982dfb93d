"""Benchmarks of obliq.crt."""
