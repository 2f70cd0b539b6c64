"""Models that earlier releases stored, rewritten in today's format as they are read."""

import json
from typing import Any

import numpy as np

from core.values import Arrays, nested, under

FORMAT = 2


def upgraded(description: dict[str, Any], arrays: Arrays) -> Arrays:
    """The arrays of a stored model, whatever its `format`. The first had no such field."""
    if description.get("format", 1) == FORMAT:
        return arrays
    result = dict(arrays)
    for index, part in enumerate(description["parts"]):
        for number, kind in enumerate(arrays[f"part{index}.kinds"].tolist()):
            if kind != "hypotheses":
                prefix = f"part{index}.member{number}"
                old = {name: result.pop(f"{prefix}.{name}") for name in under(prefix, arrays)}
                result |= nested(prefix, _member(kind, old, part["encoder"]["target"]))
    return result


def _member(kind: str, old: Arrays, target: dict[str, Any]) -> Arrays:
    """In format 1, parts had no `kind`, and the encoder scaled the target."""
    model = json.loads(old["model"].item())
    function = model["network"] | {"kind": "network" if model["network"]["hidden"] else "linear"}
    likelihood = model["likelihood"] | {"kind": "classes" if target["classes"] else "numbers"}
    warp = {"kind": "none", "centre": target["centre"], "scale": target["scale"]}
    new = old | {"model": np.array(json.dumps([function, likelihood, warp]))}
    if kind != "gaussian":
        noise = np.stack([new.pop("noise_precision"), new.pop("noise_dof")], axis=-1)
        return new | {"parameters": noise[..., : 1 if target["classes"] else 2]}
    names = [f"unit_roots{layer}" for layer in range(len(function["hidden"]) + 1)]
    roots = [new.pop(name) for name in ("root", *names) if name in new]
    covariance = "" if not roots else "dense" if "root" in old else "by_unit"
    new |= {f"covariance.root{layer}": root for layer, root in enumerate(roots)}
    return new | {"covariance_kind": np.array(covariance)}
