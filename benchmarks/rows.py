"""The rows of a CSV file, kept as text so that the service reads a part as it would the whole."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from benchmarks.server import Json, Service
from core.values import Array

# The probabilities 0.01, 0.03, …, 0.99, over which `crps` averages.
LEVELS = np.arange(1, 100, 2) / 100


@dataclass(frozen=True)
class Sheet:
    """`cells` is (rows, columns), of strings."""

    names: list[str]
    cells: Array

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open(newline="", encoding="utf-8") as file:
            names, *rows = csv.reader(file)
        return cls(names, np.array(rows, dtype=object))

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Array | slice) -> "Sheet":
        return Sheet(self.names, self.cells[rows])

    def texts(self, name: str) -> Array:
        return self.cells[:, self.names.index(name)]

    def numbers(self, name: str) -> Array:
        return self.texts(name).astype(float)

    def csv(self, without: str | None = None) -> bytes:
        kept = [name != without for name in self.names]
        text = io.StringIO()
        csv.writer(text).writerows(np.vstack([self.names, self.cells])[:, kept].tolist())
        return text.getvalue().encode()


def predict(service: Service, model: Json, sheet: Sheet) -> list[Json]:
    """Answers for the rows less their target, with the quantiles at `LEVELS` for a number."""
    summary = model["summary"]
    query: dict[str, Any] = {} if summary["classes"] else {"quantiles": LEVELS.tolist()}
    path = f"/v1/models/{model['id']}/predictions"
    content = sheet.csv(without=summary["target"])
    answers: list[Json] = service.post(path, content=content, params=query)["predictions"]
    if len(answers) != len(sheet):
        raise RuntimeError(f"{len(sheet)} rows got {len(answers)} answers.")
    return answers


def field(answers: Sequence[Json], name: str) -> Array:
    """One field of every answer, with NaN for null."""
    return np.array([answer[name] for answer in answers], dtype=float)


def crps(quantiles: Array, y: Array) -> Array:
    """Twice the mean pinball loss of each row's quantiles (rows, `LEVELS`)."""
    errors = y[:, None] - quantiles
    return np.asarray(2 * np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean(axis=1))


def covered(answers: Sequence[Json], y: Array) -> Array:
    """Whether each row lies in its interval, ends included."""
    return (field(answers, "lower") <= y) & (y <= field(answers, "upper"))
