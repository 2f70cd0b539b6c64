from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, signal, special, stats

from core.data import Observations
from core.fitting import fit
from core.functions import TimeSeries, time_tuning
from core.functions.seasons import find_period
from core.functions.time_tuning import Rows, Working
from core.model import Model
from core.posterior import Gaussian
from core.problem import Family, Noise, Prior
from core.values import ModelError
from tests.core.cases import differences, problem, saved

SERIES = Family("time_series")
GAUSSIAN = Noise("gaussian")
# Level, trend and its steps, transient and its steps, line, effects; then one season's.
SETTINGS = 0.05, 0.01, 6.0, 0.3, 3.0, 0.002, 0.5, 0.8, 0.2, 4.0, 1.5


def asked(x, y, classes=0, periods=(), time=0, noise=GAUSSIAN, **choices):
    plain = problem(x, y, classes, family=SERIES, noise=noise, **choices)
    return replace(plain, data=replace(plain.data, time=time, periods=periods))


def member(*arguments, **choices):
    (only,) = fit(asked(*arguments, **choices)).posterior.members
    return only


def forecast(fitted, x):
    return fitted.predict(x.reshape(len(x), -1)).figures([0.05, 0.95])


def kalman(y, noise, constant, horizon):
    """Means and variances of the outputs after y, for SETTINGS and a period of 4 steps.

    The state is the level, the line's slope, the trend's slope, the transient, and two pairs of
    waves for the fixed season and two for its drift. Van Loan's method makes a step of it.
    """
    level, trend, trend_steps, transient, transient_steps, line, _, season, drift, turns, decay = (
        SETTINGS
    )
    shares = np.repeat([1, 2**-decay], 2) / (1 + 2**-decay)
    turning = np.kron(np.diag([np.pi / 2, np.pi]), [[0, 1], [-1, 0]])
    fading = np.r_[0, 0, 1 / trend_steps, 1 / transient_steps, np.zeros(4), [1 / (4 * turns)] * 4]
    rates = linalg.block_diag(np.zeros((4, 4)), turning, turning) - np.diag(fading)
    rates[0, 1:3] = 1
    variances = np.r_[constant, line, trend, transient, season * shares, drift * shares]
    shocks = np.diag(2 * fading * variances + level * (np.arange(12) == 0))
    both = linalg.expm(np.block([[-rates, shocks], [0 * rates, rates.T]]))
    move, seen = both[12:, 12:].T, np.r_[1, 0, 0, 1, [1, 0] * 4]
    mean, covariance, result = np.zeros(12), np.diag(variances), []
    for k in range(len(y) + horizon):
        result.append((seen @ mean, seen @ covariance @ seen))
        if k < len(y):
            gain = covariance @ seen / (result[-1][1] + noise)
            mean = mean + gain * (y[k] - seen @ mean)
            covariance = covariance - np.outer(gain, seen @ covariance)
        mean, covariance = move @ mean, move @ covariance @ move.T + move @ both[:12, 12:]
    return np.array(result[len(y) :]).T


def test_forecasts_are_those_of_a_kalman_filter(rng):
    x, y, noise, constant = 0.5 * np.arange(40.0)[:, None], rng.normal(size=30).cumsum(), 0.2, 1e7
    built = TimeSeries.build(asked(x[:30], y, periods=(2.0,)).data, SERIES, 1)
    series = replace(built, settings=SETTINGS)

    past, future = series.design(x[:30]), series.design(x[30:])
    precision = past @ past.T / noise + np.diag(np.r_[1 / constant, np.ones(len(past) - 1)])
    solved = np.linalg.solve(precision, future)
    variance = (future * solved).sum(axis=0) + series.extra_variance(x[30:], np.ones(1))

    found = [y @ past.T @ solved / noise, variance]
    assert_allclose(found, kalman(y, noise, constant, 10), rtol=1e-4, atol=1e-4)


def test_the_evidence_is_that_of_the_function_and_its_gradient_matches_differences(rng):
    x = np.column_stack([rng.permutation(np.r_[0:20, 3, 3, 7.5, 24, 30]), rng.normal(size=25)])
    y, logs = rng.normal(size=25), np.log([*SETTINGS, 2.0])
    series = TimeSeries.build(asked(x, y, periods=(5.0,)).data, SERIES, 1)
    rows = Rows(series.steps(x), series.others(x), series.periods, constant=1.0)
    working = Working(y[None], rng.uniform(0.1, 0.3, (1, 25)))

    cost, gradient = rows.cost(logs, working)

    design = replace(series, settings=SETTINGS).design(x)
    marginal = stats.multivariate_normal(cov=design.T @ design + np.diag(2 * working.variance[0]))
    assert cost + 25 / 2 * np.log(2 * np.pi) == pytest.approx(-marginal.logpdf(y))
    assert_allclose(gradient, differences(lambda at: rows.cost(at, working)[0], logs), atol=1e-4)


TRUTHS = {
    "white noise": lambda shocks: shocks,
    "random walk": np.cumsum,
    "autoregression": lambda shocks: signal.lfilter([1], [1, -0.7], shocks),
    "trend and season": lambda shocks: shocks + 0.2 * np.arange(56) + np.tile([4, 0, -1, -3], 14),
}


