"""Reading NumPy's array files without trusting them."""

import math
import tokenize
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from obliq.common.errors import InputError

MAGIC = npy_format.MAGIC_PREFIX
MAX_UNPACKED_BYTES = 2 << 30

_DAMAGE = (ValueError, TypeError, EOFError, SyntaxError, RecursionError, tokenize.TokenError)


def is_npy(path: Path) -> bool:
    """Whether the file starts as a ``.npy`` does, whatever its name."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def read_npy(path: Path) -> NDArray[Any]:
    """The numeric array in a ``.npy`` file, mapped read-only and not yet in memory."""
    with path.open("rb") as stream:
        check_header(stream, path.stat().st_size, path)
    array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    return array


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    """The numeric arrays in a ``.npz`` file, by name."""
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB", path)
            for member in archive.infolist():
                with archive.open(member) as stream:
                    check_header(stream, member.file_size, path)
                    stream.seek(0)
                    name = member.filename.removesuffix(".npy")
                    arrays[name] = npy_format.read_array(stream, allow_pickle=False)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, UnicodeError) as error:
        raise InputError(f"not a whole .npz file ({error})", path) from None
    return arrays


def check_header(stream: IO[bytes], size: int, path: Path) -> None:
    """Refuse a header that announces objects, or other data than the file's `size` holds."""
    try:
        first = npy_format.read_magic(stream) == (1, 0)
        read = npy_format.read_array_header_1_0 if first else npy_format.read_array_header_2_0
        with warnings.catch_warnings(action="ignore"):  # of a header written by Python 2
            shape, _, dtype = read(stream)
    except _DAMAGE:
        raise InputError("not a .npy file, or its header is damaged", path) from None
    if dtype.kind not in "biufc":
        raise InputError(f"holds {dtype} instead of numbers (pickles are never loaded)", path)
    if min(shape, default=1) <= 0:
        raise InputError(f"the array is empty: its shape is {shape}", path)
    needed, held = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if needed != held:
        raise InputError(
            f"the header announces shape {shape}, {needed:,} bytes, but the file holds {held:,}",
            path,
        )
