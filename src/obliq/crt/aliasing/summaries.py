"""Tones in words."""

import math

import numpy as np

from obliq.common.checks import Floats
from obliq.common.summary import Listing, Summary
from obliq.crt.aliasing.result import Tones

_NAMED = 8  # frequencies in the headline, at most


def summarize(tones: Tones) -> Summary:
    """The frequencies, any rivals, and which peaks are shared."""
    count = len(tones.frequencies)
    digits = max(0, 1 - math.floor(math.log10(np.median(tones.std)))) if count else 0

    def listed(frequencies: Floats) -> str:
        named = ", ".join(f"{frequency:.{digits}f}" for frequency in frequencies[:_NAMED])
        return f"{named}{', ...' if len(frequencies) > _NAMED else ''} Hz" if named else "no tone"

    if tones.ambiguous and tones.alternatives:
        headline = f"Ambiguous: {listed(tones.frequencies)}, or {listed(tones.alternatives[0])}."
    elif count:
        start = "Ambiguous, perhaps " if tones.ambiguous else ""
        headline = f"{start}{count} tone{'s' * (count > 1)}: {listed(tones.frequencies)}."
    else:
        headline = "No tone was found."
    columns = ["tone", "frequency (Hz)", "std", "amplitude", "confidence"]
    columns += [f"alias at {each.rate:g}" for each in tones.peaks]
    rows = [
        [
            str(tone + 1),
            f"{tones.frequencies[tone]:.{digits}f}",
            f"{tones.std[tone]:.2g}",
            f"{tones.amplitudes[tone]:.3g}",
            f"{tones.confidence[tone]:.3f}",
            *(
                f"{each.aliases[at]:.{digits}f}" if at >= 0 else "none"
                for each, at in zip(tones.peaks, tones.assignment[:, tone], strict=True)
            ),
        ]
        for tone in range(count)
    ]
    listings = [Listing(columns, rows)] if count else []
    if tones.alternatives:
        listings.append(Listing(["rivals"], [[listed(rival)] for rival in tones.alternatives]))
    notes = [
        f"Tones {' and '.join(map(str, sharing + 1))} share one peak at the rate {each.rate:g} Hz."
        for each, row in zip(tones.peaks, tones.assignment, strict=True)
        for at in range(len(each.aliases))
        if len(sharing := np.flatnonzero(row == at)) > 1
    ]
    return Summary(headline, listings, doubts=tones.doubts, notes=notes)
