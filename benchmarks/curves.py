"""Check curves through the running service: NIST's problems, simulated curves, coverage and speed.

python -m benchmarks.curves DATA [PART ...]

DATA holds curves/certified.json and studies/, with their tables. The parts are nist, studies,
search, coverage and speed; the last two need lmfit and emcee. It exits with 1 if a check fails.
"""

import argparse
import json
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import curve_fit

from benchmarks.certified import digits
from benchmarks.server import Json, Service, serving
from core.formula import parse

Checks = Iterator[bool]


class Simulated(NamedTuple):
    """A formula of x, the bounds that its truths are drawn between, and its noise's range."""

    formula: str
    x: np.ndarray
    bounds: dict[str, tuple[float, float]]
    noise: tuple[float, float]

    def function(self) -> Callable[..., Any]:
        """Of x and then each parameter, in plain NumPy, as a peer's user would write it."""
        text = self.formula.replace("^", "**")
        return eval(f"lambda x, {', '.join(self.bounds)}: {text}", dict(vars(np)))

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        truth = rng.uniform(*np.transpose(list(self.bounds.values())))
        sd = np.exp(rng.uniform(*np.log(self.noise)))
        return truth, self.function()(self.x, *truth) + sd * rng.normal(size=len(self.x))

    def family(self) -> Json:
        given = {name: {"lower": low, "upper": high} for name, (low, high) in self.bounds.items()}
        return curve(self.formula, given)


SMALL = {
    "four-parameter logistic": Simulated(
        "bottom + (top - bottom)/(1 + (ec50/x)^hill)",
        np.geomspace(0.03, 30, 12),
        {"bottom": (0, 20), "top": (60, 140), "ec50": (0.2, 10), "hill": (0.5, 3)},
        (2, 10),
    ),
    "double exponential": Simulated(
        "a*exp(-fast*x) + b*exp(-slow*x)",
        np.geomspace(0.1, 12, 14),
        {"a": (1, 10), "fast": (0.6, 4), "b": (1, 10), "slow": (0.03, 0.6)},
        (0.05, 0.4),
    ),
}
_X = np.linspace(0.2, 20, 80)
SEARCHED = SMALL | {
    "damped wave": Simulated(
        "a*exp(-k*x)*sin(w*x + p) + c",
        _X,
        {"a": (2, 9), "k": (0.02, 0.3), "w": (0.5, 9), "p": (-3, 3), "c": (-5, 5)},
        (0.05, 0.5),
    ),
    "three peaks": Simulated(
        " + ".join(f"a{k}/(1 + ((x - m{k})/w{k})^2)" for k in "123") + " + c",
        _X,
        {n + k: b for k in "123" for n, b in (("a", (2, 9)), ("m", (2, 18)), ("w", (0.3, 1.5)))}
        | {"c": (0, 3)},
        (0.03, 0.2),
    ),
    "Gompertz": Simulated(
        "a*exp(-b*exp(-k*x))", _X, {"a": (5, 90), "b": (2, 40), "k": (0.2, 1.5)}, (0.1, 2)
    ),
    "two waves": Simulated(
        "a*sin(v*x + p) + b*sin(w*x + q)",
        _X,
        {"a": (1, 5), "v": (0.3, 3), "p": (-3, 3), "b": (1, 5), "w": (3, 10), "q": (-3, 3)},
        (0.1, 0.8),
    ),
    "substrate inhibition": Simulated(
        "v*x/(k + x + x^2/i)", _X, {"v": (5, 90), "k": (0.5, 5), "i": (2, 40)}, (0.05, 0.5)
    ),
    "stretched exponential": Simulated(
        "a*exp(-(x/t)^b) + c",
        _X,
        {"a": (5, 50), "t": (1, 10), "b": (0.4, 2.5), "c": (-5, 5)},
        (0.05, 0.5),
    ),
}


def curve(formula: str, parameters: Json | None = None) -> Json:
    return {"kind": "curve", "formula": formula, "parameters": parameters or {}}


def read(service: Service, model: Json, field: str, names: list[str]) -> np.ndarray:
    posterior = service.get(f"/v1/models/{model['id']}/posterior")
    return np.array([posterior[field][posterior["names"].index(name)] for name in names])


def squares(service: Service, model: Json, formula: str, table: Json) -> float:
    """The sum of squared residuals at the mode."""
    parsed, names = parse(formula), [each["name"] for each in model["summary"]["parameters"]]
    known = table | dict(zip(names, read(service, model, "mode", names), strict=True))
    values = parsed.broadcast([np.asarray(known[each.name]) for each in parsed.variables])
    return float(np.square(values - table["y"]).sum())


