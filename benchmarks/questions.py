"""The answers of three studies, and the time that questions take, through the HTTP API.

    python -m benchmarks.questions DATA

Times are the service's CPU seconds, the least of three, for default models of 500 rows and 10
features, beside that of predicting 1,000 rows. Each optimum is set beside the best of 20,000 random
rows, by the models' own predictions.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks.server import Json, Service, serving

LEAST_SQUARES = {"noise": {"kind": "gaussian"}, "prior": {"kind": "flat"}}
NAMES = [f"x{i}" for i in range(10)]
LIMIT = 3.0


def studies(service: Service, folder: Path) -> Json:
    table = service.upload((folder / "formaldehyde.csv").read_bytes())
    line = service.fit(table, "optden", family={"kind": "linear"}, **LEAST_SQUARES)
    request = {"feature": "carb", "readings": [0.5]}
    carb = service.post(f"/v1/models/{line['id']}/inversions", json=request)
    found: Json = {"formaldehyde": [round(carb[k], 4) for k in ("median", "lower", "upper")]}

    table = service.upload((folder / "training_trial.csv").read_bytes())
    for kind in ("linear", "auto"):
        model = service.fit(table, "re78", family={"kind": kind})
        reply = service.post(f"/v1/models/{model['id']}/effects", json={"feature": "treat"})
        found[f"training_trial, {kind}"] = [round(reply["effects"][0][k]) for k in ("mean", "sd")]

    table = service.upload((folder / "reactor.csv").read_bytes())
    family = {"kind": "polynomial", "degree": 2, "interactions": True}
    made, thick = (
        service.fit(table, target, features=["time", "temp"], family=family, **LEAST_SQUARES)["id"]
        for target in ("yield", "visc")
    )
    for name, constraints in ("reactor", []), ("visc < 68", [{"model_id": thick, "below": 68}]):
        body = {"objective": {"model_id": made, "goal": "maximize"}, "constraints": constraints}
        (best,) = service.post("/v1/optima", json=body)["optima"]
        found[name] = np.round([*best["row"].values(), best["prediction"]["mean"]], 2).tolist()
    return found


def seconds(service: Service, path: str, body: Json | None) -> tuple[float, httpx.Response]:
    process, each = psutil.Process(service.pid), []
    for _ in range(3):
        before = sum(process.cpu_times()[:2])
        reply = service.http.request("POST" if body is not None else "GET", path, json=body)
        each.append(sum(process.cpu_times()[:2]) - before)
    return round(min(each), 2), reply.raise_for_status()


def times(service: Service) -> Json:
    rng = np.random.default_rng(0)
    x, noise = rng.random((10, 500)), rng.normal(size=(2, 500))
    friedman = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    stepped = 3 * x[3] + 2 * x[0] ** 2 + x[5] + 2 * (x[6] > 0.5)
    columns = dict(zip(NAMES, x, strict=True))
    first, second = (
        service.fit(service.upload(columns | {"y": y}), "y")
        for y in (friedman + noise[0], stepped + 0.3 * noise[1])
    )
    places = rng.uniform(x.min(axis=1), x.max(axis=1), (20_000, 10)).tolist()
    rows = [dict(zip(NAMES, row, strict=True)) for row in places]
    means = np.array([each["mean"] for each in service.predict(first, rows=rows)])
    over = [
        p["probability_above"][0] for p in service.predict(second, rows=rows, thresholds=[LIMIT])
    ]

    route, row = f"/v1/models/{first['id']}", dict.fromkeys(NAMES[:3] + NAMES[4:], 0.6)
    objective = {"objective": {"model_id": first["id"], "goal": "maximize"}}
    constrained = objective | {"constraints": [{"model_id": second["id"], "below": LIMIT}]}
    unknown: dict[str, Any] = {"feature": "x3", "row": row}
    questions = {
        "1,000 predictions": (f"{route}/predictions", {"rows": rows[:1000]}),
        "all effects": (f"{route}/effects", {}),
        "1 effect": (f"{route}/effects", {"feature": "x3"}),
        "1 explanation": (f"{route}/explanations", {"rows": rows[:1]}),
        "10 explanations": (f"{route}/explanations", {"rows": rows[:10]}),
        "report": (f"{route}/report", None),
        "1 reading": (f"{route}/inversions", unknown | {"readings": [18]}),
        "5 readings": (f"{route}/inversions", unknown | {"readings": [17, 17.5, 18, 18.5, 19]}),
        "optimum": ("/v1/optima", objective),
        "constrained optimum": ("/v1/optima", constrained),
        "learn 10": (f"{route}/suggestions", {"bounds": {}, "count": 10}),
        "maximize 10": (f"{route}/suggestions", {"bounds": {}, "count": 10, "goal": "maximize"}),
    }
    timed = {name: seconds(service, *question) for name, question in questions.items()}
    random = {"optimum": means.max(), "constrained optimum": means[np.less(over, 0.2)].max()}
    return {
        "seconds": {name: time for name, (time, _) in timed.items()},
        "found, and at random": {
            name: np.round(
                [timed[name][1].json()["optima"][0]["prediction"]["mean"], best], 2
            ).tolist()
            for name, best in random.items()
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder that holds studies/")
    folder = parser.parse_args().data / "studies"
    with serving(workers=1) as service:
        print(json.dumps(studies(service, folder)), flush=True)
        print(json.dumps(times(service)))


if __name__ == "__main__":
    main()
