import numpy as np
import pytest
from scipy import stats

from tests.assortment import LINE, LINEAR, NAMES, REQUESTS, assorted
from tests.client import codes, ok, problem, rows_of

FLAT = LINEAR | {"prior": {"kind": "flat"}}
PARABOLA = FLAT | {"family": {"kind": "polynomial", "degree": 2}}
X = np.linspace(1, 9, 12)
NOISE = np.random.default_rng(0).normal(size=12)


def invert(client, model, *readings, feature="x", **fields):
    return ok(client.ask(model, "inversions", feature=feature, readings=readings, **fields))


@pytest.fixture
def line(client):
    return client.fit(rows_of(x=X, y=2 + 3 * X + 0.2 * NOISE), **FLAT)


@pytest.mark.parametrize("readings", [[17.0], [23.1, 22.6, 22.9], [5.1, 5.0]])
def test_a_line_gives_the_classical_interval(client, line, readings):
    """The readings' scatter is pooled with the line's. The last lies at the end of the data."""
    y, count = 2 + 3 * X + 0.2 * NOISE, len(readings)
    fit, dof = stats.linregress(X, y), 10 + count - 1
    squares = np.square(y - fit.intercept - fit.slope * X).sum() + count * np.var(readings)
    centre = (np.mean(readings) - fit.intercept) / fit.slope
    leverage = 1 / 12 + (centre - 5) ** 2 / (12 * X.var())
    error = np.sqrt(squares / dof * (1 / count + leverage)) / fit.slope

    reply = invert(client, line, *readings, level=0.95)

    found = [reply[name] for name in ("lower", "median", "upper")]
    assert found == pytest.approx(
        stats.t.ppf([0.025, 0.5, 0.975], dof, centre, error), abs=error / 25
    )
    assert reply["sd"] == pytest.approx(stats.t.std(dof, centre, error), rel=0.02)
    assert reply["solutions"][0]["upper"] == reply["upper"]
    assert not codes(reply)


@pytest.mark.parametrize("noise", [0.2, 1e-7, 0])
def test_two_solutions_are_both_given(client, noise):
    model = client.fit(rows_of(x=X, y=(X - 4.6) ** 2 + noise * NOISE), **PARABOLA)

    both, one = invert(client, model, 8.41), invert(client, model, 8.41, lower=5)

    assert sorted(s["median"] for s in both["solutions"]) == pytest.approx([1.7, 7.5], abs=0.05)
    assert [s["probability"] for s in both["solutions"]] == pytest.approx([0.5, 0.5], abs=0.03)
    assert both["mean"] == both["solutions"][0]["mean"]
    assert (both["lower"], both["upper"]) == pytest.approx((1.7, 7.5), abs=0.1)
    assert (codes(both), codes(one)) == ({"several_solutions"}, set())
    assert one["median"] == pytest.approx(7.5, abs=0.05)


def test_a_reading_beyond_the_curve_is_said(client, line):
    bowl = client.fit(rows_of(x=X, y=(X - 4.6) ** 2 + 0.2 * NOISE), **PARABOLA)

    near, far = invert(client, bowl, -0.3), invert(client, bowl, -5)
    outside, cut = invert(client, line, 32), invert(client, line, 17, upper=5)

    assert codes(near) == codes(far) == {"beyond_curve"}
    assert near["lower"] < 4.6 < near["upper"]
    assert (far["median"], far["upper"], far["solutions"]) == (None, None, [])
    assert (codes(outside), outside["median"]) == ({"extrapolating"}, pytest.approx(10, abs=0.1))
    assert "open_ended" in codes(cut)


def test_a_plateau_leaves_the_interval_open_on_a_log_scale(client):
    x = np.geomspace(0.01, 1000, 12)
    rows = rows_of(x=x, y=2 * x / (1 + x) + 0.03 * NOISE)
    model = client.fit(rows, family={"kind": "curve", "formula": "a*x/(k + x)"})

    middle, top = invert(client, model, 1), invert(client, model, 2, prior="flat")

    assert 0.85 < middle["lower"] < 1 < middle["upper"] < 1.2
    assert codes(middle) == {"log_scale_prior"}
    assert "open_ended" in codes(top)
    assert top["upper"] > 1000


