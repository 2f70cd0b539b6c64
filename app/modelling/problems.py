"""A spec and a table, as the problem that the core solves."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from app.encoding.encoder import Encoder
from app.encoding.request import EncodingRequest
from app.encoding.training import Training
from app.errors import Fault, InvalidError
from app.schemas.models import ModelSpec
from app.tables.text import label
from core.data import Data, Observations
from core.distributions.warps import Warp
from core.problem import Family, Method, Noise, Prior, Problem
from core.values import InputsError, ModelError


def encoding_request(spec: ModelSpec, max_classes: int) -> EncodingRequest:
    flat = spec.prior.kind == "flat"
    # Under a flat prior the answer is the same at any scale, and standardised powers keep their
    # digits. Only bounds on the weights tie a fit to the raw numbers.
    free_to_scale = flat and spec.inference.method not in ("grid", "importance")
    # A fixed α speaks of the plain mean and deviation, and only a network saturates far out.
    learned = not flat and getattr(spec.prior, "precision", None) is None
    return EncodingRequest(
        target=spec.target,
        features=None if spec.features is None else tuple(spec.features),
        categorical=tuple(spec.categorical),
        task=spec.task,
        classes=None if spec.classes is None else tuple(map(label, spec.classes)),
        standardize=spec.standardize or free_to_scale,
        centre=getattr(spec.family, "intercept", True),
        robust_scaling=learned and spec.family.kind in ("auto", "network"),
        drop_first_level=flat,
        max_classes=max_classes,
    )


def build_problem(spec: ModelSpec, encoder: Encoder, training: Training) -> Problem:
    prior, options = spec.prior.model_dump(), spec.inference.model_dump()
    data = Data(
        x=training.x,
        target=Observations(training.y),
        classes=len(encoder.classes),
        feature_names=tuple(encoder.feature_names),
        input_features=tuple(column.feature for column in encoder.inputs),
        numeric=tuple(column.plain for column in encoder.inputs),
    )
    return Problem(
        data,
        likelihood="classes" if encoder.classes else "numbers",
        warp=Warp(encoder.outcome.centre, encoder.outcome.scale),
        family=Family(**_frozen(spec.family.model_dump())),
        prior=Prior(flat=prior.pop("kind") == "flat", **prior),
        noise=Noise(**spec.noise.model_dump()),
        method=Method(name=options.pop("method"), **_frozen(options)),
        seed=spec.seed,
    )


def _frozen(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}


@contextmanager
def explained(encoder: Encoder, pointer: str = "") -> Iterator[None]:
    """Turn the core's refusals into the API's, naming the inputs at fault."""
    try:
        yield
    except InputsError as error:
        names = ", ".join(f"`{encoder.inputs[index].name}`" for index in error.inputs)
        raise InvalidError(str(error).replace("{inputs}", names)) from error
    except ModelError as error:
        raise InvalidError(str(error), [Fault(str(error), pointer)] * bool(pointer)) from error
