"""Compiled code: arrays and scalars in, arrays and scalars out. Private."""
