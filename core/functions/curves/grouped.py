"""A curve whose parameters differ between groups, to first order (Sheiner & Beal 1980).

f(x, θ + b) ≈ f(x, θ) + bᵀ∂f/∂θ, with the derivatives taken at the fit that ignores the groups. So
the terms that vary by group are those derivatives, and an effect is a parameter's shift.
"""

from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from core.data import Data, Units
from core.functions import group_terms
from core.functions.curves.curve import Curve
from core.functions.function import Function
from core.functions.grouped import Grouped
from core.functions.priors import WeightPrior
from core.likelihoods import Likelihood
from core.problem import Family, Problem
from core.values import Array

# Stands last among the parameters, for a shift of the whole curve.
INTERCEPT = -1
# More follow each group more closely, but their covariance is learned from the same levels.
MOST_VARYING = 5
# A derivative gets no term if earlier ones leave less than this share of it unexplained.
LEAST_NEW, ROUNDING = 0.01, 1e-9


def _unexplained(column: Array, others: Array) -> float:
    """The share of its length that no mix of the (count, rows) others reaches."""
    others = others / np.maximum(np.linalg.norm(others, axis=1, keepdims=True), 1e-300)
    rest = column - np.linalg.lstsq(others.T, column)[0] @ others
    return float(np.linalg.norm(rest) / np.maximum(np.linalg.norm(column), 1e-300))


@Function.register
@dataclass(frozen=True)
class GroupedCurve(Grouped):
    """`basis`, row by row, mixes the derivatives by the `varying` parameters into terms that are
    orthonormal over the rows, of which the first is 1."""

    kind = "grouped_curve"

    varying: tuple[int, ...] = (INTERCEPT,)
    basis: tuple[float, ...] = (1.0,)

    @classmethod
    def build(cls, data: Data, family: Family, outputs: int) -> Self:
        """With an intercept alone, until it is `tuned`."""
        built = super().build(data, family, outputs)
        return replace(built, terms=())._with_terms([INTERCEPT], np.eye(1))

    def _with_terms(self, varying: list[int], basis: Array) -> Self:
        ones, mixing = (1.0,) * len(varying), tuple(np.eye(len(varying)).ravel().tolist())
        spread = replace(self, mixing=mixing, floors=ones, widening=ones)
        return replace(spread, varying=tuple(varying), basis=tuple(basis.ravel().tolist()))

    @property
    def _curve(self) -> Curve:
        return cast(Curve, self.inner)

    def _slopes(self, x: Array) -> tuple[Array, Array]:
        """Output 0; and its derivative by each parameter in the warp's units, with a row of 1s."""
        curve, equation = self._curve, self._curve.equation
        values, jacobian = equation.linearise(np.array(curve.modes.best), x[:, :-1])
        with np.errstate(all="ignore"):
            output, slope = curve.link(values)
            slopes = np.nan_to_num(jacobian * slope * curve.warp.scale, posinf=0, neginf=0)
        firsts = np.flatnonzero(np.diff(equation.owners, prepend=-1))
        return output, np.vstack([np.add.reduceat(slopes, firsts), np.ones(len(x))])

    def _z(self, x: Array) -> Array:
        if len(self.varying) == 1 and self.varying[0] == INTERCEPT:
            return np.ones((1, len(x)))
        return np.asarray(self._basis @ self._slopes(x)[1][list(self.varying)])

    @property
    def _basis(self) -> Array:
        return np.reshape(self.basis, (len(self.varying), -1))

    def tuned(self, problem: Problem, likelihood: Likelihood) -> Self:
        found = super().tuned(problem, likelihood)
        output, slopes = found._slopes(problem.x)
        outputs = np.pad(output[None], ((0, found.outputs - 1), (0, 0)))
        residuals = -likelihood.gradient(outputs, problem.observed)[0]
        lengths = np.maximum(np.linalg.norm(slopes, axis=1), 1e-300) / np.sqrt(problem.rows)
        slopes = slopes / lengths[:, None]
        ranked, room = group_terms.candidates(slopes[:-1].T, residuals, problem.x[:, -1])
        varying = [INTERCEPT]
        for k in ranked:
            if len(varying) <= min(room, MOST_VARYING):
                varying += [k] * (_unexplained(slopes[k], slopes[varying]) > LEAST_NEW)
        terms, triangle = np.linalg.qr(slopes[varying].T)
        terms = terms * np.sign(triangle.diagonal()) * np.sqrt(problem.rows)
        # A formula may have its own way to shift the whole curve, which then names the effect.
        for k in range(len(slopes) - 1):
            if _unexplained(slopes[INTERCEPT], slopes[[k, *varying[1:]]]) < ROUNDING:
                varying[0] = k
                break
        basis = np.linalg.lstsq(slopes[varying].T, terms)[0].T / lengths[varying]
        return found._with_terms(varying, basis)

    def _keeping_slopes(self, problem: Problem, prior: WeightPrior, precision: Array) -> Array:
        return precision

    def _labels(self, inputs: list[str] | tuple[str, ...]) -> list[str]:
        names = [parameter.name for parameter in self._curve.equation.parameters]
        names.append("intercept" + "'" * ("intercept" in names))
        return [names[k] for k in self.varying]

    def _sources(self, units: Units) -> list[str]:
        return self._labels(())

    def _to_raw(self, units: Units) -> Array:
        return np.asarray(self._basis.T @ self._mixing)
