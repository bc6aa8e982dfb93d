"""Refusing residues that plainly do not belong to the moduli, as opposed to noisy ones."""

from collections.abc import Sequence

import numpy as np

from obliq.common.checks import Floats
from obliq.common.errors import InputError
from obliq.crt.images.calibration import Calibration, calibrate
from obliq.crt.images.candidates import cut_patch
from obliq.crt.images.conventions import Reading, better_readings
from obliq.crt.images.noise import Noise
from obliq.crt.images.pixels import Pixels, take
from obliq.crt.images.stretches import Stretches, smooth_stretches

#: Nats per pixel, against uniform residues. Below the first the residues hardly agree at all.
#: Above the second they agree so well that the moduli must be near enough to give the right folds.
NO_EVIDENCE, _STRONG_EVIDENCE = 0.15, 2.5
_ENOUGH_PIXELS = 100
#: A difference of pace counts from this share, and from this many standard errors.
_LEAST_DRIFT, _ERRORS = 0.005, 6.0
#: Smooth stretches whose noise promises this evidence must reach the second, and have fewer
#: outliers than this share.
_PROMISED, _KEPT, _MOST_OUTLIERS = 2.0, 0.5, 0.25


class MismatchError(InputError):
    """The residues do not fit the moduli. `readings` are other ways to read them that do fit."""

    readings: Sequence[Reading] = ()


def refuse_mismatch(pixels: Pixels, calibration: Calibration) -> None:
    """Raise `MismatchError` if the residues are plainly not of these moduli, in this convention."""
    if len(pixels.sample) < _ENOUGH_PIXELS:
        return
    clean = calibration.evidence > _STRONG_EVIDENCE and calibration.noise.outliers < _MOST_OUTLIERS
    stretches = None if clean else smooth_stretches(pixels)
    if stretches is None:
        sample = pixels.holding(take(pixels.residues, pixels.sample))
        _refuse_readings(better_readings(sample, reorder=not clean), pixels)
        return
    sample = pixels.holding(stretches.means)
    fit = calibrate(sample, None, None)
    implied = None if fit.evidence > _STRONG_EVIDENCE else _implied_moduli(stretches, pixels.moduli)
    order = np.argsort(pixels.moduli if implied is None else implied, kind="stable")
    readings = better_readings(sample, reorder=implied is not None)
    _refuse_readings([r for r in readings if list(r.rows) == order.tolist()], pixels)
    given = _listed(pixels.moduli, pixels)
    if implied is not None:
        raise MismatchError(
            f"the moduli {given} do not fit: by the pace of the phases across the image, they "
            f"stand as {_listed(implied, pixels, 3)}"
        )
    poor = fit.evidence < _KEPT or fit.noise.outliers > _MOST_OUTLIERS
    if poor and _promised_evidence(sample, stretches) > _PROMISED:
        raise MismatchError(
            f"the residues vary smoothly, yet much of the image fits no value from "
            f"{pixels.span[0]:g} to {pixels.span[1]:g} with the moduli {given}"
        )


def _refuse_readings(readings: Sequence[Reading], pixels: Pixels) -> None:
    if readings:
        error = MismatchError(f"the residues fit far better {_describe(readings[0], pixels)}")
        error.readings = readings
        raise error


def _describe(reading: Reading, pixels: Pixels) -> str:
    changes = []
    if reading.reordered:
        moduli = pixels.moduli[np.argsort(reading.rows)]
        changes.append(f"with the moduli in the order {_listed(moduli, pixels)}")
    if reading.sign < 0:
        changes.append("with the opposite sign")
    if reading.turn:
        changes.append(f"with {reading.turn:+.3g} of a period added to each")
    return " and ".join(changes)


def _listed(moduli: Floats, pixels: Pixels, digits: int = 8) -> str:
    return " ".join(f"{modulus:.{digits}g}" for modulus in pixels.in_caller_order(moduli))


def _implied_moduli(stretches: Stretches, moduli: Floats) -> Floats | None:
    """The moduli that the residues' pace implies, if they are plainly not the given ones.

    Along one surface, every residue advances by the same length, whatever its fold. A wrong
    modulus makes its residue advance faster or slower than the others.
    """
    slopes = stretches.slopes
    advances, excess = slopes.sum(axis=1), slopes - slopes[0]
    if abs(advances[0]) <= _ERRORS * np.linalg.norm(slopes[0]):
        return None
    least = np.maximum(_ERRORS * np.linalg.norm(excess, axis=1), _LEAST_DRIFT * abs(advances[0]))
    if (np.abs(advances - advances[0]) <= least).all():
        return None
    with np.errstate(divide="ignore"):
        implied: Floats = moduli * advances[0] / advances
    return implied


def _promised_evidence(sample: Pixels, stretches: Stretches) -> float:
    """The evidence that the stretches would give with the right moduli and only their own noise."""
    peaks, freedom = cut_patch(sample, Noise(stretches.sigma / sample.unit), slice(1)).peaks
    return float(np.log(peaks[0]) - freedom[0] / 2)
