"""How long the command line takes on a small file, warm and on its first run."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import BENCHMARKS, Figure, best_times

# The command that makes the input, and the one that is timed.
_COMMANDS = {
    "fiber-peaks": ("fiber simulate -o .", "fiber peaks spectrum.csv"),
    "fiber-track": ("fiber simulate -o . --scenario crossing", "fiber track frames.csv"),
    "crt-decode": ("crt simulate -o .", "crt decode residues.csv --span 0 66700"),
    "crt-unwrap": (
        "crt simulate -o . --kind fringes",
        "crt unwrap . --shifts 4 --moduli 42 45 48 --span 0 1920 -o map.npz",
    ),
    "tomo-infer": ("tomo simulate -o . --captures", "tomo infer ."),
}


def _python(folder: str, *arguments: str, **variables: str) -> None:
    environment = os.environ | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


def _measure(simulate: str, estimate: str) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        _python(folder, "-m", "obliq", *simulate.split())
        ours = partial(_python, folder, "-m", "obliq", *estimate.split(), NUMBA_CACHE_DIR=cache)
        start = time.perf_counter()
        ours()
        yield Figure("first run, s", time.perf_counter() - start)
        imports = partial(_python, folder, "-c", "import numba, scipy.optimize")
        (warm, _), (floor, _) = best_times(ours, imports)
        detail = f"{warm:.2f} s against {floor:.2f} s for importing numba and scipy.optimize"
        yield Figure("warm, times the imports", warm / floor, at_most=2, detail=detail)


for _name, _lines in _COMMANDS.items():
    BENCHMARKS[f"startup/{_name}"] = partial(_measure, *_lines)
