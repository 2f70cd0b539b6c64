"""How long single requests take on an idle service."""

import statistics

from benchmarks.server import Json, serving
from benchmarks.service.tools import await_sampling, one_row_of, repeatable, seconds, spread, table


def start(size: float) -> Json:
    """From the command to /ready, with warm caches and an empty store."""
    with serving() as service:
        await_sampling(service, service.upload(table(100)))
    times = []
    for _ in range(max(1, round(5 * size))):
        with serving() as service:
            times.append(service.start_seconds)
    return {"median_seconds": statistics.median(times), "max_seconds": max(times)}


def cached_fit(size: float) -> Json:
    """A repeated fit, on a small table and on one of 100,000 rows."""
    result = {}
    with serving() as service:
        for rows in (100, round(100_000 * size)):
            model = service.fit(service.upload(table(rows)), "y", family={"kind": "linear"})
            with repeatable(service, "/v1/models", model["spec"]) as send:
                result[f"{rows}_rows"] = spread([seconds(send) for _ in range(200)])
    return result


def tiny_fit(size: float) -> Json:
    """From request to answer, for 20 rows given in place; each one is a new table."""
    result = {}
    with serving() as service:
        for name, fields in {"linear": {"family": {"kind": "linear"}}, "default": {}}.items():
            times = []
            for seed in range(max(3, round(20 * size))):
                columns = table(20, 5, seed=seed)
                rows = [{"x": x, "y": y} for x, y in zip(columns["x3"], columns["y"], strict=True)]
                with repeatable(
                    service, "/v1/models", {"rows": rows, "target": "y", **fields}
                ) as send:
                    times.append(seconds(send))
            result[name] = {"first_ms": 1e3 * times[0], **spread(times[1:])}
    return result


def one_row(size: float) -> Json:
    """One row from the default model of 1,000 rows, in turns with the empty route /health."""
    with serving() as service:
        model = service.fit(service.upload(table(round(1000 * size))), "y")
        path = f"/v1/models/{model['id']}/predictions"
        with (
            repeatable(service, "/health") as empty,
            repeatable(service, path, one_row_of()) as predict,
        ):
            pairs = [(seconds(empty), seconds(predict)) for _ in range(2100)][100:]
        client = [
            (
                seconds(lambda: service.http.get("/health")),
                seconds(lambda: service.predict(model, **one_row_of())),
            )
            for _ in range(1000)
        ]
    return {"bare_socket": _compared(pairs), "httpx": _compared(client)}


def _compared(pairs: list[tuple[float, float]]) -> Json:
    empty, predict = (spread(list(times)) for times in zip(*pairs, strict=True))
    return {"empty": empty, "predict": predict, "ratio": predict["median_ms"] / empty["median_ms"]}
