"""Looking a method up by its name."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from obliq.common.errors import InputError


def find_method(
    package: str, names: Sequence[str], name: str, options: Mapping[str, Any]
) -> Callable[..., Any]:
    """The function ``solve`` of the module of `package` called `name`, with `options` bound.

    Only that module is imported, so a run loads no kernels that it does not need.
    """
    if name not in names:
        raise InputError(f"unknown method {name!r}; choose from {', '.join(names)}")
    solve: Callable[..., Any] = import_module(f"{package}.{name.replace('-', '_')}").solve
    if not options:
        return solve
    known = list(inspect.signature(solve).parameters)[1:]
    for option in options:
        if option not in known:
            offer = f"it takes {', '.join(known)}" if known else "it takes none"
            raise InputError(f"method {name!r} has no option {option!r}; {offer}")
    return partial(solve, **options)