def nist(service: Service, data: Path, _: int) -> Checks:
    print(
        "| Problem | Estimates | Deviations | From start 1 | No start | CPU s |\n"
        + "|---" * 6
        + "|"
    )
    seconds, reached = [], 0
    for name, known in json.loads((data / "curves/certified.json").read_text()).items():
        path, names = data / f"curves/{name}.csv", known["names"]
        rows = np.genfromtxt(path, delimiter=",", names=True)
        table, dataset = {n: rows[n] for n in rows.dtype.names}, service.upload(path.read_bytes())
        starts = [zip(names, known[f"start{k}"], strict=True) for k in "21"] + [()]
        second, first, none = (
            service.fit(
                dataset, "y", family=curve(known["formula"], {n: {"start": v} for n, v in s})
            )
            for s in starts
        )
        estimates = digits(read(service, second, "mode", names), known["estimate"])
        deviations = digits(read(service, second, "sd", names), known["sd"])
        # An exact fit's sum of squares is rounding.
        most = known["rss"] * (1 + 1e-6) + 1e-26 * np.sum(table["y"] ** 2)
        found = [squares(service, each, known["formula"], table) <= most for each in (first, none)]
        seconds.append(none["summary"]["cpu_seconds"])
        reached += found[1]
        cells = [f"{estimates:.1f}", f"{deviations:.1f}", *map(str, found), f"{seconds[-1]:.2f}"]
        print("|", " | ".join([name, *cells]), "|")
        yield estimates >= 6 and (deviations >= 4 or known["rss"] < 1e-20) and found[0]
    print(
        f"\nNo start: {reached} reached; CPU {np.median(seconds):.2f} s, at most {max(seconds):.2f}"
    )
    yield reached >= 25 and np.median(seconds) < 1 and max(seconds) < 20


def studies(service: Service, data: Path, _: int) -> Checks:
    whole, formula = (data / "studies/puromycin.csv").read_bytes(), "Vmax*conc/(Km + conc)"
    treated = b"\n".join(line for line in whole.splitlines() if b"untreated" not in line)
    by = {name: {"by": "state"} for name in ("Vmax", "Km")}
    for content, given, level, known in (
        (treated, {}, "", [[212.68, 0.06412], [6.95, 0.00828]]),
        (whole, by, "[state=untreated]", [[160.28, 0.04771], [6.90, 0.00828]]),
    ):
        model = service.fit(service.upload(content), "rate", family=curve(formula, given))
        found = [read(service, model, f, ["Vmax" + level, "Km" + level]) for f in ("mean", "sd")]
        print(f"puromycin{level}: {found[0]} ± {found[1]}, {model['diagnostics']['verdict']}")
        yield np.allclose(found, known, rtol=1e-3)
    surface = {"kind": "polynomial", "degree": 1, "interactions": True}
    dataset = service.upload((data / "studies/filtration.csv").read_bytes())
    model = service.fit(dataset, "rate", family=surface, prior={"kind": "flat"})
    (answer,) = service.predict(model, rows=[{"A": 1, "B": 1, "C": -1, "D": 1}])
    figures = [*read(service, model, "mean", ["A", "A*C", "A*D"]).tolist(), answer["mean"]]
    print(f"filtration: {np.round(figures, 3)}")
    yield np.allclose(figures, [10.812, -9.062, 8.313, 101.44], rtol=1e-4)


