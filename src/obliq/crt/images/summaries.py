"""A map in words."""

import numpy as np

from obliq.common.summary import Listing, Summary
from obliq.crt.images.result import Unwrapped

_BANDS = (("0.99 or more", 0.99), ("0.9 to 0.99", 0.9), ("0.5 to 0.9", 0.5), ("below 0.5", 0.0))


def summarize(image: Unwrapped) -> Summary:
    """How many pixels have a value, and how many of those to trust."""
    decoded = np.isfinite(image.values)
    values, confidence = image.values[decoded], image.confidence[decoded]
    if not len(values):
        return Summary("No pixel has a value: all are dark or lack residues.", doubts=image.doubts)
    sure = values[confidence >= 0.9]
    reach = (
        f", and the sure ones run from {sure.min():.5g} to {sure.max():.5g}" if len(sure) else ""
    )
    headline = (
        f"{len(values):,} of {decoded.size:,} pixels have a value{reach}. "
        f"Expect {_percent(1 - float(confidence.mean()))} on a wrong fold."
    )
    counts = np.diff([0, *((confidence >= least).sum() for _, least in _BANDS), decoded.size])
    names = [*(name for name, _ in _BANDS), "no value"]
    bands = [
        (name, f"{count:,}", f"{count / decoded.size:.2%}")
        for name, count in zip(names, counts, strict=True)
    ]
    noise = [(f"{m:.8g}", f"{s:.3g}") for m, s in zip(image.moduli, image.sigma, strict=True)]
    listings = (
        Listing(("confidence", "pixels", "share"), bands),
        Listing(("modulus", "noise"), noise),
    )
    axes = " and ".join(f"axis {axis}" for axis in image.linked_axes)
    note = f"Neighbours were weighed along {axes}." if axes else "Each pixel was decoded by itself."
    return Summary(headline, listings, doubts=image.doubts, notes=[note])


def _percent(share: float) -> str:
    return "under 0.01%" if share < 1e-4 else f"about {float(f'{100 * share:.2g}'):g}%"
