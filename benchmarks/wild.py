"""Whether untidy real files upload as they are and give a useful default model.

    python -m benchmarks.wild FOLDER

FOLDER holds the files and an index.json that lists each one's `file`, `target`, `task` and `rows`.
A target that names no column means the last. Each file is uploaded with no options. The default
model is then fitted to four fifths of its rows and scored on the rest, beside a baseline that
predicts the training mean and spread, or the classes' base rates.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import norm

from app.tables.reading import ReadOptions, TableLimits, read_table
from benchmarks.server import Service, serving

Row = dict[str, Any]


def split(body: bytes, target: str) -> tuple[list[Row], list[Row]]:
    table = read_table(body, None, ReadOptions(), TableLimits())
    rows = [row for row in table.preview(table.row_count) if row[target] is not None]
    shuffled = [rows[index] for index in np.random.default_rng(0).permutation(len(rows))]
    return shuffled[len(rows) // 5 :], shuffled[: len(rows) // 5]


def baseline(train: list[Any], test: list[Any], task: str) -> tuple[float, float]:
    """The error (RMSE, or the share misclassified) and log-likelihood of ignoring the features."""
    if task == "regression":
        mean, sd = np.mean(train), np.std(train)
        rmse = np.sqrt(np.mean((np.array(test) - mean) ** 2))
        return float(rmse), float(norm.logpdf(test, mean, sd).mean())
    counts = Counter(train)
    wrong = np.mean([label != counts.most_common(1)[0][0] for label in test])
    return float(wrong), float(np.mean([np.log(counts[label] / len(train)) for label in test]))


def check(service: Service, path: Path, entry: Row) -> tuple[bool, str]:
    body = path.read_bytes()
    dataset = service.post("/v1/datasets", content=body)
    names = [column["name"] for column in dataset["columns"]]
    target = entry["target"] if entry["target"] in names else names[-1]
    train, test = split(body, target)
    model = service.fit(service.post("/v1/datasets", json={"rows": train})["id"], target)
    task = model["summary"]["task"]
    scores = service.post(f"/v1/models/{model['id']}/evaluations", json={"rows": test})
    # The file itself must also be accepted for prediction, row for row.
    answers = service.post(f"/v1/models/{model['id']}/predictions", content=body)["predictions"]
    error = scores["rmse"] if task == "regression" else 1 - scores["accuracy"]
    plain_error, plain_likelihood = baseline(
        [row[target] for row in train], [row[target] for row in test], task
    )
    passed = (
        (dataset["row_count"], len(answers), task) == (entry["rows"], entry["rows"], entry["task"])
        and error < plain_error
        and scores["log_likelihood"] > plain_likelihood
    )
    coverage = f"{scores['coverage']['0.9']:.0%}" if task == "regression" else ""
    return passed, (
        f"{dataset['row_count']} | {task} | {error:.3g} ({plain_error:.3g}) | "
        f"{scores['log_likelihood']:.2f} ({plain_likelihood:.2f}) | {coverage}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    print("| File | Passed | Rows | Task | Error (baseline) | Log-likelihood (baseline) | In 90% |")
    print("|---" * 7 + "|")
    failures = 0
    with serving(workers=1) as service:
        for entry in json.loads((arguments.folder / "index.json").read_text()):
            try:
                passed, figures = check(service, arguments.folder / entry["file"], entry)
            except RuntimeError as refusal:
                passed, figures = False, str(refusal)
            failures += not passed
            print(f"| {entry['file']} | {'yes' if passed else 'NO'} | {figures} |", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
