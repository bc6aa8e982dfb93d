"""A fit in words."""

import math

from obliq.common.summary import Listing, Summary
from obliq.fiber.pulses import Family, Pulse
from obliq.fiber.result import Fit

#: The headline names the places of at most this many gratings.
MAX_NAMED = 5


def summarize(fit: Fit) -> Summary:
    """The gratings in a sentence and a table, with the shape and the noise that were found."""
    unit, count = fit.unit, len(fit.centers)
    noise = f"The noise is {fit.noise_std:.3g} rms."
    if not count:
        return Summary("Found no grating.", doubts=fit.doubts, notes=[*fit.reading, noise])
    places = list(map(rounded, fit.centers, fit.center_std, fit.widths))
    where = f"from {places[0]} to {places[-1]}" if count > MAX_NAMED else f"at {_series(places)}"
    where = f"{where} {unit}" if unit != "sample" else where.replace(" ", " sample ", 1)
    headline = f"Found {count:,} grating{'s' * (count > 1)}, {where.rstrip()}."

    suffix = f" ({unit})" if unit else ""
    columns = ["grating", f"centre{suffix}", "std", f"width{suffix}", "height"]
    figures = zip(places, fit.center_std, fit.widths, fit.heights, strict=True)
    rows = [
        [str(number), place, f"{std:.2g}", f"{width:.4g}", f"{height:.4g}"]
        for number, (place, std, width, height) in enumerate(figures, 1)
    ]
    shape = f"The shape is {_described(fit.pulse)}"
    if fit.theta is not None:
        shape += f", with theta = {fit.theta:.3g}"
    if fit.baseline is not None:
        shape += ", on a fitted baseline"
    notes = [*fit.reading, f"{shape}. {noise}"]
    return Summary(headline, [Listing(columns, rows)], doubts=fit.doubts, notes=notes)


def rounded(center: float, std: float, width: float) -> str:
    """A centre to the second digit of its standard error, from 1% to a millionth of its width."""
    step = min(max(std / 10, 1e-6 * width), width / 100) if math.isfinite(std) else width / 100
    place = math.floor(math.log10(step))
    if -12 < place < 6:
        return f"{center:.{max(-place, 0)}f}"
    return f"{center:.{max(math.floor(math.log10(abs(center) or step)) - place, 0)}e}"


def _series(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _described(pulse: Pulse) -> str:
    """The shape as ``--pulse`` spells it."""
    return (
        f"{pulse.name}:{pulse.form:.3g}" if isinstance(pulse, Family) and pulse.form else pulse.name
    )
