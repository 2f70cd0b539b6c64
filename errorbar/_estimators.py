"""The service as scikit-learn estimators."""

# mypy: allow-subclassing-any

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from errorbar import _tables
from errorbar._client import Client
from errorbar._errors import Json, NotFoundError, warn
from errorbar._model import Model
from errorbar._tables import Source

Floats = NDArray[np.float64]
Choice = str | Mapping[str, Any] | None

_NO_FIELDS = ("client", "fields", "levels", "random_state")


class _Estimator(BaseEstimator):
    client: Client | None
    fields: Mapping[str, Any] | None
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _target(self, y: Any) -> Any:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        y = check_array(
            y, dtype=None, ensure_2d=False, ensure_min_samples=2, input_name="y", estimator=self
        )
        return column_or_1d(y, warn=True)

    def _rows(self, X: Any, *, reset: bool) -> Source:
        """Columns are known by their place, as in all of scikit-learn. A frame keeps its types."""
        if _tables.as_frame(X) is None:
            # In one array, a list's numbers would turn into text beside its strings.
            X = np.array(X, dtype=object) if _holds_text(X) else X
            X = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan")
        else:
            validate_data(self, X, reset=reset, skip_check_array=True)
        source = _tables.read(X)
        columns = source.columns or {}
        for name, cells in columns.items():
            if isinstance(cells, list) and not {list, dict}.isdisjoint(map(type, cells)):
                raise TypeError(
                    f"Column {name!r} holds a list or a dict. Each cell of the argument must be "
                    "a string, a date or a number."
                )
        names = list(columns) if reset else self._names
        if len(columns) != len(names):
            raise ValueError(f"X has {len(columns)} columns, and the model has {len(names)}.")
        renamed = dict(zip(names, columns.values(), strict=True))
        return replace(source, columns=renamed, library=source.library if reset else None)

    def _fit(self, X: Any, values: Any, name: Any, **implied: Any) -> Self:
        rows = self._rows(X, reset=True)
        check_consistent_length(X, values)
        request = {k: v for k, v in self.get_params(deep=False).items() if k not in _NO_FIELDS}
        seed = self.random_state
        if seed is not None and not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        table, target = rows.with_target(values, _tables.free_name(name, rows.columns or {}))
        request |= {"seed": seed, **implied, **(self.fields or {}), "target": target}
        self.model_: Model = (self.client or Client()).fit(table, **request)
        self._names = list(rows.columns or {})
        # With this, a pickle works where its service has gone, as a private one has.
        self._exported = self.model_.export()
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _predict(self, X: Any, **options: Any) -> list[Json]:
        check_is_fitted(self)
        rows = self._rows(X, reset=False)
        try:
            found = self.model_._predictions(rows, options)
        except NotFoundError:
            self.model_.client.import_model(self._exported)
            found = self.model_._predictions(rows, options)
        # An array has no room for the flag.
        if outside := sum(each["extrapolating"] for each in found):
            message = f"{outside:,} of {len(found):,} rows lie outside the training data."
            warn([{"code": "extrapolating", "message": f"{message} `model_.predict` marks them."}])
        return found


