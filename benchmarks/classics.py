"""The default on classic small problems whose right answer is known, through the HTTP API.

    python -m benchmarks.classics DATA [--only NAME ...]

mcycle: the mean `noise_sd` over the rows before the impact (to 14 ms) and after it (20 to 40 ms).
outliers: 200 rows of a sine with noise of 0.1, of which 5% are raised by 3 to 10; the distance of
the predicted mean from the sine, over 5 such tables, beside that under Gaussian noise.
robot_arm: MacKay's arm with Neal's six inputs, two of them pure noise; noise alone costs 0.0025.
ripley: the error rate on Ripley's 1,000 test rows; the best possible is 8%.
lines: 200 lines with standard normal inputs, slope and intercept, and noise between 0.1 and 1. Each
is fitted to 8 rows, and its 90% intervals are tried on 50 more.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.holdout import predictions
from benchmarks.ledger import Ledger, mean_and_error, print_table
from benchmarks.server import Json, Service, serving
from benchmarks.splits import Rows

SINES, LINES = 5, 200

# What was measured, and the figure.
Figures = dict[str, str]


def _field(answers: list[Json], name: str) -> np.ndarray:
    return np.array([answer[name] for answer in answers])


def _fit_files(service: Service, train: Path, test: Path) -> tuple[Json, list[Json], np.ndarray]:
    """A model of the last column, its answers for the test file, and that file's numbers."""
    target = train.read_text().splitlines()[0].split(",")[-1]
    model = service.fit(service.upload(train.read_bytes()), target)
    answers = service.predict(model, dataset_id=service.upload(test.read_bytes()))
    return model, answers, np.loadtxt(test, delimiter=",", skiprows=1)


def mcycle(service: Service, data: Path) -> Figures:
    file = data / "small" / "mcycle.csv"
    _, answers, values = _fit_files(service, file, file)
    noise, times = _field(answers, "noise_sd"), values[:, 0]
    before, after = noise[times <= 14].mean(), noise[(times >= 20) & (times <= 40)].mean()
    return {"mcycle: `noise_sd` before the impact, and after": f"{before:.1f}, {after:.1f}"}


def outliers(service: Service, data: Path) -> Figures:
    grid = np.linspace(-3, 3, 200)
    curve = Rows(["x"], grid[:, None], np.sin(grid))
    requests = {"the default": {}, "Gaussian noise": {"noise": {"kind": "gaussian"}}}
    errors: dict[str, list[float]] = {name: [] for name in requests}
    for rng in map(np.random.default_rng, range(SINES)):
        x = rng.uniform(-3, 3, 200)
        y = rng.normal(np.sin(x), 0.1)
        y[:10] += rng.uniform(3, 10, 10)
        for name, request in requests.items():
            answers = predictions(service, Rows(["x"], x[:, None], y), curve, request)
            errors[name].append(np.sqrt(np.mean((_field(answers, "mean") - curve.y) ** 2)))
    return {
        f"Sine with outliers: RMS distance from the curve, {name}": mean_and_error(found, 3)
        for name, found in errors.items()
    }


def robot_arm(service: Service, data: Path) -> Figures:
    files = (data / "small" / f"robot_arm_{part}.csv" for part in ("train", "test"))
    model, answers, values = _fit_files(service, *files)
    squares, relevance = (
        (_field(answers, "mean") - values[:, -1]) ** 2,
        model["summary"]["relevance"],
    )
    idle = ", ".join(f"{relevance[name]:.1e}" for name in ("noise1", "noise2"))
    return {
        "Robot arm: test MSE": mean_and_error(squares, 4),
        "Robot arm: relevance of the two noise inputs": idle,
    }


def ripley(service: Service, data: Path) -> Figures:
    files = (data / "classification" / f"ripley_synth_{part}.csv" for part in ("train", "test"))
    _, answers, values = _fit_files(service, *files)
    wrong = _field(answers, "label").astype(float) != values[:, -1]
    return {"Ripley: test errors, %": mean_and_error(100 * wrong, 1)}


def lines(service: Service, data: Path) -> Figures:
    covered = []
    for rng in map(np.random.default_rng, range(LINES)):
        x, (slope, intercept) = rng.normal(size=58), rng.normal(size=2)
        rows = Rows(["x"], x[:, None], rng.normal(slope * x + intercept, 10 ** rng.uniform(-1, 0)))
        train, test = rows.take(np.arange(8)), rows.take(np.arange(8, len(x)))
        answers = predictions(service, train, test, {})
        inside = (_field(answers, "lower") <= test.y) & (test.y <= _field(answers, "upper"))
        covered.append(100 * inside.mean())
    return {"Lines of 8 rows: inside the 90% interval, %": mean_and_error(covered, 1)}


def main() -> None:
    problems = {each.__name__: each for each in (mcycle, outliers, robot_arm, ripley, lines)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=problems, default=list(problems))
    options = parser.parse_args()
    ledger, figures = Ledger("classics"), {}
    with serving(workers=1) as service:
        for name in options.only:
            figures |= ledger.get(name, partial(problems[name], service, options.data))
    print_table(["Problem", "Result"], figures.items())


if __name__ == "__main__":
    main()
