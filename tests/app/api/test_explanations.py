"""Shapley values, against the closed form for a line and brute force for a network."""

from itertools import permutations, product

import numpy as np
import pytest

from tests import targets
from tests.assortment import LINEAR, MIXED, NAMES, REQUESTS, assorted
from tests.client import ok, problem, rows_of


def explained(client, model, rows, **body):
    return ok(client.ask(model, "explanations", rows=rows, **body))["explanations"]


@pytest.mark.parametrize("count", [3, 14], ids=["every coalition", "sampled"])
def test_a_lines_are_its_slopes_times_the_distances_from_the_means(client, count):
    rng = np.random.default_rng(count)
    x = rng.normal(size=(count, 150)).cumsum(axis=0)
    columns = {f"x{k}": column for k, column in enumerate(x)}
    rows = rows_of(**columns, y=rng.normal(size=count) @ x + rng.normal(size=150))
    model = client.fit(rows, **LINEAR)
    intercept, *slopes = client.read(model, "posterior")["mean"]

    found = explained(client, model, rows[:2])

    for each, row in zip(found, x.T, strict=False):
        assert each["baseline"] == pytest.approx(intercept + slopes @ x.mean(axis=1))
        assert list(each["contributions"]) == list(columns)
        known = slopes * (row - x.mean(axis=1))
        assert list(each["contributions"].values()) == pytest.approx(known, abs=1e-6)


def test_a_networks_are_the_mean_gains_over_every_order_of_the_features(client):
    rng = np.random.default_rng(0)
    a, b, kiln = *rng.normal(size=(2, 40)), rng.choice(["A", "B", "C"], 40)
    y = a * b + (kiln == "A") * a + 0.1 * rng.normal(size=40)
    rows, names = rows_of(a=a, b=b, kiln=kiln, y=y), ("a", "b", "kiln")
    family = {"kind": "network", "hidden": [6]}
    model = client.fit(rows, **LINEAR | {"family": family}, inference={"restarts": 1})
    row, value = {"a": 1.2, "b": -0.8, "kiln": "A"}, {}
    for taken in product([False, True], repeat=3):
        own = {name: row[name] for name, flag in zip(names, taken, strict=True) if flag}
        answers = client.predict(model, [other | own for other in rows])
        value[frozenset(own)] = np.mean([each["mean"] for each in answers])
    known = dict.fromkeys(names, 0)
    for order, place in product(permutations(names), range(3)):
        gain = value[frozenset(order[: place + 1])] - value[frozenset(order[:place])]
        known[order[place]] += gain / 6

    (found,) = explained(client, model, [row])

    assert found["contributions"] == pytest.approx(known, abs=1e-5)
    assert found["baseline"] == pytest.approx(value[frozenset()], abs=1e-5)
    assert found["sampling_error"] == 0


def adds_up(client, model, rows):
    label = (model["summary"]["classes"] or [None])[0]
    found = explained(client, model, rows, label=label)
    totals = [each["baseline"] + sum(each["contributions"].values()) for each in found]
    known = [p["probabilities"][label] if label else p["mean"] for p in client.predict(model, rows)]
    assert totals == pytest.approx(known)
    assert list(found[0]["contributions"]) == model["summary"]["features"]


@pytest.mark.parametrize("name", [n for n in NAMES if n not in ("prior", "average")])
def test_they_add_up_to_the_prediction_of_every_kind_of_model(client, name):
    adds_up(client, assorted(client, name), REQUESTS[name][0][:2])


@targets.every_kind
def test_they_add_up_under_every_outcome(client, kind):
    adds_up(client, targets.fitted(client, kind), targets.rows(kind)[:2])


def test_a_feature_that_an_averages_member_lacks_gets_only_the_others_share(client):
    average = assorted(client, "average")
    alone = [
        (each["weight"], explained(client, {"id": each["model_id"]}, MIXED[1:2])[0])
        for each in average["summary"]["members"]
    ]

    (found,) = explained(client, average, MIXED[1:2])

    for name, value in found["contributions"].items():
        assert value == pytest.approx(sum(w * e["contributions"].get(name, 0) for w, e in alone))


def test_work_past_the_limit_is_refused_by_its_name(make_client):
    client = make_client(max_question_rows=1000)
    model = assorted(client, "mixed")

    refusal = problem(client.ask(model, "explanations", rows=MIXED))

    assert "ERRORBAR_MAX_QUESTION_ROWS" in refusal["detail"]
    assert len(explained(client, model, MIXED[:2])) == 2


def test_a_model_without_rows_has_nothing_to_compare_with(client):
    refusal = problem(client.ask(assorted(client, "prior"), "explanations", rows=[{"x": 1}]), 409)

    assert "`effects`" in refusal["detail"]
