"""The verdict tells a stuck or overconfident fit from a useful one."""

import numpy as np
import pytest
from scipy.signal import lfilter

from core.fitting import fit
from core.inference.mcmc.method import convergence
from core.problem import Family, Method, Noise, Prior
from tests.core.cases import problem, sine

X, Y = sine(120)
CURVE, NETWORK = Family("polynomial", degree=5), Family("network", hidden=(5,))


def judge(**choices):
    found = fit(
        problem(X, Y, **{"family": CURVE, "noise": Noise("gaussian")} | choices)
    ).diagnostics
    return found.verdict, " ".join(found.reasons)


def test_ess_and_r_hat_of_chains_with_a_known_autocorrelation():
    chains = lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=(4, 5000)))
    apart, constant = chains + np.c_[[0, 0, 0, 3]], chains * np.c_[[1, 1, 1, 0]]

    r_hat, ess = convergence(np.array([chains, constant, apart]))

    assert len(r_hat) == len(ess) == 2
    assert r_hat[0] < 1.01 < 1.2 < r_hat[1]
    assert ess[0] == pytest.approx(chains.size * (1 - 0.6) / (1 + 0.6), rel=0.1)


def test_a_lone_chain_that_drifts_has_a_high_r_hat():
    drifting = np.linspace(0, 5, 1001) + np.random.default_rng(0).normal(size=1001)

    assert convergence(drifting[None, None])[0] > 1.2


@pytest.mark.parametrize("family", [CURVE, NETWORK], ids=["polynomial", "network"])
@pytest.mark.parametrize(
    "method",
    [
        Method(restarts=2),
        Method("hmc", restarts=2),
        Method("metropolis", restarts=2, draws=300, thin=100),
    ],
    ids=lambda method: method.name,
)
def test_a_useful_fit_is_ok(method, family):
    assert judge(family=family, method=method) == ("ok", "")


@pytest.mark.parametrize("name", ["hmc", "metropolis"])
@pytest.mark.parametrize("family", [CURVE, NETWORK], ids=["polynomial", "network"])
def test_a_chain_whose_steps_are_all_refused_is_stuck(name, family):
    method = Method(name, restarts=1, warmup=50, draws=100, thin=1, step_size=1e3)

    verdict, reasons = judge(family=family, method=method)

    assert verdict == "unreliable"
    assert "stuck" in reasons
    assert "step_size" in reasons


@pytest.mark.parametrize("family", [CURVE, NETWORK], ids=["polynomial", "network"])
def test_chains_that_accept_everything_and_go_nowhere_have_not_mixed(family):
    method = Method("metropolis", restarts=2, warmup=50, draws=200, thin=1, step_size=1e-4)

    verdict, reasons = judge(family=family, method=method)

    assert verdict != "ok"
    assert "not mixed" in reasons


@pytest.mark.parametrize("method", [Method(), Method("hmc", draws=200)], ids=["laplace", "hmc"])
@pytest.mark.parametrize(
    ("sd", "expected", "words"), [(0.02, "unreliable", "too narrow"), (1.0, "doubtful", "too wide")]
)
def test_a_given_noise_level_that_is_wrong_is_found_out(sd, expected, words, method):
    verdict, reasons = judge(noise=Noise("gaussian", sd**-2), method=method)

    assert verdict == expected
    assert words in reasons
    assert "To have the noise learned" in reasons


def test_a_classifier_that_memorises_random_labels_is_overconfident():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(120, 40)), rng.integers(2, size=120)

    loose, learned = (
        fit(problem(x, y, 2, family=Family("linear"), prior=Prior(precision=alpha))).diagnostics
        for alpha in (0.01, None)
    )

    assert "overconfident" in " ".join(loose.reasons)
    assert "overconfident" not in " ".join(learned.reasons)


def test_a_fit_through_every_row_cannot_measure_the_noise():
    found = fit(problem(X[:7], Y[:7], family=CURVE, prior=Prior(flat=True))).diagnostics

    assert found.verdict != "ok"
    assert "nearly every row" in " ".join(found.reasons)
