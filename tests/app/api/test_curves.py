"""The user's own equation through the service, against least squares, quadrature and truths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.linear_model import LogisticRegression

from tests.client import codes, ok, problem, rows_of

rng = np.random.default_rng(0)
X, E = np.linspace(0.25, 6, 24), rng.normal(size=24)
DECAY = 10 * np.exp(-0.5 * X)
Y = DECAY + 0.3 * E
SATURATING = rows_of(x=X[::2], y=20 * X[::2] / (5 + X[::2]) + 0.9 * E[::2])
BOX = {"V": {"lower": 0, "upper": 60}, "K": {"lower": 0, "upper": 20}}


def curve(formula, **parameters):
    return {"kind": "curve", "formula": formula, "parameters": parameters}


def figures(model, field="estimate"):
    return {each["name"]: each[field] for each in model["summary"]["parameters"]}


def said(model):
    return model["diagnostics"]["verdict"], " ".join(model["diagnostics"]["reasons"])


def decay(x, a, k):
    return a * np.exp(-k * x)


@pytest.fixture(scope="module")
def model(client):
    return client.fit(rows_of(x=X, y=Y), family=curve("y = a*exp(-k*x)"))


def test_the_default_is_least_squares_with_student_intervals(client, model):
    best, covariance = optimize.curve_fit(decay, X, Y, [10, 0.5], xtol=1e-14, ftol=1e-14)
    reach = stats.t.ppf(0.975, 22) * np.sqrt(covariance.diagonal())

    posterior = client.read(model, "posterior", covariance=True, level=0.95)

    assert posterior["names"] == list(figures(model)) == ["a", "k"]
    assert_allclose(posterior["mode"], best, rtol=1e-6)
    assert_allclose(posterior["covariance"], covariance, rtol=1e-4)
    assert_allclose([posterior["lower"], posterior["upper"]], [best - reach, best + reach], 1e-5)
    assert said(model) == ("ok", "")
    assert not codes(posterior)


def test_a_derived_quantity_has_its_interval(client, model):
    answer = ok(client.ask(model, "expectations", formula="log(2)/k"))

    ends = [np.log(2) / figures(model, end)["k"] for end in ("upper", "estimate", "lower")]
    assert_allclose([answer["lower"], answer["median"], answer["upper"]], ends, rtol=1e-3)


def test_a_lines_draws_include_the_doubt_about_the_noise(client):
    line = client.fit(
        rows_of(x=X[:6], y=Y[:6]),
        family={"kind": "linear"},
        prior={"kind": "flat"},
        noise={"kind": "gaussian"},
    )
    known = stats.linregress(X[:6], Y[:6])
    ends = known.slope + known.stderr * stats.t.ppf([0.05, 0.95], 4)

    posterior, drawn = client.read(line, "posterior"), client.read(line, "draws", count=40_000)

    assert posterior["sd"][1] == pytest.approx(known.stderr, rel=1e-4)
    assert_allclose([posterior["lower"][1], posterior["upper"][1]], ends, rtol=1e-4)
    slopes = np.array(drawn["draws"])[0, :, 1]
    assert_allclose(np.quantile(slopes, [0.05, 0.95]), ends, atol=0.06 * known.stderr)


def test_interactions_are_a_factorials_contrasts(client):
    a, b, c = np.array(np.meshgrid(*[[-1.0, 1.0]] * 3)).reshape(3, -1).repeat(2, axis=1)
    y = 3 * a - 2 * a * c + E[:16]
    surface = {"kind": "polynomial", "degree": 1, "interactions": True}

    fitted = client.fit(
        rows_of(A=a, B=b, C=c, y=y),
        family=surface,
        prior={"kind": "flat"},
        noise={"kind": "gaussian"},
    )

    posterior = client.read(fitted, "posterior")
    found = dict(zip(posterior["names"], posterior["mean"], strict=True))
    terms = {"intercept": 1, "A": a, "B": b, "C": c, "A*B": a * b, "A*C": a * c, "B*C": b * c}
    assert found == pytest.approx({name: np.mean(y * term) for name, term in terms.items()})


# The search


def test_two_peaks_are_found_in_any_units_and_their_labels_are_one_mode(client):
    x = np.linspace(400, 700, 60)
    y = 3e-4 * np.exp(-(((x - 480) / 15) ** 2)) + 2e-4 * np.exp(-(((x - 610) / 25) ** 2))
    rows = rows_of(x=x, y=y + 2e-6 * np.random.default_rng(1).normal(size=60))

    fitted = client.fit(rows, family=curve("a*exp(-((x - m)/s)^2) + b*exp(-((x - n)/t)^2)"))

    truth = {"a": 3e-4, "m": 480, "s": 15, "b": 2e-4, "n": 610, "t": 25}
    assert figures(fitted) == pytest.approx(truth, rel=0.03)
    assert said(fitted) == ("ok", "")


def test_a_start_that_leads_astray_is_bettered(client):
    rows = rows_of(x=X, y=np.sin(1.3 * X) + 0.1 * E)

    fitted = client.fit(rows, family=curve("a*sin(w*x)", a={"start": 1}, w={"start": 6}))

    assert figures(fitted)["w"] == pytest.approx(1.3, abs=0.03)
    assert "better_mode" in codes(fitted)


def test_each_level_has_its_own_value(client):
    fast = np.arange(24) % 2
    y, state = decay(X, 10, 0.5 + fast) + 0.3 * E, np.where(fast, "hot", "cold")
    best, _ = optimize.curve_fit(
        lambda x, a, cold, hot: decay(x, a, np.where(fast, hot, cold)), X, y, [10, 0.5, 1.5]
    )

    fitted = client.fit(
        rows_of(x=X, state=state, y=y), family=curve("a*exp(-k*x)", k={"by": "state"})
    )

    names = "a", "k[state=cold]", "k[state=hot]"
    assert figures(fitted) == pytest.approx(dict(zip(names, best, strict=True)), rel=1e-4)
    assert (
        ok(client.ask(fitted, "expectations", formula="k[state=hot] > k[state=cold]"))["mean"]
        > 0.99
    )


# Methods, outcomes and groups


@pytest.mark.parametrize(
    "inference",
    [
        {"method": "hmc", "chains": 2},
        {"method": "metropolis", "chains": 2},
        {"method": "grid"},
        {"method": "importance"},
    ],
    ids=lambda inference: inference["method"],
)
def test_a_skewed_posterior_agrees_with_quadrature(client, inference):
    x, y = np.array([[row["x"], row["y"]] for row in SATURATING]).T
    v, k = np.linspace(0, 60, 600), np.linspace(0, 20, 400)
    squares = np.square(v[:, None, None] * x / (k[:, None] + x) - y).sum(axis=-1)
    mass = squares ** (-len(x) / 2)

    fitted = client.fit(SATURATING, family=curve("V*x/(K + x)", **BOX), inference=inference)

    for name, axis, own in (("V", v, mass.sum(axis=1)), ("K", k, mass.sum(axis=0))):
        ends = [figures(fitted, end)[name] for end in ("lower", "estimate", "upper")]
        below = np.interp(ends, axis, (own.cumsum() - own / 2) / own.sum())
        assert (np.abs(below - [0.05, 0.5, 0.95]) < [0.015, 0.035, 0.015]).all()
    assert said(fitted) == ("ok", "")


def test_laplace_says_when_a_gaussian_is_a_poor_picture(client):
    verdict, reason = said(client.fit(SATURATING, family=curve("V*x/(K + x)", **BOX)))

    assert verdict == "doubtful"
    assert "poor picture" in reason


def test_under_a_log_both_sides_are_transformed(client):
    y = DECAY * np.exp(0.2 * E)
    slope, intercept = np.polyfit(X, np.log(y), 1)

    fitted = client.fit(
        rows_of(x=X, y=y),
        family=curve("a*exp(-k*x)"),
        outcome={"kind": "positive", "transform": "log"},
    )

    assert figures(fitted) == pytest.approx({"a": np.exp(intercept), "k": -slope}, rel=1e-5)


def test_known_errors_weigh_the_rows(client):
    se = np.linspace(0.6, 0.1, 24)
    best, covariance = optimize.curve_fit(decay, X, Y, [10, 0.5], se, absolute_sigma=True)
    noise = {"kind": "known", "column": "se", "extra": False}

    fitted = client.fit(rows_of(x=X, se=se, y=Y), family=curve("a*exp(-k*x)"), noise=noise)

    assert_allclose(list(figures(fitted).values()), best, rtol=1e-5)
    assert_allclose(list(figures(fitted, "sd").values()), covariance.diagonal() ** 0.5, rtol=1e-3)


@pytest.mark.parametrize(
    ("y", "fields"),
    [
        ([value if value > 3 else "<3" for value in Y.tolist()], {}),
        (Y + 8 * (X == 5), {"noise": {"kind": "student_t"}}),
        (DECAY * (1 + 0.1 * E), {"noise": {"kind": "heteroscedastic"}}),
        (np.rint(Y).astype(int), {"outcome": {"kind": "count"}}),
    ],
    ids=["censored", "outlier", "varying", "count"],
)
def test_other_likelihoods_recover_the_rate(client, y, fields):
    rows = [{"x": x, "y": v} for x, v in zip(X.tolist(), np.array(y, object).tolist(), strict=True)]

    fitted = client.fit(rows, family=curve("a*exp(-k*x)"), **fields)

    assert abs(figures(fitted)["k"] - 0.5) < 3 * figures(fitted, "sd")["k"] < 0.15


def test_with_groups_the_parameters_are_as_uncertain_as_the_groups_mean(client):
    own = np.random.default_rng(2)
    x, level = np.tile(X[::4], 12), np.repeat(np.arange(12), 6)
    a, k = own.normal(10, 1, 12), own.normal(0.5, 0.1, 12)
    y = decay(x, a[level], k[level]) + 0.02 * own.normal(size=72)
    rows = rows_of(x=x, batch=[f"b{n}" for n in level], y=y)

    fitted = client.fit(rows, family=curve("a*exp(-k*x)"), group="batch")

    for name, each in (("a", a), ("k", k)):
        spread = each.std(ddof=1)
        assert figures(fitted)[name] == pytest.approx(each.mean(), abs=0.2 * spread)
        assert figures(fitted, "sd")[name] == pytest.approx(spread / 12**0.5, rel=0.25)
        assert fitted["summary"]["group_sd"][name] == pytest.approx(spread, rel=0.25)


# What it says of a fit that cannot be trusted


@pytest.mark.parametrize(
    ("formula", "y", "words"),
    [
        ("a*b*exp(-k*x)", Y, "cannot tell 'a' and 'b' apart"),
        ("V*x/(K + x)", X + 0.3 * E, "limit on 'K'"),
        ("b*sqrt(x - c)", np.sqrt(X - 0.25) - (X == 0.25) + 0.05 * E, "'c' at the edge"),
    ],
    ids=["trade off", "improper", "edge"],
)
def test_parameters_that_the_rows_do_not_determine_are_named(client, formula, y, words):
    fitted = client.fit(rows_of(x=X, y=y), family=curve(formula))

    assert said(fitted)[0] == "unreliable"
    assert words in said(fitted)[1]
    assert "doubtful_model" in codes(client.read(fitted, "posterior"))


def test_a_misspelt_column_gets_a_warning(client):
    fitted = client.fit(rows_of(time=X, y=Y), family=curve("a + tiem"))

    assert "possible_misspelling" in codes(fitted)


def test_rows_where_the_formula_is_undefined_are_named(client, model):
    refusal = problem(client.submit(rows_of(x=X - 0.5, y=Y), family=curve("a + b*log(x)")))
    answer = ok(client.ask(model, "predictions", rows=[{"x": 1}, {"x": -1e4}]))

    assert "row 1 (index 0) and row 2 (index 1)," in refusal["detail"]
    assert [each["mean"] is None for each in answer["predictions"]] == [False, True]
    assert "undefined_formula" in codes(answer)


@pytest.mark.parametrize(
    ("family", "pointer"),
    [
        (curve("a*exp(-k*x"), "/family/formula"),
        (curve("2*x"), "/family/formula"),
        (curve("a*y"), "/family/formula"),
        (curve("a*x", b={}), "/family/parameters/b"),
        (curve("a*x", a={"mean": 1}), "/family/parameters/a"),
        (curve("a*x", a={"lower": 1, "upper": 1}), "/family/parameters/a/upper"),
        (curve("a*x", a={"lower": 1, "start": 0}), "/family/parameters/a/start"),
        (curve("a*x", a={"by": "x"}), "/family/parameters/a/by"),
    ],
)
def test_a_faulty_request_points_to_its_field(client, family, pointer):
    refusal = problem(client.submit(rows_of(x=X, y=Y), family=family))

    assert refusal["errors"][0]["pointer"] == pointer


def test_the_parameters_are_plotted_in_pairs(client, model):
    picture = client.get(f"/v1/models/{model['id']}/plots/posterior?format=svg")

    assert "The parameters in pairs" in picture.text


@pytest.mark.parametrize("background", [0, 1])
def test_for_counts_the_formula_is_their_mean(client, background):
    x = np.linspace(0, 20, 1000)
    y = np.random.default_rng(0).poisson(8 * np.exp(-0.4 * x) + background)
    formula = "a*exp(-k*x)" + " + c" * background
    poisson = optimize.minimize(
        lambda p: -stats.poisson.logpmf(y, decay(x, *p[:2]) + p[2:].sum()).sum(),
        [8, 0.4, 1][: 2 + background],
        method="Nelder-Mead",
    ).x

    fitted = client.fit(rows_of(x=x, y=y), family=curve(formula), outcome={"kind": "count"})

    found, errors = figures(fitted), figures(fitted, "sd")
    gaps = [(found[name] - best) / errors[name] for name, best in zip("akc", poisson, strict=False)]
    assert np.abs(gaps).max() < 1.2, gaps
    (answer,) = client.predict(fitted, [{"x": 8}])
    own = found["a"] * np.exp(-8 * found["k"]) + found.get("c", 0)
    assert answer["mean"] == pytest.approx(own, rel=0.03)


@pytest.mark.parametrize("seed", [2, 7])
def test_for_two_classes_a_sigmoid_is_logistic_regression(client, seed):
    """Least squares would take these rows for a step."""
    x = np.linspace(0.2, 10, 40)
    y = np.random.default_rng(seed).random(40) < 1 / (1 + np.exp(5 - x))
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(x[:, None], y)

    found = figures(client.fit(rows_of(x=x, y=y), family=curve("sigmoid(s*(x - m))")))

    slope = peer.coef_[0, 0]
    assert found == pytest.approx({"s": slope, "m": -peer.intercept_[0] / slope}, rel=1e-4)