class Regressor(RegressorMixin, _Estimator):
    """Predicts a number, with error bars.

    The parameters are fields of a model's request, as in `Client.fit`; None leaves the default.
    `fields` holds any others, `random_state` is the seed, and `client` is `Client()` unless given.
    A data frame may hold categories, dates and missing values. Once fitted, `model_` is the
    `Model`, with its summary, plots and questions.
    """

    def __init__(
        self,
        family: Choice = None,
        *,
        noise: Choice = None,
        outcome: Choice = None,
        prior: Choice = None,
        inference: Choice = None,
        effort: Literal["standard", "quick"] | None = None,
        categorical: Sequence[str] | None = None,
        group: str | None = None,
        time: str | None = None,
        fields: Mapping[str, Any] | None = None,
        random_state: Any = None,
        client: Client | None = None,
    ) -> None:
        self.family, self.noise, self.outcome, self.prior = family, noise, outcome, prior
        self.inference, self.effort = inference, effort
        self.categorical, self.group, self.time = categorical, group, time
        self.fields, self.random_state, self.client = fields, random_state, client

    def fit(self, X: Any, y: Any) -> Self:
        values = self._target(y)
        if values.dtype.kind != "f":
            values = check_array(values, dtype=np.float64, ensure_2d=False, input_name="y")
        return self._fit(X, values, getattr(y, "name", None), task="regression")

    @overload
    def predict(self, X: Any, return_std: Literal[False] = False) -> Floats: ...

    @overload
    def predict(self, X: Any, return_std: Literal[True]) -> tuple[Floats, Floats]: ...

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """The mean; and with `return_std` the deviation of a new measurement, noise included."""
        found = self._predict(X)
        means, sds = (np.array([each[k] for each in found], dtype=float) for k in ("mean", "sd"))
        return (means, sds) if return_std else means

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """(rows, 2): the ends of the central interval that holds a new measurement at `level`."""
        found = self._predict(X, level=level)
        return np.array([(each["lower"], each["upper"]) for each in found], dtype=float)


class Classifier(ClassifierMixin, _Estimator):
    """Predicts a class, with its probability.

    The parameters are as in `Regressor`. `levels` lists classes that have an order, lowest first.
    """

    def __init__(
        self,
        family: Choice = None,
        *,
        levels: Sequence[Any] | None = None,
        prior: Choice = None,
        inference: Choice = None,
        effort: Literal["standard", "quick"] | None = None,
        categorical: Sequence[str] | None = None,
        group: str | None = None,
        time: str | None = None,
        fields: Mapping[str, Any] | None = None,
        random_state: Any = None,
        client: Client | None = None,
    ) -> None:
        self.family, self.levels, self.prior = family, levels, prior
        self.inference, self.effort = inference, effort
        self.categorical, self.group, self.time = categorical, group, time
        self.fields, self.random_state, self.client = fields, random_state, client

    def fit(self, X: Any, y: Any) -> Self:
        values = self._target(y)
        check_classification_targets(values)
        classes = np.unique(values if self.levels is None else np.asarray(self.levels))
        if len(classes) < 2:
            raise ValueError("y has only one class. Add rows of another.")
        labels = dict(zip(classes.tolist(), _labels(classes.tolist()), strict=True))
        if strangers := set(values.tolist()) - labels.keys():
            raise ValueError(f"y holds {strangers.pop()!r}, which is not among the `levels`.")
        implied: Json = {"task": "classification", "classes": list(labels.values())}
        if self.levels is not None:
            implied = {"outcome": {"kind": "ordinal", "levels": [labels[k] for k in self.levels]}}
        self._fit(X, [labels[k] for k in values.tolist()], getattr(y, "name", None), **implied)
        self.classes_, self._labels = classes, list(labels.values())
        return self

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`."""
        found = [each["probabilities"] for each in self._predict(X)]
        return np.array([[each[k] for k in self._labels] for each in found], dtype=float)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class."""
        best = np.nanargmax(self.predict_proba(X), axis=1)
        return np.asarray(self.classes_[best])


def _labels(classes: list[Any]) -> list[str]:
    """What the service is to call the classes: their own names, if it would keep them apart.

    It reads `a` and `A` as one class, `NA` as missing, and `1.0`, `10%` and `<5` as numbers.
    """
    names = list(map(str, classes))
    numbers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,6}", name) for name in names)
    words = all(re.fullmatch(r"[^\W\d]+([ -][^\W\d]+)*", name) for name in names)
    distinct = {name.casefold() for name in names} - {"na", "nan", "nat", "null"}
    kept = (numbers or words) and len(distinct) == len(names)
    kept = kept and not distinct <= {"none", "nil", "missing"}
    return names if kept else [f"class_{index}" for index in range(len(names))]


def _holds_text(X: Any) -> bool:
    return isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"


Regressor.__module__ = Classifier.__module__ = "errorbar"
