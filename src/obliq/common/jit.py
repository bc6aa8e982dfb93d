"""The decorator that turns a plain function into a cached, compiled kernel."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import event
from numba.core.dispatcher import Dispatcher

F = TypeVar("F", bound=Callable[..., Any])

#: For ``fastmath=``: lets sums vectorise, yet keeps NaN and infinity meaningful.
REORDER = {"reassoc", "contract", "nsz", "arcp"}
#: Options for a kernel that allocates nothing. It then counts no references to its arrays, which
#: in a small kernel can cost more than the work.
LEAN: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
#: The same, for one that only kernels call. Without an entry from Python it compiles sooner.
INNER: dict[str, Any] = LEAN | {"no_cpython_wrapper": True}

_stamps: dict[str, int] = {}


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """``numba.njit`` with a disk cache, without the GIL, and with NumPy's division rules.

    A kernel may call kernels that its module imports by name from other files.
    """

    def decorate(function: F) -> F:
        # numba notices edits to a kernel's own file only, but names its cache after the kernel.
        function.__qualname__ += f"_{_stamp(function):08x}"
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        if isinstance(compiled, Dispatcher):  # not so under NUMBA_DISABLE_JIT
            with suppress(RuntimeError):  # neither the install nor the home folder is writable
                compiled.enable_caching()
        return cast(F, compiled)

    return decorate if function is None else decorate(function)


def _stamp(function: Callable[..., Any]) -> int:
    """A checksum of the files whose kernels `function` can reach through imports."""
    module = function.__module__
    if module not in _stamps:
        callees = {v.py_func for v in function.__globals__.values() if isinstance(v, Dispatcher)}
        stamp = 0
        for name, path in sorted({(c.__module__, c.__code__.co_filename) for c in callees}):
            stamp = zlib.crc32(Path(path).read_bytes(), stamp ^ _stamps.get(name, 0))
        _stamps[module] = stamp
    return _stamps[module]


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains, once, the wait of a first run."""

    said = False

    def on_start(self, _: Any) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("obliq").info("Compiling for this machine; later runs start at once.")

    def on_end(self, _: Any) -> None:
        """numba requires the method."""


event.register("numba:compile", _CompileNotice())
