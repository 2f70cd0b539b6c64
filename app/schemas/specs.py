"""The parts of a model's request: family, prior and noise."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from app.schemas.base import WHOLE, Name, Strict

Precision = Annotated[float, Field(ge=1e-100, le=1e100)]
Value = Annotated[float, Field(ge=-1e60, le=1e60)]
Label = Name | bool | int | float


def tagged(key: str, default: str) -> BeforeValidator:
    """Let an object leave out the field that tells which of its kinds it is."""
    return BeforeValidator(
        lambda value: {key: default, **value} if isinstance(value, dict) else value
    )


class AutoFamily(Strict):
    """Choose or blend among a linear model, a Gaussian process and networks of several sizes."""

    kind: Literal["auto"] = "auto"


class LinearFamily(Strict):
    """One weight for each input."""

    kind: Literal["linear"] = "linear"
    intercept: bool = True


class PolynomialFamily(Strict):
    """Powers of each number feature. With `interactions`, a response surface."""

    kind: Literal["polynomial"] = "polynomial"
    degree: Annotated[int, Field(ge=1, le=30), WHOLE]
    intercept: bool = True
    interactions: bool = Field(False, description="Adds the products of pairs, named `A*C`.")


class NetworkFamily(Strict):
    """A dense network."""

    kind: Literal["network"] = "network"
    hidden: list[Annotated[int, Field(ge=1, le=4096), WHOLE]] = Field(
        [16], min_length=1, max_length=16, description="The number of units in each hidden layer."
    )
    activation: Literal["tanh", "relu", "sigmoid"] = "tanh"


class ProcessFamily(Strict):
    """A Gaussian process: a smooth function, with a length scale for each feature."""

    kind: Literal["gaussian_process"] = "gaussian_process"


class CurveParameter(Strict):
    """Its prior is flat between `lower` and `upper`, unless `mean` and `sd` give a Gaussian."""

    lower: Value | None = None
    upper: Value | None = None
    mean: Value | None = None
    sd: Annotated[float, Field(ge=1e-50, le=1e50)] | None = None
    start: Value | None = Field(None, description="Tried first. None is needed.")
    by: Name | None = Field(None, description="A category: each of its levels has its own value.")


class CurveFamily(Strict):
    """Your own equation. Each name in it that is no column or constant is a parameter."""

    kind: Literal["curve"] = "curve"
    formula: str = Field(examples=["Vmax*conc/(Km + conc)"])
    parameters: dict[Name, CurveParameter] = Field(
        {}, max_length=500, description="Bounds, priors, starts and levels, by name. Optional."
    )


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


class NoiseKind(Strict):
    @property
    def fixed(self) -> bool:
        """Whether nothing is left to learn of the noise."""
        return False


class AutoNoise(NoiseKind):
    """Choose or blend among the kinds of noise."""

    kind: Literal["auto"] = "auto"


class GaussianNoise(NoiseKind):
    """Gaussian noise of one size. It is learned, unless `sd` or `precision` gives it."""

    kind: Literal["gaussian"] = "gaussian"
    precision: Precision | None = Field(None, description="β: 1/sd² of the noise.")
    sd: Annotated[float, Field(ge=1e-50, le=1e50)] | None = Field(
        None, description="The noise's standard deviation, in the target's units."
    )

    @property
    def fixed(self) -> bool:
        return self.precision is not None or self.sd is not None


class StudentNoise(NoiseKind):
    """Noise with heavy tails, for targets with outliers."""

    kind: Literal["student_t"] = "student_t"


class HeteroscedasticNoise(NoiseKind):
    """Gaussian noise whose size depends on the features."""

    kind: Literal["heteroscedastic"] = "heteroscedastic"


class HeteroscedasticStudentNoise(NoiseKind):
    """Noise with heavy tails, whose size depends on the features."""

    kind: Literal["heteroscedastic_student_t"] = "heteroscedastic_student_t"


class KnownNoise(NoiseKind):
    """Each row comes with its own error."""

    kind: Literal["known"] = "known"
    column: Name = Field(description="Each row's standard deviation. It is no feature.")
    extra: bool = Field(True, description="Whether more scatter is learned on top.")

    @property
    def fixed(self) -> bool:
        return not self.extra


def _settle_noise(value: Any) -> Any:
    """A given β makes the noise Gaussian."""
    if not isinstance(value, dict) or value.get("kind", "auto") != "auto":
        return value
    if value.get("precision") is not None or value.get("sd") is not None:
        return {**value, "kind": "gaussian"}
    return {key: item for key, item in value.items() if key not in ("precision", "sd")} | {
        "kind": "auto"
    }


Family = Annotated[
    AutoFamily
    | LinearFamily
    | PolynomialFamily
    | NetworkFamily
    | ProcessFamily
    | CurveFamily
    | HypothesesFamily,
    Field(discriminator="kind"),
    tagged("kind", "auto"),
]
Prior = Annotated[
    GaussianPrior | FlatPrior, Field(discriminator="kind"), tagged("kind", "gaussian")
]
Noise = Annotated[
    AutoNoise
    | GaussianNoise
    | StudentNoise
    | HeteroscedasticNoise
    | HeteroscedasticStudentNoise
    | KnownNoise,
    Field(discriminator="kind"),
    BeforeValidator(_settle_noise),
]
