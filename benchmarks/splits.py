"""The UCI regression tables and their standard 90/10 splits (Hernández-Lobato & Adams 2015)."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

TARGET = "target"
# How many of each table's splits are run.
SPLITS = {
    "yacht": 20,
    "energy": 20,
    "concrete": 20,
    "wine": 20,
    "kin8nm": 3,
    "power": 3,
    "naval": 3,
    "protein": 3,
}


class Rows(NamedTuple):
    names: list[str]
    x: np.ndarray
    y: np.ndarray

    def columns(self) -> dict[str, np.ndarray]:
        """As `Service.upload` takes them."""
        return dict(zip(self.names, self.x.T, strict=True)) | {TARGET: self.y}

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.names, self.x[rows], self.y[rows])


def table(data: Path, name: str) -> Rows:
    with open(data / "uci" / f"{name}.csv") as file:
        *names, _ = file.readline().strip().split(",")
        values = np.loadtxt(file, delimiter=",")
    return Rows(names, values[:, :-1], values[:, -1])


def split(data: Path, name: str, number: int) -> tuple[Rows, Rows]:
    """The training rows and the test rows."""
    rows = table(data, name)
    test = np.array(json.loads((data / "uci" / f"{name}.splits.json").read_text())["test"][number])
    return rows.take(np.setdiff1d(np.arange(len(rows.y)), test)), rows.take(test)
