"""Write `stores/VERSION/`: a model of each method, a name, an exported file, and their answers.

    python -m tests.system.make_store

Run it once for a release that adds a method or changes a stored format. A released version's
folder is never written again: later versions have to open it as it is.
"""

import json
import sys
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np

from app.main import create_app
from app.settings import Settings
from app.storage.store import Store
from tests.client import Client, ok, rows_of
from tests.threads import ThreadExecutor

STORES = Path(__file__).with_name("stores")
EXPORTED_MODEL, EXPORTED_FILE = "average", "average.errorbar"

LINEAR = {"features": ["x"], "family": {"kind": "linear"}}
FIXED = LINEAR | {
    "prior": {"kind": "gaussian", "precision": 1},
    "noise": {"kind": "gaussian", "precision": 4},
}
NETWORK = {"features": ["x", "kiln"], "family": {"kind": "network", "hidden": [2]}}
CURVE = {"kind": "curve", "formula": "a*sin(w*x)", "parameters": {"w": {"lower": 0, "upper": 3}}}
SHORT = {"chains": 2, "warmup": 100, "draws": 50}
HYPOTHESES = {
    "kind": "hypotheses",
    "classes": ["no", "yes"],
    "hypotheses": [
        {"name": "falls", "prior": 0.5, "probabilities": ["1 / (1 + exp(x))"]},
        {"name": "flat", "prior": 0.5, "probabilities": ["0.5"]},
    ],
}
REQUESTS = {
    "default": {"features": ["x", "kiln", "day"]},
    "map": {
        "features": ["x"],
        "family": {"kind": "polynomial", "degree": 2},
        "prior": {"kind": "flat"},
        "inference": {"method": "map"},
    },
    "laplace": NETWORK | {"noise": {"kind": "heteroscedastic"}},
    "laplace, two classes": NETWORK | {"target": "passed"},
    "laplace, three classes": LINEAR | {"target": "kiln"},
    "metropolis": LINEAR
    | {"noise": {"kind": "student_t"}, "inference": {"method": "metropolis", **SHORT}},
    "hmc": NETWORK | {"inference": {"method": "hmc", **SHORT}},
    "grid": FIXED | {"inference": {"method": "grid", "lower": -2, "upper": 2, "points": 21}},
    "importance": FIXED | {"inference": {"method": "importance", "draws": 200}},
    "default, classes": {"features": ["x"], "target": "passed"},
    "process": {"features": ["x"], "family": {"kind": "gaussian_process"}},
    "count": LINEAR | {"target": "cracks", "outcome": {"kind": "count", "transform": "log"}},
    "ordinal": LINEAR | {"target": "cracks", "outcome": {"kind": "ordinal", "levels": [0, 1, 2]}},
    "censored": LINEAR | {"censored": {"column": "passed", "value": "yes"}},
    "groups": LINEAR | {"group": "kiln"},
    "time": {"features": ["x", "day"], "time": "day"},
    "curve": {"family": CURVE},
    "curve, groups": {"family": CURVE, "group": "kiln"},
    "curve, sampled": {"family": CURVE, "inference": {"method": "hmc", **SHORT}},
    "exact": {"target": "passed", "features": ["x"], "family": HYPOTHESES},
}
# A plain row, one far outside the data, one with a gap, and one with a new category.
ASKED = [
    {"x": 0.3, "kiln": "A", "day": "2024-01-10", "y": 0.5},
    {"x": 6.0, "kiln": "B", "day": "2024-03-01"},
    {"x": -1.0, "kiln": None, "day": "2024-01-02"},
    {"x": 1.0, "kiln": "Z", "day": "2024-01-20"},
]


def table():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 45).round(3)
    return rows_of(
        x=x,
        kiln=list("ABC") * 15,
        day=(np.datetime64("2024-01-01") + np.arange(45)).astype(str),
        y=(np.sin(x) + 0.2 * rng.normal(size=45)).round(3),
        passed=np.where(x + rng.normal(size=45) > 0, "yes", "no"),
        cracks=rng.poisson(np.exp(x / 2)).clip(0, 2),
    )


def record(client):
    """Fit the models, and return their answers as a list of requests and replies."""
    dataset = ok(client.post("/v1/datasets?name=kilns", json={"rows": table()}), 201)
    models = {}
    for name, fields in REQUESTS.items():
        request = {"dataset_id": dataset["id"], "target": "y"} | fields
        models[name] = ok(client.post("/v1/models?wait=300", json=request))
    members = [models[name]["id"] for name in ("default", "hmc")]
    average = {"model_ids": members, "weights": "stacking"}
    models["average"] = ok(client.post("/v1/averages", json=average))

    for name in "default", EXPORTED_MODEL:
        ok(client.put("/v1/names/live", json={"model_id": models[name]["id"]}))

    calls = [
        ("dataset", "GET", f"/v1/datasets/{dataset['id']}", None),
        ("name", "GET", "/v1/names/live", None),
        ("name", "POST", "/v1/models/live/predictions", {"rows": ASKED}),
    ]
    for name, model in models.items():
        assert model["status"] == "succeeded", (name, model["error"])
        path = f"/v1/models/{model['id']}"
        rows = ASKED[:2] if "three" in name else ASKED
        calls.append((name, "GET", path, None))
        calls.append((name, "POST", f"{path}/predictions", {"rows": rows}))
        calls.append((name, "POST", f"{path}/evaluations", {"dataset_id": dataset["id"]}))
    return [
        {"name": name, "method": method, "path": path, "body": body}
        | {"reply": ok(client.request(method, path, json=body))}
        for name, method, path, body in calls
    ]


def main():
    folder = STORES / version("errorbar")
    if folder.exists():
        sys.exit(f"{folder} exists. Raise the version, or delete it if it was never released.")
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(data_dir=scratch, database_url=None, api_keys=())
        app = create_app(settings, ThreadExecutor(settings))
        with Client(app, base_url="http://127.0.0.1") as client:
            calls = record(client)
            exported = client.get("/v1/models/live/export?rows=true").raise_for_status().content
        folder.mkdir(parents=True)
        (folder / EXPORTED_FILE).write_bytes(exported)
        with closing(Store(settings)) as store:
            store.database.copy_to(folder / "errorbar.db")
    (folder / "answers.json").write_text("[\n" + ",\n".join(map(json.dumps, calls)) + "\n]\n")
    print(f"Wrote {folder}")


if __name__ == "__main__":
    main()
