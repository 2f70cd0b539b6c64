"""Check the running service against reference answers: NIST's regressions and Pima's evidence.

python -m benchmarks.certified DATA

DATA holds nist/certified.json and classification/evidence.json, with the tables that they name.
The exit status is 1 if any check fails.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.server import Json, Service, serving

LEAST_DIGITS = 6
MOST_DIGITS = 15
# Where 0 is certified, the answer must be below this share of the coefficient it belongs to.
ROUNDING = 1e-8
PIMA_DRAWS = 200_000


def digits(found: list[float], certified: list[float]) -> float:
    """The fewest significant digits in which any pair agrees: NIST's log relative error."""
    error = np.max(np.abs(np.subtract(found, certified) / np.array(certified)))
    return float(-np.log10(max(error, 10.0**-MOST_DIGITS)))


def posterior(service: Service, model: Json) -> Json:
    return service.http.get(f"/v1/models/{model['id']}/posterior").raise_for_status().json()


def nist(service: Service, folder: Path) -> Iterator[bool]:
    print("| Set | Coefficients | Their deviations | Residual deviation |\n|---|---|---|---|")
    for name, certified in json.loads((folder / "certified.json").read_text()).items():
        powers = [int(term[2:]) for term in certified["terms"] if term.startswith("x^")]
        family = {"kind": "linear"}
        if len(powers) == len(certified["terms"]):
            family = {"kind": "polynomial", "degree": max(powers), "intercept": 0 in powers}
        dataset = service.upload((folder / certified["file"]).read_bytes())
        model = service.fit(dataset, "y", family=family, prior={"kind": "flat"})
        found, residual = posterior(service, model), model["summary"]["noise_precision"] ** -0.5
        scores = [digits(found["mean"], certified["coefficients"])]
        if certified["residual_sd"]:
            scores.append(digits(found["sd"], certified["coefficient_sd"]))
            scores.append(digits([residual], [certified["residual_sd"]]))
            zeros, worst = [], 0.0
        else:
            worst = float(np.max(np.divide(found["sd"], np.abs(certified["coefficients"]))))
            zeros = [f"0 to {worst:.0e} of the coefficient", f"0 to {residual:.0e}"]
        print("|", " | ".join([name, *(f"{score:.1f}" for score in scores), *zeros]), "|")
        yield min(scores) >= LEAST_DIGITS and worst < ROUNDING


def pima(service: Service, data: Path) -> Iterator[bool]:
    reference = json.loads((data / "classification/evidence.json").read_text())["pima"]
    dataset = service.upload((data / reference["file"]).read_bytes())
    print("\n| Features | α | Laplace | Reference | Importance | Reference |\n" + "|---" * 6 + "|")
    for fits in (reference["model1"], reference["model2"]):
        for alpha in (0.01, 1.0):
            known, features = fits[f"tau={alpha}"], fits["columns"][1:]
            spec = {"family": {"kind": "linear"}, "prior": {"precision": alpha}}
            spec |= {"features": features, "standardize": False}
            laplace = service.fit(dataset, "diabetes", **spec)
            inference = {"method": "importance", "draws": PIMA_DRAWS}
            sampled = service.fit(dataset, "diabetes", **spec, inference=inference)
            first, second = (model["summary"]["log_evidence"] for model in (laplace, sampled))
            own_error = sampled["diagnostics"]["log_evidence_se"]
            expected = known["log_evidence_importance_sampling"]
            print(
                f"| {', '.join(features)} | {alpha} | {first:.4f} | "
                f"{known['log_evidence_laplace']:.4f} | {second:.4f} ± {own_error:.4f} | "
                f"{expected:.4f} ± {known['is_standard_error']:.4f} |"
            )
            yield abs(first - known["log_evidence_laplace"]) < 1e-5
            yield abs(second - expected) < 4 * np.hypot(own_error, known["is_standard_error"])
            yield np.allclose(posterior(service, laplace)["mode"], known["map"], atol=1e-6)
            yield np.allclose(
                posterior(service, sampled)["mean"], known["posterior_mean"], atol=2e-3
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds nist/ and classification/")
    data = parser.parse_args().data
    with serving(workers=1) as service:
        checks = [*nist(service, data / "nist"), *pima(service, data)]
    print(f"\n{sum(checks)} of {len(checks)} checks hold.")
    sys.exit(not all(checks))


if __name__ == "__main__":
    main()
