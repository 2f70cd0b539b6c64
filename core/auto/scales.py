"""The scales that a model may be fitted on: transforms of the target, and logs of features."""

import math
from dataclasses import replace

import numpy as np

from core.data import Observations
from core.distributions.outcomes import Outcome
from core.distributions.warps import Log, Logit, Softplus, SquareRoot, Warp

# A positive target that varies by less than this factor gains nothing from a transform. With many
# rows the factor is larger: networks then learn a mild bend and the noise's size for themselves,
# and on the plain scale they fit the large values better.
LEAST_RATIO, MANY_ROWS, MANY_ROWS_RATIO = 2.0, 500, 10.0
# Under `auto`, a transform goes on as a straight line past this multiple of the largest target.
CAP = 1.5
# A zero lies this quantile of the other values below them, on the scale of a log.
ZERO_QUANTILE = 0.1


def candidate_warps(
    outcome: Outcome, target: Observations, transform: str, flexible: bool
) -> list[Warp]:
    """`transform` is auto, none or log. A `flexible` family has more to choose from."""
    plain = Warp(outcome=outcome)
    if outcome.kind == "real" or transform == "none":
        return [plain]
    start = 0.0 if outcome.kind == "positive" else outcome.lower
    above = target.y[target.y > start] - start
    zero = 0.5 if outcome.whole else float(np.quantile(above, ZERO_QUANTILE)) if len(above) else 1.0
    cap = start + CAP * float(above.max()) if flexible and len(above) else math.inf
    log = Log(outcome=outcome, size=zero * (outcome.kind != "positive") - start, cap=cap)
    if transform == "log":
        return [log]
    if len(np.unique(target.y)) < 2:
        return [plain]
    if not flexible:
        return [plain, log]
    if outcome.kind == "bounded":
        return [plain, _logit(outcome, target)]
    warps = [plain, SquareRoot(outcome=outcome, size=0.5 * outcome.whole, cap=cap), log]
    if outcome.kind == "positive":
        warps[1] = Softplus(outcome=outcome, size=2 * float(above.mean()))
        least = LEAST_RATIO if len(target) <= MANY_ROWS else MANY_ROWS_RATIO
        warps = warps if above.max() >= least * above.min() else [plain]
    if outcome.inferred and not outcome.whole and target.y.max() < 1 and len(warps) > 1:
        warps.append(_logit(replace(outcome, kind="bounded", lower=0.0, upper=1.0), target))
    return warps


def _logit(outcome: Outcome, target: Observations) -> Warp:
    """If an end occurs, it lies about as far out as the values that are nearest to it."""
    distance = np.minimum(target.y - outcome.lower, outcome.upper - target.y)
    inside = (
        distance[distance > 0]
        if (distance > 0).any()
        else np.array([outcome.upper - outcome.lower])
    )
    size = np.quantile(inside, ZERO_QUANTILE) if (distance <= 0).any() else inside.min() / 10
    return Logit(outcome=outcome, size=float(size))