def test_forecasts_cover_simulated_truths():
    rng, t, inside = np.random.default_rng(0), np.arange(56.0), []
    for truth in 6 * list(TRUTHS.values()):
        y = truth(rng.normal(size=56))
        figures = forecast(member(t[:50], y[:50]), t[50:])
        inside.append((figures["lower"] < y[50:]) & (y[50:] < figures["upper"]))

    assert 0.8 < np.mean(inside) < 0.98


def test_a_walk_without_noise_has_bars_that_widen_and_light_tails(rng):
    t = np.arange(120.0)

    figures = forecast(member(t[:100], rng.normal(size=100).cumsum()), t[100:])

    half = (figures["upper"] - figures["lower"]) / 2
    assert (np.diff(half) > 0).all()
    assert_allclose(half, 1.645 * np.sqrt(t[1:21]), rtol=0.4)


@pytest.mark.parametrize("period", [2, 7, 12, 10.4])
def test_a_season_is_found_on_a_walk(period, rng):
    t = np.arange(-119.0, 1)
    y = 0.5 * rng.normal(size=120).cumsum() + 2 * np.exp(np.cos(2 * np.pi * t / period))

    assert find_period(t, y) == pytest.approx(period, rel=0.01)


@pytest.mark.parametrize("sums", [0, 1, 2])
def test_a_season_is_seldom_found_where_there_is_none(sums):
    series = np.random.default_rng(0).normal(size=(30, 80))
    for _ in range(sums):
        series = series.cumsum(axis=1)

    assert sum(find_period(np.arange(-79.0, 1), y) is not None for y in series) <= 3


def test_trend_season_and_effects_carry_on_in_an_unsorted_panel(rng):
    def truth(x):
        return 0.05 * x[:, 1] + (x[:, 1] % 6 == 2) + 0.7 * x[:, 0]

    x = np.column_stack([rng.normal(size=600), rng.integers(60, size=600)])
    later = np.column_stack([rng.normal(size=12), np.arange(60, 72)])

    fitted = member(x, truth(x) + 0.2 * rng.normal(size=600), time=1)

    assert fitted.model.function.periods == (6.0,)
    assert_allclose(forecast(fitted, later)["mean"], truth(later), atol=0.2)
    loaded = Gaussian.from_arrays(saved(fitted.to_arrays()))
    assert np.array_equal(forecast(loaded, later)["upper"], forecast(fitted, later)["upper"])


def test_a_long_series_has_few_weights_and_keeps_its_last_times(rng):
    t = np.arange(100_000.0)

    series = Model.build(asked(t, rng.normal(size=len(t)))).function
    chosen = time_tuning.chosen_rows(series.steps(t[:, None]), rng)

    assert series.size < 500
    assert series.knots[0] == -99_999
    assert series.knots[-50:] == tuple(range(-50, 0))
    assert len(set(chosen)) == time_tuning.MOST_ROWS


@pytest.mark.parametrize("classes", [2, 3])
def test_the_season_of_classes_carries_on(classes, rng):
    t = np.arange(160.0)
    logits = 3 * np.cos(2 * np.pi * (t[:, None] / 10 - np.arange(classes) / classes))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)

    found = forecast(member(t[:150], y[:150], classes, periods=(10.0,)), t[150:])["probabilities"]

    assert np.abs(found - special.softmax(logits[150:], axis=1)).mean() < 0.1


def test_a_season_is_seen_through_bounds(rng):
    t = np.arange(108.0)
    truth = np.sin(2 * np.pi * t / 12)
    y = np.maximum(truth[:96] + 0.2 * rng.normal(size=96), -0.5)
    plain = asked(t[:96], y, periods=(12.0,), likelihood="intervals")
    target = Observations(y, np.where(y > -0.5, y, -np.inf), y)

    (fitted,) = fit(replace(plain, data=replace(plain.data, target=target))).posterior.members

    assert_allclose(fitted.outputs(t[96:, None])[0][0], truth[96:], atol=0.35)


@pytest.mark.parametrize(
    ("t", "y"),
    [
        (np.arange(30.0), np.ones(30)),
        (np.arange(30.0), np.arange(30.0)),
        (np.zeros(10), np.arange(10.0)),
        (np.arange(2.0), np.arange(2.0)),
        (np.r_[1e-13 * np.arange(20), 1:10, 1e4], np.sin(np.arange(30.0))),
    ],
    ids=["constant", "a line", "one time", "two rows", "a burst and a gap"],
)
def test_odd_series_have_finite_forecasts(t, y):
    figures = forecast(member(t, y), t.max() + np.array([0.0, 1.0, 100.0]))

    assert np.isfinite([figures["lower"], figures["upper"]]).all()


def test_a_flat_prior_is_refused():
    flat = asked(np.arange(9.0), np.arange(9.0), prior=Prior(flat=True))

    with pytest.raises(ModelError, match="Gaussian prior"):
        Model.build(flat).prior(flat)
