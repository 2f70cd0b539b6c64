"""Python's, NumPy's and the data frames' values as the service's JSON."""

import math
import sys
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any

from errorbar._records import Record


def jsonable(value: Any) -> Any:
    """A cell, or a field of a request. Whatever stands for no value becomes None."""
    kind = type(value)
    if value is None or kind is str or kind is bool:
        return value
    if kind is float:
        # As text, infinity gets the service's warning. As null it would pass for unknown.
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if kind is int:
        return value if abs(value) <= 2**53 else str(value)
    if isinstance(value, Record):
        return value.id
    if isinstance(value, Mapping):
        return {str(name): jsonable(each) for name, each in value.items()}
    if isinstance(value, Enum):
        return jsonable(value.value)
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.generic | numpy.ndarray):
        return jsonable(_without_numpy(value))
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Real | Decimal):
        return jsonable(int(value) if isinstance(value, Integral) else float(value))
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [jsonable(each) for each in value]
    return str(value)


def as_floats(values: Any) -> Any:
    """A NumPy array in 64 bits. Narrower floats go through text, so that 0.1 stays 0.1."""
    narrow = values.dtype.kind == "f" and values.dtype.itemsize < 8
    return (values.astype(str) if narrow else values).astype(float)


def _without_numpy(values: Any) -> Any:
    match values.dtype.kind:
        case "f":
            values = as_floats(values)
        case "M" | "m":  # In nanoseconds they would come out as whole numbers.
            values = values.astype(f"{values.dtype.kind}8[us]")
        case "S":
            values = values.astype(str)
    return values.tolist()
