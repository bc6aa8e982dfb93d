"""A series in words."""

import numpy as np

from obliq.common.summary import Listing, Summary
from obliq.fiber.sensing.summaries import frames_over
from obliq.fiber.summaries import rounded
from obliq.fiber.tracking.result import Series


def summarize(series: Series) -> Summary:
    """The tracks in a sentence and a table, after the readings if there are sensors."""
    frames, count = series.centers.shape
    span = frames_over(frames, series.time)
    if not count:
        return Summary(f"Found no grating in {span}.", doubts=series.doubts)
    rows, swings = [], np.zeros(count)
    for k, width in enumerate(series.widths):
        known = np.isfinite(series.centers[:, k])
        centers, row = series.centers[known, k], [str(k + 1), f"{known.sum():,}", *"-" * 5]
        if known.any():
            std, swings[k] = float(np.median(series.center_std[known, k])), np.ptp(centers)
            figures = centers[0], centers[-1], centers.min(), centers.max()
            row[2:] = *(rounded(figure, std, width) for figure in figures), f"{std:.2g}"
        rows.append(row)
    columns = ["grating", "frames", "first", "last", "lowest", "highest", "std"]
    tracks = Listing(columns, rows, f"Centres ({series.unit})" if series.unit else "Centres")
    if series.readings is not None:
        read = series.readings.summary()
        doubts = (*series.doubts, *read.doubts)
        return Summary(read.headline, [*read.listings, tracks], (), doubts, read.notes)
    most = f"grating {swings.argmax() + 1} moves most," if count > 1 else "it moves"
    unit = "samples" if series.unit == "sample" else series.unit
    headline = f"Followed {count:,} grating{'s' * (count > 1)} through {span}; "
    headline += f"{most} over {swings.max():.4g} {unit}".rstrip()
    return Summary(f"{headline}.", [tracks], doubts=series.doubts)
