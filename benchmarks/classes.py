"""The default's cross-validated log loss on small tables of classes, against scikit-learn.

    python -m benchmarks.classes DATA [--tables NAME ...]

Five stratified folds. Errorbar gets the cells as they are in the file, over HTTP. The peers get
categories as indicators, blanks as the median, and standardised columns: logistic regression with
its penalty chosen by an inner cross-validation, and a Gaussian-process classifier with a learned
amplitude and length scale. The last column is Errorbar's loss less the better peer's, so below zero
is better; its standard error is paired over the rows.
"""

import argparse
import csv
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.cores import use_one_core
from benchmarks.holdout import pooled, predictions
from benchmarks.ledger import Ledger, mean_and_error, print_table
from benchmarks.server import Json, Service, serving
from benchmarks.splits import Rows

FOLDS = 5
# Each table's files, and the place of its target among the columns.
TABLES = {
    "pima": (("pima_train", "pima_test"), -1),
    "ionosphere": (("ionosphere",), -1),
    "breast_cancer_original": (("breast_cancer_original",), -1),
    "breast_cancer_diagnostic": (("breast_cancer_diagnostic",), -1),
    "penguins": (("penguins",), 0),
}
PEERS = "Logistic regression", "Gaussian process"


def read(data: Path, name: str) -> Rows:
    """Cells and labels as text."""
    files, target = TABLES[name]
    cells = []
    for file in files:
        header, *lines = csv.reader(
            (data / "classification" / f"{file}.csv").read_text().splitlines()
        )
        cells += lines
    del header[target]
    return Rows(header, np.delete(cells, target, axis=1), np.array(cells)[:, target])


def _records(rows: Rows) -> list[dict[str, float | str]]:
    def value(cell: str) -> float | str:
        try:
            return np.nan if cell in ("", "NA") else float(cell)
        except ValueError:
            return cell

    return [dict(zip(rows.names, map(value, row), strict=True)) for row in rows.x.tolist()]


def measure(service: Service, train: Rows, test: Rows) -> Json:
    """Each method's loss on each test row."""
    losses = {"Errorbar": [-row["log_density"] for row in predictions(service, train, test, {})]}
    encoder = make_pipeline(
        DictVectorizer(sparse=False), SimpleImputer(strategy="median"), StandardScaler()
    )
    x, x_test = encoder.fit_transform(_records(train)), encoder.transform(_records(test))
    penalties = {"C": np.logspace(-3, 4, 15)}
    peers = (
        GridSearchCV(LogisticRegression(max_iter=1000), penalties, scoring="neg_log_loss"),
        GaussianProcessClassifier(1.0 * RBF(np.sqrt(x.shape[1]))),
    )
    for name, peer in zip(PEERS, peers, strict=True):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            probabilities = peer.fit(x, train.y).predict_proba(x_test)
        losses[name] = (-np.log(probabilities[test.y[:, None] == peer.classes_])).tolist()
    return losses


def _row(service: Service, ledger: Ledger, name: str, rows: Rows) -> list[object]:
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(rows.x, rows.y)
    results = [
        ledger.get(f"{name} {k}", partial(measure, service, *map(rows.take, fold)))
        for k, fold in enumerate(folds)
    ]
    ours, *theirs = (pooled(results, method) for method in ("Errorbar", *PEERS))
    losses = (mean_and_error(loss, 3) for loss in (ours, *theirs, ours - min(theirs, key=np.mean)))
    return [name.replace("_", " "), len(rows.y), *losses]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    use_one_core()
    ledger = Ledger("classes")
    with serving(workers=1) as service:
        rows = [_row(service, ledger, name, read(options.data, name)) for name in options.tables]
    print_table(["Table", "Rows", "Errorbar", *PEERS, "Less the better peer"], rows)


if __name__ == "__main__":
    main()
