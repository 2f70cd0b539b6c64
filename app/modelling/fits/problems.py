"""A spec and a table, as the problem that the core solves."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from app.encoding.encoder import Encoder
from app.encoding.features import DAY, PERIODS
from app.encoding.observations import Censoring
from app.encoding.request import EncodingRequest
from app.encoding.training import Training
from app.errors import Fault, InvalidError
from app.modelling.outcomes import warps_of
from app.schemas.models import ModelSpec
from app.schemas.outcomes import NumberOutcome
from app.tables.text import label, listing, match_names, place, quote
from core.data import Data
from core.distributions.warps import Warp
from core.problem import Family, Method, Noise, Prior, Problem
from core.values import Array, InputsError, ModelError, Note, RowsError

_MOST_ROWS = 100


def encoding_request(spec: ModelSpec, max_classes: int) -> EncodingRequest:
    flat = spec.prior.kind == "flat"
    # Under a flat prior the answer is the same at any scale, and standardised powers keep their
    # digits. Only bounds on the weights tie a fit to the raw numbers.
    free_to_scale = flat and spec.inference.method not in ("grid", "importance")
    # A fixed α speaks of the plain mean and deviation, and only a network saturates far out.
    learned = not flat and getattr(spec.prior, "precision", None) is None
    ordinal, censored = spec.outcome.kind == "ordinal", spec.censored
    classes = getattr(spec.outcome, "levels", None) or spec.classes
    numeric = spec.outcome != NumberOutcome() or censored or spec.noise.kind == "known"
    return EncodingRequest(
        ordinal=ordinal,
        group=spec.group,
        time=spec.time,
        censoring=Censoring(censored.column, label(censored.value), censored.side)
        if censored
        else None,
        known_error=getattr(spec.noise, "column", None),
        target=spec.target,
        features=None if spec.features is None else tuple(spec.features),
        leave_out=tuple(spec.leave_out),
        categorical=tuple(spec.categorical),
        task="classification" if ordinal else spec.task or ("regression" if numeric else None),
        classes=None if classes is None else tuple(map(label, classes)),
        standardize=spec.standardize or free_to_scale,
        centre=getattr(spec.family, "intercept", True),
        robust_scaling=learned and spec.family.kind in ("auto", "network", "gaussian_process"),
        drop_first_level=flat,
        max_classes=max_classes,
    )


def build_problem(
    spec: ModelSpec, encodings: Sequence[tuple[Encoder, Training]], equation: str = ""
) -> Problem:
    """Its scales are each transform of the target under the first encoding, then under the next.

    A curve's `equation` holds its priors, and its parameters are the same at any scale.
    """
    (encoder, training), request = encodings[0], encoding_request(spec, 0)
    prior, options, noise = (
        spec.prior.model_dump(),
        spec.inference.model_dump(),
        spec.noise.model_dump(),
    )
    warps = [Warp()] if encoder.classes else warps_of(spec, training)
    if (request.standardize or equation) and not encoder.classes:
        warps = [warp.standardised(training.target, request.centre) for warp in warps]
    (data, warp), *others = [(_data(spec, *each), warp) for each in encodings for warp in warps]
    known = noise["kind"] == "known"
    likelihood = "ordinal" if request.ordinal else "classes"
    if not encoder.classes:
        likelihood = (
            "intervals" if known or warp.observe(data.target).lower is not None else "numbers"
        )
    return Problem(
        data,
        likelihood,
        family=Family("curve", equation=equation)
        if equation
        else Family(**_frozen(spec.family.model_dump())),
        prior=Prior(flat=prior.pop("kind") == "flat" or bool(equation), **prior),
        noise=Noise(
            "gaussian" if known else noise["kind"],
            noise["sd"] ** -2 if noise.get("sd") else noise.get("precision"),
            noise.get("extra", True),
        ),
        method=Method(name=options.pop("method"), **_frozen(options)),
        warp=warp,
        seed=spec.seed,
        other_scales=tuple(others),
        quick=spec.effort == "quick",
    )


def _data(spec: ModelSpec, encoder: Encoder, training: Training) -> Data:
    time, periods = None, list[float]()
    if spec.time and (feature := match_names([spec.time], encoder.feature_names)[0]) is not None:
        time = [column.feature for column in encoder.inputs].index(feature)
        periods = [
            PERIODS[cycle] / DAY / encoder.inputs[time].scale
            for cycle in encoder.features[feature].cycles
        ]
    return Data(
        x=training.x,
        target=training.target,
        classes=len(encoder.classes),
        feature_names=tuple(encoder.feature_names),
        input_features=tuple(column.feature for column in encoder.inputs),
        numeric=tuple(column.plain for column in encoder.inputs),
        groups=len(encoder.group.levels) if encoder.group else 0,
        time=time,
        periods=tuple(periods),
    )


def _frozen(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}


@contextmanager
def explained(encoder: Encoder, pointer: str = "", rows: Array | None = None) -> Iterator[None]:
    """Turn the core's refusals into the API's, naming the inputs or the table's `rows` at fault."""
    try:
        yield
    except RowsError as error:
        places = error.rows if rows is None else rows[error.rows].tolist()
        where = listing([place(row) for row in places] or [""])
        note = _named(error.note, "rows", where, rows=[row + 1 for row in places[:_MOST_ROWS]])
        raise InvalidError.at("/family/formula", note) from error
    except InputsError as error:
        inputs = [encoder.inputs[index] for index in error.inputs]
        columns = list(dict.fromkeys(encoder.features[each.feature].name for each in inputs))
        names = ", ".join(quote(each.name) for each in inputs)
        raise InvalidError(_named(error.note, "inputs", names, columns=columns)) from error
    except ModelError as error:
        raise InvalidError(error.note, [Fault(error.note, pointer)] * bool(pointer)) from error


def _named(note: Note, gap: str, words: str, **facts: Any) -> Note:
    statement = note.statement.replace(f"{{{gap}}}", words)
    return note._replace(statement=statement, facts={**note.facts, **facts})
