"""A finite set of hypotheses about the class, each a formula of the features for each class."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, softmax

from core.data import Units
from core.distributions import ClassMixture
from core.distributions.distribution import resample
from core.formula import Formula, parse
from core.posterior.member import Member, Statistic
from core.stages import pulse
from core.values import Array, Arrays, ModelError

ROUNDING = 1e-12


@dataclass(frozen=True)
class Hypothesis:
    """`texts` has a formula for each class but the last, which takes what is left.

    The variables of formula k are the columns `inputs[k]` of x. `shadowing` lists those whose
    names would otherwise be read as constants.
    """

    name: str
    texts: list[str]
    inputs: list[list[int]]
    shadowing: Sequence[str] = ()


@Member.register
@dataclass(frozen=True, eq=False)
class Hypotheses(Member):
    """The posterior ∝ prior × likelihood; if `best_only`, the most probable one predicts alone."""

    kind = "hypotheses"

    each: list[Hypothesis]
    classes: list[str]
    input_names: list[str]
    log_prior: Array
    log_likelihood: Array
    best_only: bool = False

    @property
    def extrapolates(self) -> bool:
        """Beyond the data, a formula need not be a probability."""
        return False

    def names(self, units: Units | None = None) -> list[str]:
        return [hypothesis.name for hypothesis in self.each]

    def summary(self, units: Units, covariance: bool, level: float = 0.9) -> dict[str, Any]:
        logs = self.log_likelihood
        return {"likelihood": np.exp(logs), "log_likelihood": logs, "probability": self.probability}

    def evaluate(
        self,
        statistic: Statistic,
        units: Units,
        indices: list[int],
        rng: np.random.Generator,
        count: int,
    ) -> tuple[Array, Array]:
        """Unknown i is 1 if hypothesis i is the true one, and otherwise 0."""
        return statistic(np.eye(len(self.each))[:, indices]), self.shares

    @cached_property
    def formulas(self) -> list[list[Formula]]:
        return [[parse(text, each.shadowing) for text in each.texts] for each in self.each]

    @cached_property
    def probability(self) -> Array:
        return np.asarray(softmax(self.log_prior + self.log_likelihood))

    @cached_property
    def shares(self) -> Array:
        """Each hypothesis's part in predictions."""
        best = np.arange(len(self.each)) == self.probability.argmax()
        return best.astype(float) if self.best_only else self.probability

    @property
    def row_values(self) -> int:
        return len(self.each) * len(self.classes)

    def predict(self, x: Array) -> ClassMixture:
        (alive,) = self.shares.nonzero()
        logs = np.array([self.log_probabilities(index, x) for index in alive.tolist()])
        return ClassMixture.of(np.exp(logs), self.shares[alive])

    def draw_means(self, x: Array, rng: np.random.Generator, count: int) -> Array:
        drawn, repeats = np.unique(resample(self.shares, count), return_counts=True)
        return np.exp([self.log_probabilities(index, x) for index in drawn]).repeat(repeats, axis=0)

    def log_probabilities(self, index: int, x: Array) -> Array:
        """(classes, rows) under one hypothesis. Raises ModelError where they are no probabilities.

        An outermost exp or sigmoid is taken in logs, so that its far tail rules nothing out.
        """
        pulse()
        pairs = list(zip(self.formulas[index], self.each[index].inputs, strict=True))
        values = np.array([formula.evaluate(x[:, inputs]) for formula, inputs in pairs])
        self._check(index, x, values)
        rest = 1 - values.sum(axis=0)
        # Formulas that sum to 1 leave the last class nothing, and not their rounding error.
        rest[rest < np.finfo(float).eps * (len(pairs) - 1)] = 0
        with np.errstate(divide="ignore"):
            logs = np.log(np.vstack([values, rest]).clip(0, 1))
        for k, (formula, inputs) in enumerate(pairs):
            if exponent := formula.inside("exp"):
                logs[k] = np.minimum(exponent.evaluate(x[:, inputs]), 0)
            elif logit := formula.inside("sigmoid"):
                z = logit.evaluate(x[:, inputs])
                logs[k] = log_expit(z)
                logs[-1] = log_expit(-z) if len(pairs) == 1 else logs[-1]
        return np.asarray(logs)

    def _check(self, index: int, x: Array, values: Array) -> None:
        hypothesis, totals = self.each[index], values.sum(axis=0)
        outside = ~((values >= -ROUNDING) & (values <= 1 + ROUNDING))
        if outside.any():
            row, k = np.argwhere(outside.T)[0]
            value = "undefined" if np.isnan(values[k, row]) else f"{values[k, row]:.12g}"
            raise ModelError(
                f"In hypothesis {hypothesis.name!r}, the probability of {self.classes[k]!r}, "
                f"{hypothesis.texts[k][:100]!r}, is {value}"
                f"{self._where(x[row], hypothesis.inputs[k])}. It must lie in [0, 1]."
            )
        if (totals > 1 + ROUNDING).any():
            row, inputs = totals.argmax(), [i for some in hypothesis.inputs for i in some]
            raise ModelError(
                f"In hypothesis {hypothesis.name!r}, the probabilities sum to {totals[row]:.12g}"
                f"{self._where(x[row], inputs)}. The sum must lie in [0, 1]: {self.classes[-1]!r} "
                "takes what is left."
            )

    def _where(self, row: Array, inputs: list[int]) -> str:
        known = [f"{self.input_names[i]} = {row[i]:.12g}" for i in dict.fromkeys(inputs)]
        return f" where {', '.join(known[:8])}" if known else ""

    def to_arrays(self) -> Arrays:
        each = [asdict(hypothesis) for hypothesis in self.each]
        description = json.dumps([each, self.classes, self.input_names, self.best_only])
        return {
            "description": np.frombuffer(description.encode(), np.uint8),
            "log_prior": self.log_prior,
            "log_likelihood": self.log_likelihood,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        each, classes, input_names, best_only = json.loads(arrays["description"].tobytes())
        logs = arrays["log_prior"], arrays["log_likelihood"]
        return cls([Hypothesis(**h) for h in each], classes, input_names, *logs, best_only)
