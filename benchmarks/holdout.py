"""Fit some rows and score each of the others, by Errorbar over HTTP or by a peer in process.

Both give each test row's `log_density` and `squared_error`, so that methods can be compared row by
row, and the `seconds` and `cpu_seconds` from the training rows to the last prediction.
"""

import time
from collections.abc import Callable, Sequence

import numpy as np
import psutil
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.preprocessing import StandardScaler

from benchmarks.server import Json, Service
from benchmarks.splits import TARGET, Rows

# A peer fits standardised rows. It predicts the means and deviations of an even mixture of
# Gaussians, as (components, rows) arrays, or of one Gaussian.
Predictor = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
Peer = Callable[[np.ndarray, np.ndarray], Predictor]


def _cpu_seconds(service: Service) -> float:
    """Spent so far by this process and all of the service's."""
    api = psutil.Process(service.pid)
    processes = api, *api.children(recursive=True)
    return time.process_time() + sum(sum(process.cpu_times()[:2]) for process in processes)


def predictions(service: Service, train: Rows, test: Rows, request: Json) -> list[Json]:
    model = service.fit(service.upload(train.columns()), TARGET, **request)
    answers = service.predict(model, dataset_id=service.upload(test.columns()))
    service.delete(model)
    return answers


def by_errorbar(service: Service, train: Rows, test: Rows, request: Json) -> Json:
    began, used = time.perf_counter(), _cpu_seconds(service)
    answers = predictions(service, train, test, request)
    return {
        "seconds": time.perf_counter() - began,
        "cpu_seconds": _cpu_seconds(service) - used,
        "log_density": [answer["log_density"] for answer in answers],
        "squared_error": np.square([answer["mean"] for answer in answers] - test.y).tolist(),
    }


def by_peer(fit: Peer, train: Rows, test: Rows, timed_rows: int = 0) -> Json:
    """`row_seconds` are the times to predict each of the first `timed_rows` test rows alone."""
    began, used = time.perf_counter(), time.process_time()
    scaler, centre, scale = StandardScaler().fit(train.x), train.y.mean(), train.y.std()
    predict = fit(scaler.transform(train.x), (train.y - centre) / scale)
    x = scaler.transform(test.x)
    means, deviations = (np.atleast_2d(part).astype(float) * scale for part in predict(x))
    errors = test.y - centre - means
    densities = logsumexp(norm.logpdf(errors, scale=deviations), axis=0) - np.log(len(means))
    result = {
        "seconds": time.perf_counter() - began,
        "cpu_seconds": time.process_time() - used,
        "log_density": densities.tolist(),
        "squared_error": np.square(errors.mean(axis=0)).tolist(),
        "row_seconds": [],
    }
    for row in x[:timed_rows]:
        began = time.perf_counter()
        predict(row[None])
        result["row_seconds"].append(time.perf_counter() - began)
    return result


def pooled(results: Sequence[Json], field: str = "log_density") -> np.ndarray:
    """One field of several results, end to end."""
    return np.hstack([result[field] for result in results])
