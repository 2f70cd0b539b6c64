"""What makes the default fast, each against the slow way that it stands in for."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.fitting import fit
from core.functions import process_basis
from core.inference import forest
from core.inference.energy import Energy
from core.inference.laplace import restarts
from core.inference.laplace.curvature import sampled_curvatures
from core.inference.laplace.restarts import Refit, Restart
from core.model import Model
from core.problem import Family
from tests.core.cases import problem


def ended(learner, asked):
    *_, last = learner.advance(asked, learner.units(asked)[0])
    return last.state


def wavy(rng, rows, inputs=3, noise=0.3):
    x = rng.normal(size=(rows, inputs))
    return x, np.sin(2 * x[:, 0]) + x[:, 1] + noise * rng.normal(size=rows)


@pytest.mark.parametrize("kind", ["linear", "gaussian_process"])
def test_a_fold_that_goes_on_from_all_rows_scores_as_one_that_starts_afresh(rng, kind):
    asked, afresh = problem(*wavy(rng, 150, inputs=6)), Restart(Family(kind), 0, ("gaussian",))
    (mode,) = restarts.unpack(ended(afresh, asked))

    def held_out(learner):
        each = []
        for fold in asked.folds:
            (member,) = learner.members(fold.problem, ended(learner, fold.problem))
            each.append(member.latent(asked.x[fold.test]).log_density(asked.observed.y[fold.test]))
        return np.concatenate(each).mean()

    cold, warm = held_out(afresh), held_out(Refit(mode.search, 1.0))
    seen = mode.member(asked)[0].latent(asked.x).log_density(asked.observed.y).mean()

    assert abs(warm - cold) < 0.2 * (seen - cold)


def test_a_forest_predicts_a_row_without_it_or_its_copies(rng):
    x, labels = rng.normal(size=(150, 3)), rng.integers(2, size=150)
    asked = problem(np.tile(x, (3, 1)), np.tile(labels, 3), 2)

    left_out = forest.out_of_bag(asked, ended(forest.Growing(), asked), np.arange(150))

    assert (left_out.probabilities.argmax(axis=1) == labels).mean() < 0.62


@pytest.mark.parametrize("rows", [1500, 6000])
def test_a_sampled_curvature_is_near_the_whole_one(rng, rows):
    x = rng.normal(size=(rows, 2))
    x[::6] *= 2  # A period that evenly spaced rows would fall in with.
    asked = problem(x, rng.integers(3, size=rows), 3)
    model = Model.build(asked, Family("network", hidden=(3,)))
    weights = rng.normal(size=model.function.size) / 2
    energy = Energy(model, asked.x, asked.observed, np.ones(len(weights)))

    whole, sample = energy.curvature(weights).matrix, sampled_curvatures(energy, 0)(weights).matrix

    assert not np.array_equal(sample, whole)
    assert_allclose(sample, whole, atol=0.1 * whole.max())


def test_a_quick_fit_is_nearly_as_good_and_knows_how_good_it_is(rng):
    x, y = wavy(rng, 2300)
    asked = problem(x[:300], y[:300])

    standard, quick = fit(asked), fit(replace(asked, quick=True))
    losses = [each.posterior.predict(x[300:]).crps(y[300:]).mean() for each in (standard, quick)]

    assert len(quick.posterior.members) <= 3
    assert losses[1] < 1.06 * losses[0]
    assert quick.validation["crps"] == pytest.approx(losses[1], rel=0.12)
    assert quick.diagnostics.verdict == "ok"


@pytest.mark.parametrize("copied", [60, 300])
def test_copies_of_rows_do_not_flatter_a_quick_fit(rng, copied):
    x, y = wavy(rng, 2300, noise=0.6)
    rows = np.r_[:300, :copied, :copied]

    quick = fit(replace(problem(x[rows], y[rows]), quick=True))

    loss = quick.posterior.predict(x[300:]).crps(y[300:]).mean()
    assert quick.validation["rows"] == (300 - copied or len(rows))
    assert quick.validation["crps"] == pytest.approx(loss, rel=0.12)


def test_a_search_keeps_a_process_design_up_to_a_limit(rng, monkeypatch):
    asked = problem(*wavy(rng, 90))
    process = Model.build(asked, Family("gaussian_process")).function
    monkeypatch.setattr(process_basis, "KEPT_VALUES", 60 * process.size)
    fitted, blocks = process.for_rows(asked.x), np.split(asked.x, 3)

    first, again = ([fitted.design(x) for x in blocks] for _ in range(2))

    assert [a is b for a, b in zip(first, again, strict=True)] == [True, True, False]
    assert_allclose(np.hstack(again), process.design(asked.x), atol=1e-9)


def test_a_rough_search_finds_a_quiet_stretch_beside_a_loud_one(rng):
    x = np.linspace(0, 1, 140)[:, None]
    loud = np.exp(-(((x[:, 0] - 0.6) / 0.2) ** 2))
    y = 4 * loud * np.sin(12 * x[:, 0]) + (0.05 + loud) * rng.normal(size=140)
    asked = problem((x - x.mean()) / x.std(), y / y.std())

    def noise(asked):
        learner = Restart(Family("gaussian_process"), 0, ("heteroscedastic_student_t",))
        (member,) = learner.members(asked, ended(learner, asked))
        return member.latent(asked.x[:30]).moments().noise_sd.mean() * y.std()

    thorough = noise(replace(asked, family=Family("gaussian_process")))
    assert noise(asked) < 1.3 * thorough < noise(replace(asked, quick=True))