def test_a_bound_is_a_reading_and_readings_of_two_unknowns_are_noticed(client, line):
    below = invert(client, line, "<11", lower=1)

    assert (below["lower"], below["upper"]) == pytest.approx((1.1, 2.9), abs=0.05)
    assert "readings_disagree" in codes(invert(client, line, 14, 17))
    assert "readings_disagree" not in codes(invert(client, line, 16.7, 17, 17.2))


def test_readings_share_what_is_unknown_of_their_group_and_row(client, rng):
    """Many readings cannot average away an error that they all have."""
    x, z, batch = rng.uniform(0, 20, 80), rng.normal(size=80), np.arange(80) % 10
    y = x + z + rng.normal(size=10)[batch] + 0.2 * rng.normal(size=80)
    model = client.fit(rows_of(x=x, z=z, batch=batch, y=y), group="batch", **LINEAR)
    readings = 10 + 0.2 * NOISE[:6]

    def sd(**row):
        return invert(client, model, *readings, row=row)["sd"]

    (new,) = client.predict(model, [{"x": 10, "z": 0}])
    assert sd(z=0, batch=3) < 0.15
    assert sd(z=0) == pytest.approx(new["weight_sd"], rel=0.15)
    assert sd(z=None, batch=3) == pytest.approx(z.std(), rel=0.15)


@pytest.mark.parametrize("name", NAMES)
def test_every_model_finds_a_row_again_or_says_why_not(client, name):
    model = assorted(client, name)
    features, rows = model["summary"]["features"], REQUESTS.get(name, REQUESTS["mixed"])[0] or LINE
    feature = next((each for each in ("a", "x8") if each in features), "x")
    if model["summary"]["classes"] or name in ("featureless", "prior"):
        detail = problem(client.ask(model, "inversions", feature=feature, readings=[1]))["detail"]
        assert any(each in detail for each in ("/v1/optima", "has none", "set `lower`"))
        return
    row = {each: rows[4][each] for each in features}
    reading = client.predict(model, [row])[0]["median"]

    reply = invert(client, model, reading, reading + 0.01, feature=feature, row=row)

    assert any(each["lower"] < row[feature] < each["upper"] for each in reply["solutions"])
    assert "unused_fields" in codes(reply)
    assert ("point_estimate" in codes(reply)) == (name == "map")


ROW = {"day": "2022-06-01", "kiln": "A", "size": 2}


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"feature": "nothing"}, "/feature"),
        ({"feature": "kiln"}, "/feature"),
        ({"feature": "day"}, "/feature"),
        ({"readings": []}, "/readings"),
        ({"readings": [1, "high"]}, "/readings/1"),
        ({"readings": [1e300]}, "/readings/0"),
        ({"readings": list(range(200))}, "/readings"),
        ({"row": {"kiln": "A", "size": 2}}, "/row/day"),
        ({"row": ROW | {"day": "soon"}}, "/row/day"),
        ({"row": ROW | {"size": [2]}}, "/row/size"),
        ({"lower": 50}, "/lower"),
        ({"lower": -1e308, "upper": 1e308}, "/lower"),
    ],
)
def test_a_fault_is_pointed_at(client, fields, pointer):
    request = {"feature": "a", "readings": [0.5], "row": ROW} | fields

    refusal = problem(client.ask(assorted(client, "mixed"), "inversions", **request))

    assert refusal["errors"][0]["pointer"] == pointer


@pytest.mark.parametrize(("reading", "text"), [(17, "90% for x"), (1000, "no answer")])
def test_the_same_route_draws_it(client, line, reading, text):
    path, request = f"/v1/models/{line['id']}/inversions", {"feature": "x", "readings": [reading]}

    response = client.post(path, json=request, headers={"Accept": "image/svg+xml"})

    assert response.headers["content-type"].startswith("image/svg+xml")
    assert text in response.text
