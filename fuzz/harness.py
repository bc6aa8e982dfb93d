"""A seeded mutation loop. Only `InputError` may come out of the code under test."""

import random
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from obliq import InputError

_TOKENS = (
    *(b"\x00", b"\xff" * 4, b"\x7f\xff\xff\xff", b"\x00" * 4, b"\x80", b"\xef\xbb\xbf"),
    *(b"\n", b"\r\n", b",", b";", b"\t", b"  ", b'"', b"#", b"-", b".", b"(", b")", b"'"),
    *(b"nan", b"inf", b"1e999", b"1,290", b"9" * 30, b"0", "\N{SUPERSCRIPT TWO}".encode()),
)


def mutate(data: bytes, rng: random.Random) -> bytes:
    """`data` after a few random slips."""
    out = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 4, 8))):
        at = rng.randrange(min(len(out), rng.choice((64, 512, len(out)))) + 1)
        span = rng.choice((1, 2, 4, 16, 200))
        match rng.randrange(7):
            case 0:
                out[at : at + 1] = rng.randbytes(1)
            case 1:
                out[at:at] = rng.choice(_TOKENS)
            case 2 | 3:
                token = rng.choice(_TOKENS)
                out[at : at + len(token)] = token
            case 4:
                del out[at : at + span]
            case 5:
                source = rng.randrange(len(out) + 1)
                out[at:at] = out[source : source + span]
            case _:
                del out[rng.randrange(len(out) + 1) :]
    return bytes(out)


def fuzz(read: Callable[[Path], object], samples: Sequence[bytes]) -> None:
    """Give `read` files made from `samples`, keep each kind of crash, and exit with their count."""
    seconds, seed = (*map(int, sys.argv[1:3]), None, None)[:2]
    rng, folder = random.Random(seed or 0), Path(tempfile.mkdtemp(prefix="obliq-fuzz-"))
    path, crashes, runs = folder / "input", set(), 0
    warnings.simplefilter("error")
    end = time.monotonic() + (seconds or 180)
    while time.monotonic() < end:
        path.write_bytes(mutate(rng.choice(samples), rng))
        runs += 1
        try:
            read(path)
        except InputError:
            continue
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-1]
            if (key := (type(error), where.filename, where.lineno)) not in crashes:
                crashes.add(key)
                traceback.print_exception(error)
                print("Kept as", path.rename(folder / f"crash{len(crashes)}"))
    print(f"{runs:,} inputs, {len(crashes)} kinds of crash")
    path.unlink(missing_ok=True)
    if not crashes:
        folder.rmdir()
    sys.exit(len(crashes))
