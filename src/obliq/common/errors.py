"""The one error that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class InputError(ValueError):
    """Input that obliq cannot use. Its text names the file, the line and the cause."""

    def __init__(
        self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(cause, path, line)
        self.cause = cause
        self.path = path
        self.line = line

    def __str__(self) -> str:
        place = [] if self.path is None else [str(self.path)]
        if place == ["-"]:
            place = ["standard input"]
        if self.line is not None:
            place.append(f"line {self.line}")
        return f"{', '.join(place)}: {self.cause}" if place else self.cause


@contextmanager
def blame(path: str | PathLike[str]) -> Iterator[None]:
    """Name `path` in any `InputError` of the block that names no file."""
    try:
        yield
    except InputError as error:
        if error.path is not None:
            raise
        raise type(error)(error.cause, path, error.line) from None
