"""Fuzzers for the parsing code. Run one as ``python -m fuzz.NAME [SECONDS [SEED]]``."""
