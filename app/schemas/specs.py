"""The parts of a model's request: family, prior and noise."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from app.schemas.base import WHOLE, Name, Strict

Precision = Annotated[float, Field(ge=1e-100, le=1e100)]
Label = Name | bool | int | float


def tagged(key: str, default: str) -> BeforeValidator:
    """Let an object leave out the field that tells which of its kinds it is."""
    return BeforeValidator(
        lambda value: {key: default, **value} if isinstance(value, dict) else value
    )


class AutoFamily(Strict):
    """Choose or blend among a linear model and networks of several sizes."""

    kind: Literal["auto"] = "auto"


class LinearFamily(Strict):
    """One weight for each input."""

    kind: Literal["linear"] = "linear"
    intercept: bool = True


class PolynomialFamily(Strict):
    """Powers of each number feature, without products."""

    kind: Literal["polynomial"] = "polynomial"
    degree: Annotated[int, Field(ge=1, le=30), WHOLE]
    intercept: bool = True


class NetworkFamily(Strict):
    """A dense network."""

    kind: Literal["network"] = "network"
    hidden: list[Annotated[int, Field(ge=1, le=4096), WHOLE]] = Field(
        [16], min_length=1, max_length=16, description="The number of units in each hidden layer."
    )
    activation: Literal["tanh", "relu", "sigmoid"] = "tanh"


class Hypothesis(Strict):
    name: Name
    prior: float = Field(ge=0, le=1e100)
    probabilities: list[str] = Field(
        min_length=1, max_length=1000, description="A formula for each class but the last."
    )


class HypothesesFamily(Strict):
    """A finite set of hypotheses about the class, given as formulas of the features."""

    kind: Literal["hypotheses"] = "hypotheses"
    classes: list[Label] = Field(min_length=2, max_length=1000)
    hypotheses: list[Hypothesis] = Field(min_length=1, max_length=1000)


class GaussianPrior(Strict):
    """Weights are Gaussian about zero."""

    kind: Literal["gaussian"] = "gaussian"
    precision: Precision | None = Field(
        None, description="α. A number fixes it for every weight; null learns one for each group."
    )
    groups: Literal["input", "layer", "single"] = Field(
        "input", description="Which weights share a learned α; `input` determines relevance."
    )


class FlatPrior(Strict):
    """No preference among weights, so that the mode is the maximum-likelihood fit."""

    kind: Literal["flat"] = "flat"


class AutoNoise(Strict):
    """Choose or blend among the kinds of noise."""

    kind: Literal["auto"] = "auto"


class GaussianNoise(Strict):
    """Gaussian noise of one size."""

    kind: Literal["gaussian"] = "gaussian"
    precision: Precision | None = Field(
        None, description="β, one over the variance in the target's units; null learns it."
    )


class StudentNoise(Strict):
    """Noise with heavy tails, for targets with outliers."""

    kind: Literal["student_t"] = "student_t"


class HeteroscedasticNoise(Strict):
    """Gaussian noise whose size depends on the features."""

    kind: Literal["heteroscedastic"] = "heteroscedastic"


def _settle_noise(value: Any) -> Any:
    """A given β makes the noise Gaussian."""
    if not isinstance(value, dict) or value.get("kind", "auto") != "auto":
        return value
    if value.get("precision") is not None:
        return {**value, "kind": "gaussian"}
    return {key: item for key, item in value.items() if key != "precision"} | {"kind": "auto"}


Family = Annotated[
    AutoFamily | LinearFamily | PolynomialFamily | NetworkFamily | HypothesesFamily,
    Field(discriminator="kind"),
    tagged("kind", "auto"),
]
Prior = Annotated[
    GaussianPrior | FlatPrior, Field(discriminator="kind"), tagged("kind", "gaussian")
]
Noise = Annotated[
    AutoNoise | GaussianNoise | StudentNoise | HeteroscedasticNoise,
    Field(discriminator="kind"),
    BeforeValidator(_settle_noise),
]
