import numpy as np
import pytest

from tests.assortment import LINEAR, NAMES, assorted
from tests.client import codes, ok, problem, rows_of

QUADRATIC = {"family": {"kind": "polynomial", "degree": 2, "interactions": True}}
QUADRATIC |= {"noise": {"kind": "gaussian"}, "prior": {"kind": "flat"}}
_rng = np.random.default_rng(0)
(A, B), NOISE = _rng.uniform(0, 10, (2, 40)), _rng.normal(size=(2, 40))
HILL = 20 - 0.2 * (A - 6) ** 2 - 0.3 * (B - 4) ** 2 + 0.1 * A * B + 0.3 * NOISE[0]
GRID = rows_of(**dict(zip("ab", np.mgrid[2:9:0.1, 2:9:0.1].reshape(2, -1), strict=True)))


@pytest.fixture
def hill(client):
    return client.fit(rows_of(a=A, b=B, y=HILL), **QUADRATIC)


@pytest.fixture
def cost(client):
    return client.fit(rows_of(A=A, b=B, cost=A + B + 0.5 * NOISE[1]), "cost", **LINEAR)


def of(model, **fields):
    return {"model_id": model["id"], **fields}


def search(client, objective=None, *constraints, **fields):
    request = {"objective": objective, "constraints": constraints, **fields}
    return client.post("/v1/optima", json=request)


def best(*arguments, **fields):
    reply = ok(search(*arguments, **fields))
    return reply["optima"][0], codes(reply)


def test_a_quadratic_peaks_where_least_squares_says(client, hill):
    w = np.linalg.lstsq(np.transpose([A**0, A, B, A * A, A * B, B * B]), HILL)[0]
    peak = np.linalg.solve([[2 * w[3], w[4]], [w[4], 2 * w[5]]], -w[1:3])

    found, warned = best(client, of(hill, goal="maximize"))

    assert list(found["row"].values()) == pytest.approx(peak, abs=0.01)
    assert found["prediction"] == client.predict(hill, [found["row"]])[0]
    assert (found["probability"], found["constraints"], warned) == (1, [], set())
    assert found == best(client, of(hill, goal="maximize"))[0]


@pytest.mark.parametrize("confidence", [0.5, 0.95])
def test_no_point_of_a_grid_beats_the_constrained_optimum(client, hill, cost, confidence):
    means = np.array([each["mean"] for each in client.predict(hill, GRID)])
    over = [each["probability_above"][0] for each in client.predict(cost, GRID, thresholds=[9])]

    found, warned = best(
        client, of(hill, goal="maximize"), of(cost, below=9), confidence=confidence
    )

    (there,) = client.predict(cost, [found["row"]], thresholds=[9])
    assert found["probability"] == pytest.approx(1 - there["probability_above"][0])
    assert confidence <= found["probability"] < confidence + 0.002
    assert 0 <= found["prediction"]["mean"] - means[np.less(over, 1 - confidence)].max() < 0.1
    assert not warned


def test_chances_are_multiplied_between_models_but_not_within_one(client, hill, cost):
    limits = of(cost, above=8), of(cost, below=9), of(hill, above=20)

    found, warned = best(client, None, *limits)

    above, below, high = (each["probability"] for each in found["constraints"])
    assert found["probability"] == pytest.approx((above + below - 1) * high)
    assert found["constraints"][0]["prediction"]["mean"] == pytest.approx(8.5, abs=0.1)
    assert (found["prediction"], warned) == (None, {"chances_multiplied", "confidence_not_reached"})


def test_what_cannot_be_met_gives_the_likeliest_row(client, hill, cost):
    """Even where the chance is too small for a number to hold."""
    found, warned = best(client, of(hill, goal="maximize"), of(cost, above=30))

    assert list(found["row"].values()) == pytest.approx([A.max(), B.max()])
    assert {"confidence_not_reached", "edge_of_data"} <= warned


def test_a_target_is_hit_or_missed_aloud(client, hill):
    reply = ok(search(client, of(hill, goal="target", value=20), count=3))
    rows = np.array([list(each["row"].values()) for each in reply["optima"]])

    assert [each["prediction"]["mean"] for each in reply["optima"]] == pytest.approx([20] * 3, 1e-3)
    assert np.linalg.norm(rows - np.roll(rows, 1, axis=0), axis=1).min() > 1.8
    assert best(client, of(hill, goal="target", value=30))[1] == {"target_not_reached"}


def test_only_an_edge_of_the_data_is_warned_of(client, cost):
    def highest(**bounds):
        found, warned = best(client, of(cost, goal="maximize"), bounds=bounds)
        return list(found["row"].values()), warned

    assert highest() == ([A.max(), B.max()], {"edge_of_data"})
    assert highest(a={"upper": 7.9, "step": 0.25}, b={"levels": [2, 5.5]}) == ([7.75, 5.5], set())
    assert highest(a={"upper": 50}, b={"value": 1}) == ([50, 1], {"edge_of_data", "extrapolating"})
    assert highest(a={"upper": 5}, b={"value": None}) == ([5, None], {"missing_features"})


