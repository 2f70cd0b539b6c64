"""What questions share: their limit, and cells given outside a table."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from app.errors import Fault, InvalidError, past_limit
from app.modelling.costs import Cost, need, row_seconds
from app.modelling.stored import StoredModel
from app.settings import MIB, variable
from app.tables.options import TableLimits
from app.tables.reading import table_from_rows
from app.tables.table import Expected, Table

_ROW_SECONDS, _QUESTION_BYTES = 5e-6, 48 * MIB


def check_limit(
    count: int, limit: int, setting: str, pointer: str, start: str, advice: str
) -> None:
    """`start` says what there would be `count` of."""
    if count > limit:
        statement = f"{start}, past the limit of {limit:,}. {advice}"
        raise InvalidError.at(pointer, past_limit(statement, variable(setting), limit, count=count))


def check_rows(model: StoredModel, rows: int, most: int, pointer: str, advice: str) -> None:
    """Before a question evaluates a model at up to so many rows."""
    start = f"This may evaluate a model at {rows:,} rows"
    check_limit(rows, most, "max_question_rows", pointer, start, advice)
    # Questions thin a model's draws, or work from its means.
    size = _QUESTION_BYTES * min(1 + len(model.classes) / 6, 6)
    need(Cost("question", rows * min(row_seconds(model), _ROW_SECONDS), size))


def token(name: str) -> str:
    """A name as a part of a JSON pointer."""
    return name.replace("~", "~0").replace("/", "~1")


def read_cells(
    rows: Sequence[Mapping[str, Any]],
    expected: tuple[Expected, ...],
    pointer: Callable[[int, str], str],
) -> Table:
    """As a model reads rows. `pointer` says where in the request a row's column, a `token`, was."""
    try:
        return table_from_rows(rows, TableLimits(), expected, sure=True)
    except InvalidError as error:
        faults = []
        for fault in error.faults:
            row, _, name = fault.pointer.removeprefix("/rows/").partition("/")
            faults.append(Fault(fault.note, pointer(int(row), name)))
        raise InvalidError(error.note, faults) from error