def search(service: Service, _: Path, count: int) -> Checks:
    """With no starts or bounds, and in random units, against a descent from the truth."""
    print("| Curve | Reached | curve_fit | Missed but `ok` | Median CPU s |\n" + "|---" * 5 + "|")
    for number, (name, each) in enumerate(SEARCHED.items()):
        rng, function, tally, seconds = (
            np.random.default_rng(number),
            each.function(),
            Counter(),
            [],
        )
        for _ in range(count // 10):
            (truth, y), units = each.draw(rng), 10 ** rng.uniform(-3, 3, 2)
            table = {"x": each.x * units[0], "y": y * units[1]}
            least = _descended(function, each.x, y, truth) * units[1] ** 2 * (1 + 1e-5)
            model = service.fit(service.upload(table), "y", family=curve(each.formula))
            found = squares(service, model, each.formula, table) <= least
            tally["ours"] += found
            tally["peer"] += _descended(function, *table.values(), 1 + 0 * truth) <= least
            tally["silent"] += not found and model["diagnostics"]["verdict"] == "ok"
            seconds.append(model["summary"]["cpu_seconds"])
        print(
            f"| {name} | {tally['ours']} of {len(seconds)} | {tally['peer']} | {tally['silent']} | "
            f"{np.median(seconds):.2f} |"
        )
        yield tally["ours"] >= 0.9 * len(seconds)


def _descended(function: Callable[..., Any], x: Any, y: Any, start: Any) -> float:
    try:
        best = curve_fit(function, x, y, start, maxfev=20_000)[0]
    except RuntimeError:
        return np.inf
    return float(np.square(function(x, *best) - y).sum())


def _lmfit(each: Simulated, y: np.ndarray) -> np.ndarray:
    """(2, parameters) ends of estimate ± t·stderr, from the middle of the bounds. NaN if none."""
    import lmfit

    model = lmfit.Model(each.function())
    given = {n: {"value": (a + b) / 2, "min": a, "max": b} for n, (a, b) in each.bounds.items()}
    found = model.fit(y, model.make_params(**given), x=each.x)
    values, errors = np.array([(p.value, p.stderr) for p in found.params.values()], float).T
    return values + np.outer([-1, 1], errors) * stats.t.ppf(0.95, found.nfree)


def coverage(service: Service, _: Path, count: int) -> Checks:
    print("| Curve | Method | Coverage of each parameter | All | `ok` | Coverage if `ok` |")
    print("|---" * 6 + "|")
    for number, (name, each) in enumerate(SMALL.items()):
        rng, names = np.random.default_rng(100 + number), list(each.bounds)
        inside: dict[str, list[Any]] = {"hmc": [], "laplace": [], "lmfit": []}
        sound: dict[str, list[bool]] = {method: [] for method in inside}
        for _ in range(count):
            truth, y = each.draw(rng)
            dataset = service.upload({"x": each.x, "y": y})
            for method in inside:
                if method == "lmfit":
                    lower, upper = ends = _lmfit(each, y)
                    sound[method].append(bool(np.isfinite(ends).all()))
                else:
                    model = service.fit(
                        dataset, "y", family=each.family(), inference={"method": method}
                    )
                    lower, upper = (read(service, model, end, names) for end in ("lower", "upper"))
                    sound[method].append(model["diagnostics"]["verdict"] == "ok")
                inside[method].append((lower <= truth) & (truth <= upper))
        for method, covered in inside.items():
            own = ", ".join(f"{n} {s:.1%}" for n, s in zip(names, np.mean(covered, 0), strict=True))
            print(
                f"| {name} | {method} | {own} | {np.mean(covered):.1%} | "
                f"{np.mean(sound[method]):.0%} | {np.array(covered)[sound[method]].mean():.1%} |"
            )
        yield 0.86 <= np.mean(inside["hmc"]) <= 0.94


def _emcee(each: Simulated, y: np.ndarray, truth: np.ndarray, vectorised: bool) -> float:
    """Effective draws a CPU second, of the same posterior. It is started at the truth."""
    import emcee

    function, (lower, upper) = each.function(), np.transpose(list(each.bounds.values()))

    def one(theta: np.ndarray) -> float:
        if (theta < lower).any() or (theta > upper).any():
            return -np.inf
        residuals = function(each.x, *theta) - y
        return -len(y) / 2 * np.log(residuals @ residuals)

    def many(theta: np.ndarray) -> np.ndarray:
        density = -len(y) / 2 * np.log(np.square(function(each.x, *theta.T[..., None]) - y).sum(1))
        return np.where(((theta >= lower) & (theta <= upper)).all(axis=1), density, -np.inf)

    np.random.seed(0)
    start = (truth * (1 + 0.01 * np.random.normal(size=(32, len(truth))))).clip(lower, upper)
    sampler = emcee.EnsembleSampler(
        32, len(truth), many if vectorised else one, vectorize=vectorised
    )
    began = time.process_time()
    sampler.run_mcmc(start, 4000)
    seconds = time.process_time() - began
    return 32 * 3500 / sampler.get_autocorr_time(discard=500, tol=0).max() / seconds


def speed(service: Service, _: Path, count: int) -> Checks:
    """The least of the parameters' effective draws, over the CPU time of the whole job."""
    print("| Curve | Method | Effective draws a second | × emcee | × vectorised emcee |")
    print("|---" * 5 + "|")
    for number, (name, each) in enumerate(SMALL.items()):
        rng, rates = np.random.default_rng(200 + number), []
        for _ in range(max(count // 40, 3)):
            truth, y = each.draw(rng)
            dataset = service.upload({"x": each.x, "y": y})
            models = [
                service.fit(dataset, "y", family=each.family(), inference={"method": method})
                for method in ("hmc", "metropolis")
            ]
            ours = [m["diagnostics"]["ess"] / m["summary"]["cpu_seconds"] for m in models]
            rates.append([*ours, *(_emcee(each, y, truth, way) for way in (False, True))])
        every = np.array(rates)
        for method, own in zip(("hmc", "metropolis"), every.T, strict=False):
            plain, vectorised = np.median(own[:, None] / every[:, 2:], axis=0)
            print(f"| {name} | {method} | {np.median(own):,.0f} | {plain:.1f} | {vectorised:.1f} |")
            yield plain >= 10


PARTS = {part.__name__: part for part in (nist, studies, search, coverage, speed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds curves/ and studies/")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--count", type=int, default=200, help="simulated tables for coverage")
    options, checks = parser.parse_args(), []
    warnings.simplefilter("ignore")  # The peers overflow on their way.
    with serving(workers=1) as service:
        for name in options.parts or PARTS:
            print(f"\n### {name}\n", flush=True)
            checks += PARTS[name](service, options.data, options.count)
    print(f"\n{sum(checks)} of {len(checks)} checks hold.")
    sys.exit(not all(checks))


if __name__ == "__main__":
    main()
