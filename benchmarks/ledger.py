"""Results kept in benchmarks/results/, so that a run can resume, and how they are printed.

Delete a benchmark's file there to measure it afresh.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(__file__).with_name("results")


class Ledger:
    """One JSON line for each finished measurement."""

    def __init__(self, name: str) -> None:
        FOLDER.mkdir(exist_ok=True)
        self._path = FOLDER / f"{name}.jsonl"
        lines = self._path.read_text().splitlines() if self._path.exists() else []
        self.results: dict[str, Any] = dict(map(json.loads, lines))

    def get(self, key: str, measure: Callable[[], Any]) -> Any:
        """The result kept under `key`, measured now if there is none."""
        if key not in self.results:
            self.results[key] = measure()
            with self._path.open("a") as file:
                print(json.dumps([key, self.results[key]]), file=file)
        return self.results[key]


def mean_and_error(values: Sequence[float], digits: int = 2) -> str:
    """The mean ± its standard error."""
    text = f"{np.mean(values):.{digits}f}".replace("-", "−")
    if len(values) < 2:
        return text
    return f"{text} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.{digits}f}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|")
    print(flush=True)
