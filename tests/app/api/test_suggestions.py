import numpy as np
import pytest
from scipy.stats import norm

from tests.assortment import FIXED, LINE, LINEAR, NAMES, REQUESTS, assorted
from tests.client import codes, ok, problem, rows_of

GRID = np.linspace(-3, 3, 121)


def suggest(client, model, rows, **fields):
    return ok(client.ask(model, "suggestions", rows=rows, **fields))


def picked(reply):
    return [suggestion["index"] for suggestion in reply["suggestions"]]


def scores(reply):
    return [suggestion["score"] for suggestion in reply["suggestions"]]


def test_information_sums_to_the_log_determinant_for_a_line(client):
    x = np.array([-1.0, 0.5, 1.0, 2.0, 4.0])
    reply = suggest(client, assorted(client, "line"), rows_of(x=x), count=3)

    def log_precision(xs):
        design = np.vander(xs, 2)
        return np.linalg.slogdet(2 * np.eye(2) + 11 * design.T @ design)[1]

    known = [row["x"] for row in LINE]
    gained = 0.5 * (log_precision([*known, *x[picked(reply)]]) - log_precision(known))
    assert picked(reply)[:2] == [4, 0]
    assert sum(scores(reply)) == pytest.approx(gained, rel=1e-8)


@pytest.mark.parametrize("name", ["line", "metropolis", "grid"])
def test_improvement_is_the_closed_form_for_a_line(client, name):
    """Past the last row, a line gains its slope times the distance, where that is positive."""
    exact = client.read(assorted(client, "line"), "posterior")
    slope, sd = exact["mean"][1], exact["sd"][1]
    gain = slope * norm.cdf(slope / sd) + sd * norm.pdf(slope / sd)
    model, rows = assorted(client, name), rows_of(x=[1, 5, -1])

    high, low = (suggest(client, model, rows, goal=goal) for goal in ("maximize", "minimize"))

    assert (picked(high), picked(low)) == ([1], [2])
    assert scores(high) + scores(low) == pytest.approx([3 * gain, gain], rel=0.04)
    assert high["suggestions"][0]["prediction"] == client.predict(model, rows[1:2])[0]


@pytest.mark.parametrize("name", ["blend", "hmc"])
def test_a_batch_starts_in_the_gap_and_then_looks_elsewhere(client, name):
    model = assorted(client, name)
    chosen = GRID[picked(suggest(client, model, rows_of(x=GRID), count=6))]
    doubt = [p["weight_sd"] / p["noise_sd"] for p in client.predict(model, rows_of(x=GRID))]

    assert abs(chosen[0]) < 1
    assert np.diff(np.sort(chosen)).min() > 0.15
    assert np.ptp(chosen) > 2 * np.ptp(GRID[np.argsort(doubt)[-6:]])


def test_a_batch_for_classes_follows_the_boundary_to_both_ends(client):
    a, b = (side.ravel() for side in np.meshgrid(GRID[::6], GRID[::6]))
    reply = suggest(client, assorted(client, "two classes"), rows_of(a=a, b=b), count=2)
    first = reply["suggestions"][0]

    assert first["score"] == pytest.approx(first["prediction"]["disagreement"], rel=0.15)
    assert np.hypot(*np.diff([a[picked(reply)], b[picked(reply)]]).ravel()) > 4


def test_a_class_is_sought_by_its_label(client):
    model, rows = assorted(client, "three classes"), rows_of(a=[2, -2, -2], b=[0, 3, -3])

    for index, label in enumerate("pqr"):
        (found,) = suggest(client, model, rows, goal="maximize", label=label.upper())["suggestions"]
        assert found["index"] == index
        assert found["score"] == pytest.approx(
            found["prediction"]["probabilities"][label], abs=0.03
        )
    assert (
        "'p', 'q' and 'r'"
        in problem(client.ask(model, "suggestions", rows=rows, goal="minimize"))["detail"]
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("goal", ["learn", "minimize"])
def test_every_model_gives_distinct_picks_with_falling_scores(client, name, goal):
    model = assorted(client, name)
    rows = REQUESTS.get(name, REQUESTS["mixed"])[0] or LINE
    label = (
        {"label": model["summary"]["classes"][0]}
        if model["summary"]["classes"] and goal != "learn"
        else {}
    )
    response = client.ask(model, "suggestions", rows=rows, goal=goal, count=4, **label)
    if (name, goal) == ("map", "learn"):
        assert '"laplace"' in problem(response, 409)["detail"]
        return

    assert len(set(picked(ok(response)))) == 4
    assert scores(ok(response)) == pytest.approx(sorted(scores(ok(response)), reverse=True))
    assert min(scores(ok(response))) >= 0


def test_many_candidates_are_shortlisted_and_keep_their_indices(client):
    x = np.random.default_rng(0).uniform(-1, 4, 5000)
    dataset = client.post("/v1/datasets", json={"rows": rows_of(x=x)}).json()

    reply = ok(
        client.ask(assorted(client, "line"), "suggestions", dataset_id=dataset["id"], count=2)
    )

    assert picked(reply)[0] == x.argmax()
    assert x[picked(reply)[1]] < 3.7
    assert codes(reply) == {"candidates_shortlisted"}


def test_what_falls_short_is_said(client):
    model = client.fit(rows_of(x=[0, 1, 2, 3], y=[0, 5, 10, 15]), **FIXED)

    reply = suggest(client, model, rows_of(x=[0.5, 1.5]), goal="maximize", count=3)

    assert picked(reply) == [1, 0]
    assert codes(reply) == {"few_candidates", "no_expected_gain"}
    assert "no candidates" in problem(client.ask(model, "suggestions", rows=[]))["detail"]


def test_to_learn_is_to_serve_all_the_candidates_and_not_the_oddest(client, rng):
    a, b = rng.normal(size=(2, 12))
    model = client.fit(rows_of(a=a, b=b, y=a + b + rng.normal(size=12)), **LINEAR)
    rows = rows_of(a=[0, *np.linspace(3, 4, 40)], b=[8, *np.zeros(40)])
    ratios = [p["weight_sd"] / p["noise_sd"] for p in client.predict(model, rows)]

    reply = suggest(client, model, rows)

    assert (np.argmax(ratios), picked(reply)) == (0, [40])
    assert scores(reply) == pytest.approx([0.5 * np.log1p(ratios[40] ** 2)])


@pytest.mark.parametrize("goal", ["learn", "maximize"])
def test_bounds_stand_in_for_candidates(client, goal):
    model = assorted(client, "mixed")
    bounds = {"a": {"lower": -1, "upper": 3}, "kiln": {"levels": ["A", "B"]}, "size": {"value": 4}}

    reply = suggest(client, model, None, bounds=bounds, goal=goal, count=3)

    rows = [each["row"] for each in reply["suggestions"]]
    assert picked(reply) == [0, 1, 2]
    assert all(-1 <= r["a"] <= 3 and r["kiln"] in "AB" and r["size"] == 4 for r in rows)
    assert rows[0]["a"] > 2.9
    means = [each["prediction"]["mean"] for each in reply["suggestions"]]
    assert means == pytest.approx([each["mean"] for each in client.predict(model, rows)])
    assert not codes(reply)
    assert "one of" in problem(client.ask(model, "suggestions", rows=rows, bounds={}))["detail"]
