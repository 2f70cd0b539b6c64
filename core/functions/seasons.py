"""The period of a series that has no calendar, if it has a clear one."""

import math

import numpy as np

from core.functions.time_kernel import MOST_HARMONICS, Times
from core.values import Array

# Only the last steps are searched. More would find a longer period, and take longer.
SEARCHED_STEPS = 4000
# With fewer times, or fewer turns of it, a season cannot be told from a wandering level.
LEAST_TIMES, LEAST_TURNS = 16, 2.5
# Bins to a step, and frequencies to the periodogram's resolution. More are more exact, and slower.
BINS, OVERSAMPLING = 4, 16
# The periodogram's peaks that are scored exactly.
PEAKS = 4
# Nats that a season must gain beyond the costs of its weights and of the search. Fewer find a
# fainter season, and more often one that is not there.
MARGIN = 2.0
# Nats in favour of a period that is a whole number of steps, as most are.
WHOLE = 3.0


def residuals(terms: Array, y: Array) -> Array:
    """Of least squares on (terms, rows) and a constant."""
    design = np.column_stack([np.ones(len(y)), terms.T])
    return np.asarray(y - design @ np.linalg.lstsq(design, y, rcond=1e-9)[0])


def find_period(steps: Array, y: Array) -> float | None:
    """`steps` are distinct, rising and end at 0, and `y` has a value for each.

    A season's harmonics must improve, by BIC, on a line and an autoregression of order 2.
    """
    recent = steps > -SEARCHED_STEPS
    steps, y = steps[recent], y[recent]
    if len(y) < LEAST_TIMES:
        return None
    plain = np.array([steps[2:] / steps[0], y[1:-1], y[:-2]])
    # Without the first lag, a season that the autoregression partly follows stands out more.
    peaks = _peaks(steps[2:], residuals(plain[:2], y[2:]))
    steps, y, count = steps[2:], y[2:], len(y) - 2
    least = 1e-12 * count * float(y.var()) + 1e-300
    before = float(np.square(residuals(plain, y)).sum()) + least

    def score(period: float) -> float:
        cosines, sines = np.split(Times.of(steps, [period]).waves[0], 2)
        gains = []
        for k in range(1, min(len(cosines), count // 5) + 1):
            after = np.square(residuals(np.vstack([plain, cosines[:k], sines[:k]]), y)).sum()
            gain = (count - len(plain) - k - 1) / 2 * math.log(before / (after + least))
            gains.append(gain - k * math.log(count))
        return max(gains) + WHOLE * (period == round(period))

    scores = {period: score(period) for peak in peaks for period in (float(round(peak)), peak)}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] > math.log(count) + MARGIN else None


def _peaks(steps: Array, y: Array) -> list[float]:
    """The periods whose first harmonics hold most of the periodogram, less a cost for each."""
    span = 1 - steps[0]
    length = OVERSAMPLING * 2 ** math.ceil(math.log2(span))
    binned = np.bincount(np.rint(-BINS * steps).astype(int), y)
    power = np.abs(np.fft.rfft(binned, BINS * length)) ** 2 / (y @ y + 1e-300)
    cycles = np.arange(math.ceil(LEAST_TURNS * length / span), length // 2 + 1)
    multiples = np.outer(np.arange(1, MOST_HARMONICS + 1), cycles)
    gains = np.where(multiples <= 0.51 * length, power.take(multiples, mode="clip"), 0)
    totals = np.cumsum(gains - math.log(len(y)) / 2, axis=0).max(axis=0)
    padded = np.r_[-np.inf, totals, -np.inf]
    tops = np.flatnonzero((totals > padded[:-2]) & (totals >= padded[2:]))
    return [length / int(cycles[k]) for k in tops[np.argsort(-totals[tops])[:PEAKS]]]
