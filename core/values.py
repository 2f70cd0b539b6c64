"""The plain values that cross the core's boundary."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


class Note(NamedTuple):
    """A warning for the user: something was dropped, guessed or approximated."""

    code: str
    message: str


class ModelError(ValueError):
    """The model cannot be fitted or used as asked. The message says what to change."""


class InputsError(ModelError):
    """A fault in particular inputs, which only the caller can name.

    The message holds `{inputs}` where the names of the columns of x at `inputs` belong.
    """

    def __init__(self, message: str, inputs: list[int]) -> None:
        super().__init__(message)
        self.inputs = inputs


class RowsError(ModelError):
    """A fault in particular training rows. The message holds `{rows}` where their places belong."""

    def __init__(self, message: str, rows: list[int]) -> None:
        super().__init__(message)
        self.rows = rows


def nested(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays under a prefix, to be stored beside others."""
    return {f"{prefix}.{name}": values for name, values in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `nested`."""
    start = f"{prefix}."
    return {name[len(start) :]: v for name, v in arrays.items() if name.startswith(start)}
