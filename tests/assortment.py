"""Small models of every method, task and kind of column. The service fits each only once."""

import numpy as np

from tests.client import ok, rows_of

_rng = np.random.default_rng(0)
_a, _b, _noise = _rng.normal(size=(3, 40))
_x = np.linspace(0, 2, 8)
_gapped = np.concatenate([np.linspace(-3, -1, 15), np.linspace(1, 3, 15)])

LINE = rows_of(x=_x, y=1 + 0.7 * _x + 0.3 * _noise[:8])
SINE = rows_of(x=_gapped, y=np.sin(2 * _gapped) + 0.05 * _noise[:30])
TWO = rows_of(a=_a, b=_b, y=np.where(_a + _b + _noise > 0, "yes", "no"))
THREE = rows_of(a=_a, b=_b, y=np.where(_a > 0.3, "p", np.where(_b + _noise > 0, "q", "r")))
MIXED = rows_of(
    day=(np.datetime64("2022-01-01") + 20 * np.arange(40)).astype(str),
    kiln=_rng.choice(["A", "B", "_C"], 40),
    size=_rng.choice([1.5, 2, 4], 40),
    a=[None if index % 9 == 0 else value for index, value in enumerate(_a)],
    y=_a + 0.3 * _noise,
)

_many = np.random.default_rng(1).uniform(-2, 2, (12, 60))
SPARSE = rows_of(
    **{f"x{index}": column for index, column in enumerate(_many)},
    y=np.sin(2 * _many[3]) + _many[8] + 0.1 * np.resize(_noise, 60),
)

LINEAR = {"family": {"kind": "linear"}, "noise": {"kind": "gaussian"}}
FIXED = LINEAR | {"prior": {"precision": 2}, "noise": {"precision": 11}, "standardize": False}
_CLASSES = {"family": {"kind": "linear"}}
_NETWORK = {"family": {"kind": "network", "hidden": [5]}}
_HMC = {"inference": {"method": "hmc", "chains": 2, "warmup": 200, "draws": 200}}
_HYPOTHESES = [
    {"name": "h1", "prior": 0.1, "probabilities": ["x / 2"]},
    {"name": "$h_{2$", "prior": 0.9, "probabilities": ["1 - x / 2"]},
]
REQUESTS = {
    "blend": (SINE, {}),
    "screened": (SPARSE, {}),
    "line": (LINE, FIXED),
    "flat": (LINE, LINEAR | {"prior": {"kind": "flat"}}),
    "map": (LINE, FIXED | {"inference": {"method": "map"}}),
    "prior": ([], FIXED | _NETWORK | {"features": ["x"]}),
    "featureless": (LINE, LINEAR | {"features": []}),
    "metropolis": (LINE, FIXED | {"inference": {"method": "metropolis", "chains": 2}}),
    "hmc": (SINE, LINEAR | _NETWORK | _HMC),
    "grid": (
        LINE,
        FIXED | {"inference": {"method": "grid", "lower": -1, "upper": 2, "points": 60}},
    ),
    "importance": (LINE, FIXED | {"inference": {"method": "importance", "draws": 2000}}),
    "mixed": (MIXED, LINEAR | {"categorical": ["size"]}),
    "two classes": (TWO, _CLASSES),
    "three classes": (THREE, _CLASSES),
    "sampled classes": (THREE, _CLASSES | _HMC),
    "hypotheses": (
        rows_of(x=[0.05, 0.9, 1.2, 1.95], y=["C2", "C1", "C2", "C1"]),
        {"family": {"kind": "hypotheses", "classes": ["C1", "C2"], "hypotheses": _HYPOTHESES}},
    ),
}
NAMES = (*REQUESTS, "average")


def assorted(client, name):
    if name != "average":
        rows, fields = REQUESTS[name]
        return client.fit(rows, **fields)
    members = [client.fit(MIXED, **LINEAR, features=f)["id"] for f in (["a"], ["kiln", "a"])]
    return ok(client.post("/v1/averages", json={"model_ids": members}))