def test_levels_dates_switches_and_groups(client, rng):
    kiln, on, site = rng.choice(list("PQR"), 60), rng.integers(0, 2, 60), np.arange(60) % 6
    day = (np.datetime64("2024-01-01") + np.arange(60) // 6).astype(str)
    y = 2 * (kiln == "Q") + (kiln == "R") - on + np.arange(60) / 30 + (site == 4) + rng.random(60)
    model = client.fit(rows_of(kiln=kiln, on=on, day=day, site=site, y=y), group="site", **LINEAR)
    bounds = {"day": {"upper": "2024-01-07"}, "site": {"levels": [1, 4]}}

    found, warned = best(client, of(model, goal="maximize"), bounds=bounds)
    other, _ = best(client, of(model, goal="maximize"), bounds={"kiln": {"levels": ["p", "r"]}})

    assert found["row"] == {"kiln": "Q", "on": 0, "day": "2024-01-07", "site": 4}
    assert other["row"] == {"kiln": "r", "on": 0, "day": "2024-01-10"}
    assert warned == {"taken_as_switch"}


def test_the_limits_of_a_count_are_strict(client, rng):
    rows = rows_of(a=A, y=rng.poisson(A / 2))
    model = client.fit(rows, family={"kind": "linear"}, outcome={"kind": "count"})

    found, _ = best(client, None, of(model, above=1, below=3))

    (exactly,) = client.predict(model, [found["row"] | {"y": 2}])
    assert found["probability"] == pytest.approx(np.exp(exactly["log_density"]))


def test_classes_are_objectives_and_constraints(client):
    two, three = assorted(client, "two classes"), assorted(client, "three classes")

    even, _ = best(client, of(two, goal="target", value=0.5))
    found, _ = best(client, of(two, goal="maximize"), of(three, label=["q", "R"]))

    assert even["prediction"]["probabilities"]["yes"] == pytest.approx(0.5, abs=0.005)
    chances = found["constraints"][0]["prediction"]["probabilities"]
    assert found["probability"] == pytest.approx(chances["q"] + chances["r"])
    assert found["probability"] == pytest.approx(0.8, abs=0.005)


@pytest.mark.parametrize("name", NAMES)
def test_no_suggestion_beats_any_models_optimum(client, name):
    model = assorted(client, name)
    classes = model["summary"]["classes"]
    label = {"label": classes[0]} if classes else {}
    response = search(client, of(model, goal="maximize", **label))
    if name in ("featureless", "prior"):
        assert problem(response)["errors"][0]["pointer"].startswith("/bounds")
        return

    others = ok(client.ask(model, "suggestions", bounds={}, goal="maximize", count=3, **label))
    first, *rest = (
        each["prediction"]["probabilities"][classes[0]] if classes else each["prediction"]["mean"]
        for each in ok(response)["optima"] + others["suggestions"]
    )
    assert first >= max(rest) - 1e-3


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"bounds": {"a/b": {}}}, "/bounds/a~1b"),
        ({"bounds": {"a": {"lower": 50}}}, "/bounds/a"),
        ({"bounds": {"a": {"lower": 0, "value": 1}}}, "/bounds/a"),
        ({"bounds": {"a": {"value": "warm"}}}, "/bounds/a"),
        ({"bounds": {"a": {"upper": 1e300}}}, "/bounds/a/upper"),
        ({"bounds": {"a": {"step": 1e-300}}}, "/bounds/a/step"),
        ({"bounds": {"day": {"lower": "soon"}}}, "/bounds/day/lower"),
        ({"bounds": {"kiln": {"upper": 1}}}, "/bounds/kiln"),
        ({"bounds": {"kiln": {"levels": ["A", "Z"]}}}, "/bounds/kiln"),
        ({"objective": {"goal": "target"}}, "/objective"),
        ({"objective": {"goal": "maximize", "label": "A"}}, "/objective/label"),
        ({"objective": None}, ""),
        ({"constraints": [{}]}, "/constraints/0"),
        ({"constraints": [{"above": 2, "below": 1}]}, "/constraints/0"),
        ({"constraints": [{"above": 2}, {"below": 1}]}, "/constraints/1"),
    ],
)
def test_a_fault_is_pointed_at(client, fields, pointer):
    model, request = assorted(client, "mixed"), {"objective": {"goal": "maximize"}} | fields
    request["objective"] = request["objective"] and of(model, **request["objective"])
    request["constraints"] = [of(model, **each) for each in request.get("constraints", [])]

    assert problem(client.post("/v1/optima", json=request))["errors"][0]["pointer"] == pointer


def test_costly_questions_name_their_limit(make_client):
    client = make_client(max_question_rows=500)
    model = assorted(client, "line")

    for response in (
        search(client, of(model, goal="maximize")),
        client.ask(model, "suggestions", bounds={}),
        client.ask(model, "inversions", feature="x", readings=[1]),
    ):
        assert "ERRORBAR_MAX_QUESTION_ROWS" in problem(response)["detail"]


def test_the_same_route_draws_a_surface_a_line_or_levels(client, hill, cost):
    request = {"objective": of(hill, goal="maximize"), "constraints": [of(cost, below=9)]}
    mixed = {"objective": of(assorted(client, "mixed"), goal="maximize")}

    surface = client.post("/v1/optima", json=request, headers={"Accept": "image/svg+xml"}).text
    line = client.post("/v1/optima?format=svg&feature=b", json=request).text
    levels = client.post("/v1/optima?format=png&feature=kiln", json=mixed)

    assert "y by a and b" in surface
    assert "Constraints have under 80%" in surface
    assert "Held at a = " in line
    assert levels.content.startswith(b"\x89PNG")
    assert (
        "'a' and 'b'"
        in problem(client.post("/v1/optima?format=svg&feature=c", json=request))["detail"]
    )
