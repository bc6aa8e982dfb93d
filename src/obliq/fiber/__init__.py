"""Positions of fibre Bragg grating reflections, from spectra or compressed samples."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
