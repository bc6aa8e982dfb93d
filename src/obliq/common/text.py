"""From bytes to text."""

from charset_normalizer import from_bytes

from obliq.common.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1251"]


def decode(data: bytes) -> str:
    """The text of a file saved as UTF-8, UTF-16 or in a Windows code page."""
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=0.5, preemptive_behaviour=False)
    if not readings:
        raise InputError("this is not text, nor any other format that can be read here")
    # They are ranked by how much they look like prose, which our files do not.
    return str(min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset))
