"""How time and memory grow from 10,000 to 100,000 rows, with the default request."""

import time

from benchmarks.server import Json, serving, to_csv
from benchmarks.service.tools import memory, peaks, sampled, seconds, table

STEPS = ("upload", "fit", "predict")


def rows(size: float) -> Json:
    """Upload, fit and predict at 10,000 and 100,000 rows of 8 features."""
    return _growth(size, features=8, classes=0)


def features(size: float) -> Json:
    """The same with 200 features."""
    return _growth(size, features=200, classes=0)


def classes(size: float) -> Json:
    """The same with 20 classes."""
    return _growth(size, features=8, classes=20)


def _growth(size: float, features: int, classes: int) -> Json:
    small, large = (_job(round(n * size), features, classes) for n in (10_000, 100_000))
    ratios = {step: large[f"{step}_seconds"] / small[f"{step}_seconds"] for step in STEPS}
    return {"small": small, "large": large, "ratios": ratios}


def _job(rows: int, features: int, classes: int) -> Json:
    """On a service of its own, so that its peaks owe nothing to an earlier job."""
    file, unseen = (to_csv(table(rows, features, classes, seed)) for seed in (0, 1))
    with serving() as service:
        warm = service.upload(table(100, features, classes))
        service.predict(service.fit(warm, "y", family={"kind": "linear"}), dataset_id=warm)
        with sampled(lambda: memory(service), 0.05) as sizes:
            started = time.perf_counter()
            dataset = service.upload(file)
            uploaded = time.perf_counter()
            model = service.fit(dataset, "y")
            fitted = time.perf_counter()
            path = f"/v1/models/{model['id']}/predictions"
            predict = seconds(lambda: service.http.post(path, content=unseen).raise_for_status())
    times = zip(STEPS, (uploaded - started, fitted - uploaded, predict), strict=True)
    return {"rows": rows, **{f"{step}_seconds": taken for step, taken in times}, **peaks(sizes)}
