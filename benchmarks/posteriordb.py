"""HMC against posteriordb's reference draws from Stan, on three regressions, through the HTTP API.

    python -m benchmarks.posteriordb DATA

The coefficients get the reference's own prior. The prior on the noise σ cannot be stated:
Errorbar's is nearly flat in ln σ, which lowers σ by about a tenth of its deviation on the shortest
table. A figure is the largest difference from the reference, among the coefficients or for σ, in
units of the reference's standard deviation. The reference's own means are uncertain by 0.01 of
that; "Our error" is the largest Monte Carlo standard error of Errorbar's.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats

from benchmarks.ledger import Ledger, print_table
from benchmarks.server import Json, Service, serving

FLAT = {"family": {"kind": "linear"}, "prior": {"kind": "flat"}}
REQUESTS = {
    "kidiq-kidscore_momhsiq": FLAT,
    "mesquite-logmesquite": FLAT,
    "sblrc-blr": {
        "family": {"kind": "linear", "intercept": False},
        "prior": {"precision": 10.0**-2},
        "standardize": False,
    },
}
SAMPLING = {"noise": {"kind": "gaussian"}, "inference": {"method": "hmc", "draws": 5000}}


def differences(chains: np.ndarray, reference: Json) -> list[float]:
    """Those of one parameter's mean, deviation and outer quantiles, and the mean's own error."""
    found = chains.mean(), chains.std(), *np.quantile(chains, [0.05, 0.95])
    gaps = np.subtract(found, [reference[name] for name in ("mean", "sd", "q05", "q95")])
    return (np.abs([*gaps, array_stats.mcse(chains)]) / reference["sd"]).tolist()


def measure(service: Service, folder: Path, name: str) -> Json:
    reference = json.loads((folder / f"{name}.reference.json").read_text())
    dataset = service.upload((folder / reference["file"]).read_bytes())
    model = service.fit(dataset, reference["target"], **REQUESTS[name], **SAMPLING)
    drawn = service.http.get(f"/v1/models/{model['id']}/draws").raise_for_status().json()
    chains = dict(zip(drawn["names"], np.moveaxis(drawn["draws"], -1, 0), strict=True))
    chains["sigma"] = np.array(drawn["noise_precision"]) ** -0.5
    return {key: differences(chains[key], known) for key, known in reference["parameters"].items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "posteriordb"
    ledger, rows = Ledger("posteriordb"), []
    with serving(workers=1) as service:
        for name in REQUESTS:
            found = dict(ledger.get(name, partial(measure, service, folder, name)))
            sigma, coefficients = found.pop("sigma"), np.max(list(found.values()), axis=0)
            for part, gaps in (f"{len(found)} coefficients", coefficients), ("σ", sigma):
                rows.append([name, part, *(f"{gap:.3f}" for gap in gaps)])
    print_table(["Reference", "Of", "Mean", "Deviation", "5%", "95%", "Our error"], rows)


if __name__ == "__main__":
    main()
