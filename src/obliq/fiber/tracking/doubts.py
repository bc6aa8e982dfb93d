"""The reasons not to trust a series' tracks."""

import numpy as np

from obliq.common.checks import Floats
from obliq.fiber.gaps import LISTED, missing_doubts, stretches
from obliq.fiber.kernels.memory import MERGE
from obliq.fiber.tracking.anchor import Anchor

#: Gratings whose heights and widths differ by less than this share cannot be told by their looks.
ALIKE = 0.15


def doubts_about(
    centers: Floats, heights: Floats, widths: Floats, anchor: Anchor
) -> tuple[str, ...]:
    """A sentence for each. Frames and gratings count from 1."""
    doubts = [f"In frame {anchor.row + 1}, where the fit starts: {d}" for d in anchor.fit.doubts]
    labels = [f"Grating {k + 1}" for k in range(len(widths))]
    doubts += missing_doubts(np.isnan(centers), labels, "grating")
    return (*doubts, *_meetings(centers, heights, widths))


def _meetings(centers: Floats, heights: Floats, widths: Floats) -> list[str]:
    """The sentences for like gratings that came close enough to change places unseen."""
    lows = np.array([np.fmin.reduce(column) for column in centers.T]) - MERGE * widths
    highs = np.array([np.fmax.reduce(column) for column in centers.T])
    doubts = []
    for k in range(len(widths)):
        alike = np.isclose(heights, heights[k], ALIKE, 0) & np.isclose(widths, widths[k], ALIKE, 0)
        for j in np.flatnonzero((alike & (lows < highs[k]) & (lows[k] < highs))[:k]):
            close = np.abs(centers[:, k] - centers[:, j]) < MERGE / 2 * widths[k]
            if close.any():
                doubts.append(
                    f"Gratings {j + 1} and {k + 1} look alike and meet in {stretches(close)}; "
                    "only their motion tells which is which afterwards."
                )
            if len(doubts) == LISTED:
                return doubts
    return doubts
