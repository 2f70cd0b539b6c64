"""Learning Σ, the covariance between groups of one output's effects.

It maximises the evidence, which for least squares under a flat prior is REML, times the weak prior
exp(−½ tr(EΣ⁻¹) − ½ tr(Σ)/V). The floor E keeps Σ from collapsing to zero, as the evidence alone
often has it do with few levels. V keeps it finite where the rows say nothing of it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from core.linalg.arrow import Arrow
from core.values import Array

# E, as a share of the variance with which one level's rows measure an effect. More protects few
# levels better from a chance likeness, and overstates a spread that is truly zero.
FLOOR_SHARE = 0.3
# V, in variances of the target. Less would bias a spread that is most of the target's.
WIDEST = 25.0
# Widening makes intervals of this probability right. Wider ones stay a little too narrow.
COVERAGE = 0.9
# Student's t with fewer degrees of freedom is so wide that its intervals say nothing.
LEAST_DOF = 1.5


class Spread(NamedTuple):
    """Σ = `mixing`·diag(1/`precision`)·`mixing`ᵀ, with `mixing` unit lower triangular.

    `floors` is the diagonal of E for the unmixed effects. `widening` is the factor on each of their
    variances that makes a Gaussian as wide as the Student-t that a learned spread calls for.
    """

    mixing: Array
    precision: Array
    floors: Array
    widening: Array


def update(
    mixing: Array,
    precision: Array,
    effects: Array,
    covariance: Arrow,
    seen: Array,
    target_variance: float,
) -> Spread:
    """One step, from the (levels, terms, outputs) unmixed effects. Only `seen` levels count.

    In coordinates where Σ = I, let S be the effects' sum of squares and Γ = Σ(I − their posterior
    covariance). Then Σ ← Γ^-½·S·Γ^-½ is MacKay's α ← γ/‖w‖² (1992) for a matrix.
    """
    _, terms, outputs = effects.shape
    levels, sd = int(seen.sum()), precision**-0.5
    count, root = levels * outputs, mixing * sd
    unroot = np.linalg.inv(root)

    def pooled(blocks: Array) -> Array:
        return np.asarray(np.einsum("ikjk->ij", blocks.sum(axis=0).reshape(2 * (terms, outputs))))

    given, added = (blocks[seen] for blocks in covariance.of_levels())
    information = pooled(np.linalg.inv(given)) * np.outer(sd, sd) / count - np.eye(terms)
    measured = np.maximum(np.diag(unroot.T @ information @ unroot), 1 / target_variance)
    floor = np.diag(FLOOR_SHARE / measured)

    white = effects[seen] / sd[:, None]
    squares = np.einsum("gik,gjk->ij", white, white) + unroot @ floor @ unroot.T
    alone = count * np.eye(terms) - pooled(given) / np.outer(sd, sd)
    determined = alone - pooled(added) / np.outer(sd, sd)
    values, axes = np.linalg.eigh(determined)
    held = (axes * np.maximum(values, 0)) @ axes.T + root.T @ root / (WIDEST * target_variance)
    values, axes = np.linalg.eigh(held)
    half = root @ (axes * np.maximum(values, 1e-12) ** -0.5) @ axes.T
    # The triangle of a QR factorisation is a Cholesky factor, without squaring the condition.
    factor = np.linalg.qr((half @ np.linalg.cholesky(squares)).T).R.T
    mixing = factor / factor.diagonal()

    # The share of the levels that the shared weights have not used up.
    dof = levels * determined.diagonal() / np.maximum(alone.diagonal(), 1e-12)
    tail = (1 + COVERAGE) / 2
    widening = (stdtrit(np.maximum(dof, LEAST_DOF), tail) / ndtri(tail)) ** 2
    floors = np.square(np.linalg.inv(mixing)) @ floor.diagonal()
    return Spread(mixing, factor.diagonal() ** -2.0, floors, widening)
