"""How time and memory grow from 10,000 to 100,000 rows, with the default request."""

import time

import numpy as np

from benchmarks.server import Json, serving, to_csv
from benchmarks.service.tools import memory, peaks, sampled, seconds, table

STEPS = ("upload", "fit", "predict")


def _in_groups(columns: Json) -> Json:
    """Of 50 rows each, so that the levels grow with the rows."""
    level = np.arange(len(columns["y"])) // 50
    return {"y": columns["y"] + 2 * np.sin(level**2.0), "g": np.char.add("g", level.astype(str))}


# The columns to change in Friedman's table, and the request.
KINDS = {
    "count": (lambda c: {"y": np.floor(np.exp(c["y"] / 8 - 0.5)).astype(int)}, {}),
    "nonnegative": (lambda c: {"y": np.maximum(c["y"] - 12, 0).round(3)}, {}),
    "bounded": (lambda c: {"y": (c["y"] / 20).clip(0, 1).round(4)}, {}),
    "censored": (lambda c: {"y": np.where(c["y"] < 10, "<10", c["y"].astype(str))}, {}),
    "ordinal": (
        lambda c: {"y": np.digitize(c["y"], [10, 14, 18])},
        {"outcome": {"kind": "ordinal", "levels": [0, 1, 2, 3]}},
    ),
    "curve": (
        lambda c: {},
        {"family": {"kind": "curve", "formula": "a*sin(b*x0*x1) + c*(x2 - d)^2 + f*x3 + g*x4"}},
    ),
    "group": (_in_groups, {"group": "g"}),
    "time": (lambda c: {"t": np.arange(len(c["y"]))}, {"time": "t"}),
}


def rows(size: float) -> Json:
    """Upload, fit and predict at 10,000 and 100,000 rows of 8 features."""
    return _growth(size, features=8, classes=0)


def features(size: float) -> Json:
    """The same with 200 features."""
    return _growth(size, features=200, classes=0)


def classes(size: float) -> Json:
    """The same with 20 classes."""
    return _growth(size, features=8, classes=20)


def kinds(size: float) -> Json:
    """The same for each other kind of outcome, for a curve, for groups and for time."""
    return {name: _growth(size, 8, 0, name) for name in KINDS}


def _growth(size: float, features: int, classes: int, kind: str = "") -> Json:
    small, large = (_job(round(n * size), features, classes, kind) for n in (10_000, 100_000))
    ratios = {step: large[f"{step}_seconds"] / small[f"{step}_seconds"] for step in STEPS}
    return {"small": small, "large": large, "ratios": ratios}


def _job(rows: int, features: int, classes: int, kind: str) -> Json:
    """On a service of its own, so that its peaks owe nothing to an earlier job."""
    change, request = KINDS.get(kind, (lambda columns: {}, {}))
    tables = (table(rows, features, classes, seed) for seed in (0, 1))
    file, unseen = (to_csv(columns | change(columns)) for columns in tables)
    with serving(workers=1) as service:
        warm = service.upload(table(100, features, classes))
        service.predict(service.fit(warm, "y", family={"kind": "linear"}), dataset_id=warm)
        with sampled(lambda: memory(service), 0.05) as sizes:
            started = time.perf_counter()
            dataset = service.upload(file)
            uploaded = time.perf_counter()
            model = service.fit(dataset, "y", **request)
            fitted = time.perf_counter()
            path = f"/v1/models/{model['id']}/predictions"
            predict = seconds(lambda: service.http.post(path, content=unseen).raise_for_status())
    times = zip(STEPS, (uploaded - started, fitted - uploaded, predict), strict=True)
    return {"rows": rows, **{f"{step}_seconds": taken for step, taken in times}, **peaks(sizes)}
