"""Warped, rounded and bounded numbers against SciPy, and against a fine grid of their values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from core.data import Observations
from core.distributions import Mixture, union
from core.distributions.outcomes import Outcome
from core.distributions.warps import Log, Logit, Softplus, SquareRoot, Warp

POSITIVE, ZEROS = Outcome("positive", 1e-12), Outcome("nonnegative", 0.0)
COUNT, SHARE = Outcome("count", 0.0), Outcome("bounded", 0.0, 1.0)
WARPS = {
    "zeros": Warp(0.5, 2.0, ZEROS),
    "count": Warp(1.0, 2.0, COUNT),
    "large count": Warp(400.0, 50.0, COUNT),
    "ends": Warp(0.6, 0.4, SHARE),
    "log": Log(1.0, 0.8, POSITIVE, 0.0),
    "capped log": Log(1.0, 0.8, POSITIVE, 0.0, 9.0),
    "log zeros": Log(0.0, 1.0, ZEROS, 0.4, 20.0),
    "log count": Log(0.5, 1.0, COUNT, 0.5),
    "rare count": Log(-2.0, 1.0, COUNT, 0.5, 9.0),
    "sqrt count": SquareRoot(1.5, 1.0, COUNT, 0.5, 30.0),
    "softplus": Softplus(0.0, 1.5, POSITIVE, 4.0),
    "logit": Logit(0.5, 1.5, SHARE, 0.05),
}
BLENDS = [("count", "log count"), ("log", "softplus"), ("zeros", "sqrt count"), ("ends", "logit")]
LEVELS = [0.01, 0.05, 0.5, 0.95, 0.99]
GRID = (np.arange(100_000) + 0.5) / 100_000


def latent(location=0.2, scale=0.9, dof=np.inf, share=0.0):
    """One row. `share` of its variance is the weights'."""
    one, variance = np.ones((1, 1)), scale**2 / (1 - 2 / dof)
    spread = (1 - share) * variance * one, share * variance * one
    return Mixture(np.ones(1), np.array([dof]), location * one, scale * one, *spread)


@pytest.fixture(params=[*((name,) for name in WARPS), *BLENDS], ids=" and ".join)
def warps(request):
    return [WARPS[name] for name in request.param]


@pytest.mark.parametrize("dof", [np.inf, 8.0])
def test_figures_are_those_of_the_values(warps, dof):
    dof = np.inf if any(warp.needs_light_tails for warp in warps) else dof
    z = 0.2 + 0.9 * stats.t(dof).ppf(GRID)
    values = np.sort(np.concatenate([warp.outcome.seen(warp.forward(z)) for warp in warps]))
    found = union([w.apply(latent(dof=dof)) for w in warps], [1 / len(warps)] * len(warps))
    points, sd = values[(np.array([0.1, 0.6, 0.97]) * len(values)).astype(int)], values.std()

    figures = found.figures([0.05, 0.95, *LEVELS], points.tolist())

    assert figures["mean"] == pytest.approx(values.mean(), abs=0.003 * sd)
    assert figures["sd"] == pytest.approx(sd, rel=0.02)
    expected = np.quantile(values, LEVELS, method="inverted_cdf")
    assert_allclose(figures["quantiles"][0], expected, atol=2e-3 * sd)
    assert_allclose(figures["probability_above"][0], (values > points[:, None]).mean(1), atol=1e-4)
    half_gap = np.mean(values * (2 * np.arange(len(values)) + 1 - len(values))) / len(values)
    for y in (*points, points[-1] + 0.3, 40 * sd + points[-1]):
        crps = np.abs(values - y).mean() - half_gap
        assert found.crps(np.array([y])) == pytest.approx(crps, rel=0.015, abs=5e-3 * sd)


@pytest.mark.parametrize("name", WARPS)
def test_probabilities_and_densities_sum_to_one(name):
    warp = WARPS[name]
    outcome, found = warp.outcome, warp.apply(latent())

    def chances(y):
        return np.exp(found.take(np.zeros(len(y), int)).log_density(y))

    if outcome.whole:
        total = chances(np.arange(2000.0)).sum()
    else:
        edges = np.unique(outcome.seen(warp.forward(np.linspace(-7, 7, 4000))))
        ends = np.array([end for end in (outcome.lower, outcome.upper) if np.isfinite(end)])
        total = chances(ends).sum() + chances((edges[1:] + edges[:-1]) / 2) @ np.diff(edges)
    assert total == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("sd", [0.01, 0.5, 2.0, 3.5])
