"""The service's lists of answers as data frames."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from errorbar._errors import Json

_TEXT = ("label", "name", "model_id")


def table(
    records: list[Json],
    library: str | None,
    index: Any = None,
    flat: Iterable[Json] | None = None,
) -> Any:
    """`records` as they are or, given a library, a data frame of their `flat` form."""
    if library is None:
        return records
    import narwhals.stable.v2 as nw

    rows = records if flat is None else list(flat)
    columns = {
        name: _typed(name, [row[name] for row in rows], library) for name in (rows or [{}])[0]
    }
    frame = nw.from_dict(columns, backend=cast(Any, library)).to_native()
    if index is not None and hasattr(frame, "set_axis") and len(index) == len(frame):
        frame = frame.set_axis(index)
    return frame


def prediction(
    answer: Json | None, quantiles: Sequence[Any] = (), thresholds: Sequence[Any] = ()
) -> Json:
    """One value a column, under the names that the service gives them in CSV."""
    flat: Json = {}
    for name, value in (answer or {}).items():
        if name == "probabilities":
            flat |= {f"probability_{label}": chance for label, chance in value.items()}
        elif name == "quantiles":
            flat |= {f"quantile_{at}": each for at, each in zip(quantiles, value, strict=True)}
        elif name == "probability_above":
            names = (f"{name}_{str(float(at)).removesuffix('.0')}" for at in thresholds)
            flat |= dict(zip(names, value, strict=True))
        else:
            flat[name] = value
    return flat


def no_predictions(
    library: str, classes: list[str] | None, quantiles: Sequence[Any], thresholds: Sequence[Any]
) -> Any:
    """A data frame with the columns of predictions, and no rows."""
    if classes:
        blank: Json = {"label": "", "probabilities": dict.fromkeys(classes), "disagreement": None}
    else:
        blank = dict.fromkeys(["mean", "median", "sd", "noise_sd", "weight_sd", "lower", "upper"])
        blank["quantiles"] = [None] * len(quantiles)
        blank["probability_above"] = [None] * len(thresholds)
    blank |= {"extrapolating": False, "log_density": None}
    return table([prediction(blank, quantiles, thresholds)], library)[:0]


def beside(features: Mapping[str, Any] | None, figures: Json) -> Json:
    """Both in one row. As in CSV, a feature that has a figure's name gains `_input`."""
    row: Json = {}
    for name, value in (features or {}).items():
        free = name
        while free in figures or (free != name and free in (features or {})):
            free += "_input"
        row[free] = value
    return row | figures


def explanation(answer: Json) -> Json:
    names = ("baseline", "prediction", "sampling_error", "extrapolating")
    return beside(answer["contributions"], {name: answer[name] for name in names})


def suggestion(answer: Json) -> Json:
    figures = {"index": answer["index"], "score": answer["score"]}
    return beside(answer.get("row"), figures | prediction(answer["prediction"]))


def optimum(answer: Json) -> Json:
    figures = prediction(answer["prediction"]) | {"probability": answer["probability"]}
    for number, each in enumerate(answer["constraints"], 1):
        own = {"probability": each["probability"]} | prediction(each["prediction"])
        figures |= {f"constraint_{number}_{name}": value for name, value in own.items()}
    return beside(answer["row"], figures)


def _typed(name: str, values: list[Any], library: str) -> Any:
    """An undefined figure is NaN, so that its column stays one of floats."""
    import numpy as np

    kinds = set(map(type, values))
    if kinds in ({int}, {bool}) or (name in _TEXT and kinds == {type(None)}):
        return values
    if kinds <= {int, float, type(None)}:
        return np.array(values, dtype=float)
    if len(kinds - {type(None)}) > 1 and library != "pandas":  # Only pandas mixes types.
        return [None if value is None else str(value) for value in values]
    return values
