"""Residues that are whole numbers without noise, solved in Python's unbounded integers."""