def test_a_pure_log_is_the_lognormal(sd):
    found = Log(1.0, 1.0, POSITIVE, 0.0).apply(latent(0.0, sd, share=0.3))
    exact, y = stats.lognorm(sd, scale=np.e), np.array([np.exp(1 + sd)])
    # Baran & Lerch 2015.
    crps = y * (2 * stats.norm.cdf(1) - 1)
    crps -= 2 * exact.mean() * (stats.norm.cdf(1 - sd) - stats.norm.sf(sd / np.sqrt(2)))

    moments = found.moments()

    assert (moments.mean, moments.sd) == pytest.approx((exact.mean(), exact.std()), rel=1e-3)
    assert moments.weight_sd == pytest.approx(exact.mean() * np.expm1(0.3 * sd**2) ** 0.5, rel=1e-3)
    assert_allclose(found.quantiles(LEVELS)[0], exact.ppf(LEVELS))
    assert found.log_density(y) == pytest.approx(exact.logpdf(y))
    assert found.log_likelihood(Observations(y, y, y + np.inf)) == pytest.approx(exact.logsf(y))
    assert found.crps(y) == pytest.approx(crps, rel=0.02)


@pytest.mark.parametrize("name", ["zeros", "ends", "softplus", "logit"])
@pytest.mark.parametrize("share", [0.3, 1 - 1e-8])
def test_doubt_about_the_scale_is_not_taken_for_noise(name, share):
    warp, z = WARPS[name], 0.9 * stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    values = warp.outcome.seen(warp.forward(0.2 + share**0.5 * z + (1 - share) ** 0.5 * z[:, None]))

    light, heavy = (warp.apply(latent(dof=dof, share=share)).moments() for dof in (np.inf, 3.0))

    # A bound is far from a warp of degree two.
    assert light.noise_sd == pytest.approx(values.var(axis=0).mean() ** 0.5, rel=0.2)
    assert light.weight_sd == pytest.approx(values.mean(axis=0).std(), rel=0.03)
    assert heavy.noise_sd < 2.2 * light.noise_sd  # Its tails alone make that √3.


@pytest.mark.parametrize("outcome", [COUNT, ZEROS])
@pytest.mark.parametrize("sd", [1.9, 2.1, 6.0, 12.0])
def test_a_wide_log_keeps_its_mean(outcome, sd):
    warp, z = Log(0.0, 1.0, outcome, 0.5), np.linspace(-8, 20, 100_000)

    expected = np.trapezoid(outcome.seen(warp.forward(sd * z - 1)) * stats.norm.pdf(z), z)
    assert warp.apply(latent(-1, sd)).moments().mean == pytest.approx(expected, rel=0.02)


def test_few_rows_do_not_make_the_crps_of_a_log_explode():
    """The noise's own uncertainty gives Student-t tails, whose exponential has no finite score."""
    warp, y = Log(0.0, 1.0, POSITIVE, 0.0), np.ones(1)

    assert warp.apply(latent(0, 1.5, 5.0)).crps(y) < 1.5 * warp.apply(latent(0, 1.5)).crps(y)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([-1, 2.5, 3], "real"),
        ([0.5, 2.5, 30], "positive"),
        ([0, 2.5, 30], "nonnegative"),
        ([0, 2, 30], "count"),
        ([1500, 2300, 4000], "positive"),
        ([0.2, 0.5, 1, 1], "bounded"),
        ([20, 55, 100, 100], "bounded"),
    ],
)
def test_an_outcome_is_inferred_from_the_values(values, kind):
    assert Outcome.infer(Observations(np.array(values, float))).kind == kind


def test_a_bound_at_an_end_says_that_the_range_goes_on():
    y = np.array([0.0, 55, 100, 100])

    assert Outcome.infer(Observations(y, y, np.where(y == 100, np.inf, y))).kind == "count"
    assert Outcome.infer(Observations(y, np.where(y == 0, -np.inf, y), y)).kind == "real"
