"""A report states the model's figures, reproduces it, and keeps users' text as text."""

import json
import re
import shutil
import subprocess
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import httpx
import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from app.cli.main import cli
from app.reports.numbers import chance, figure, percent
from app.services import effects, plots
from tests import targets
from tests.assortment import LINE, LINEAR, MIXED, NAMES, assorted
from tests.client import ok, problem, rows_of
from tests.listening import listening
from tests.system.make_store import STORES

_rng = np.random.default_rng(0)
_batch, _day = np.divmod(np.arange(36), 6)
_conc = np.tile([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 3)
BATCHES = rows_of(
    batch=_batch, day=_day, y=3 * _rng.normal(size=6)[_batch] + 2 * _day + _rng.normal(size=36)
)
RATES = rows_of(conc=_conc, y=200 * _conc / (0.06 + _conc) + 5 * _rng.normal(size=18))
CURVE = {"kind": "curve", "formula": "Vmax*conc/(Km + conc)", "parameters": {"Km": {"lower": 0}}}
SQUARE = {"kind": "polynomial", "degree": 2, "interactions": True}
ASSORTED = [name for name in NAMES if name not in ("screened", "sampled classes")]
# Each request, and words that its paragraph must have.
OTHERS = {
    "group": (BATCHES, LINEAR | {"group": "batch"}, "random effects, on the intercept and along"),
    "time": (MIXED, LINEAR | {"time": "day"}, "predicted as forecasts"),
    "curve": (RATES, {"family": CURVE}, "the equation “Vmax*conc/(Km + conc)”"),
    "process": (LINE, {"family": {"kind": "gaussian_process"}}, "a Gaussian process"),
    "surface": (BATCHES, LINEAR | {"family": SQUARE}, "degree 2 with pairwise interactions"),
}
OUTCOMES = {
    "positive": "a positive number, and fitted on the log scale",
    "nonnegative": "exactly zero",
    "count": "a count",
    "bounded": "from -1 to 1",
    "ordinal": "an ordered probit",
    "censored": "the mean log-likelihood was",
    "known errors": "known standard deviation in “se”",
}


class Page(HTMLParser):
    """The `tags` with their attributes, each section's `text` and table `rows`, and `commands`."""

    def __init__(self, response):
        super().__init__()
        assert response.status_code == 200, response.text
        self.tags, self.text, self.rows, self.commands = [], {"": ""}, {}, []
        self._section = self._inside = ""
        self.feed(response.text)
        self.text = {name: " ".join(text.split()) for name, text in self.text.items()}

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "section":
            self._section = dict(attributes)["id"]
            self.text[self._section], self.rows[self._section] = "", []
        elif tag == "tr":
            self.rows[self._section].append([])
        elif tag in ("td", "th", "pre"):
            self._inside = tag
            self._filling().append("")

    def handle_endtag(self, tag):
        self._inside = "" if tag == self._inside else self._inside

    def handle_data(self, data):
        self.text[self._section] += data
        if self._inside:
            self._filling()[-1] += data

    def _filling(self):
        return self.commands if self._inside == "pre" else self.rows[self._section][-1]

    def row(self, section, first):
        """The figures in the row that starts so."""
        row = next(row for row in self.rows[section] if row[0].startswith(first))
        return [float(n) for n in re.findall(r"-?[\d.]+", " ".join(row[1:]).replace("−", "-"))]

    def plots(self):
        sources = [attributes["src"] for tag, attributes in self.tags if tag == "img"]
        return [ElementTree.fromstring(b64decode(source.partition(",")[2])) for source in sources]

    def send_again(self, client):
        for command in self.commands:
            first, *body, _ = command.splitlines()
            route = re.search(r"/v1/\w+", first)[0]
            model = ok(client.post(route, json=json.loads("".join(body))))
        return model


def report(client, model, **options):
    return Page(client.get(f"/v1/models/{model['id']}/report", params=options))


@pytest.fixture
def blank_plots(monkeypatch):
    """Drawing takes nine tenths of a report's time, and has tests of its own."""
    for service in (plots, effects):
        monkeypatch.setattr(service, "draw", lambda *_: b"<svg/>")


@pytest.mark.parametrize("name", [*ASSORTED, *OTHERS, *OUTCOMES])
def test_every_model_has_a_report_whose_request_gives_it_again(client, blank_plots, name):
    if name in OTHERS:
        rows, fields, words = OTHERS[name]
        model = client.fit(rows, **fields)
    elif name in OUTCOMES:
        model, words = targets.fitted(client, name), OUTCOMES[name]
    else:
        model, words = assorted(client, name), "We modelled “y”"

    page = report(client, model)

    assert words in page.text["account"]
    assert f"Verdict: {model['diagnostics']['verdict']}" in page.text["verdict"]
    for each in (*model["diagnostics"]["findings"], *model["warnings"]):
        assert each["statement"] in page.text["verdict"]
    assert "`" not in page.text["verdict"]
    assert not re.search(r"\b(None|nan|inf)\b", " ".join(page.text.values()))
    assert "left-out" not in page.text
    assert f"the result is the model {model['id']}" in page.text["request"]
    assert page.send_again(client)["id"] == model["id"]


def test_its_figures_are_those_of_least_squares(client, blank_plots):
    x, y = np.transpose([[row["x"], row["y"]] for row in LINE])
    known, model = stats.linregress(x, y), assorted(client, "flat")
    reach = stats.t.ppf(0.975, len(x) - 2) * known.stderr

    page, scores = report(client, model, level=0.95), model["summary"]["validation"]

    slope = [known.slope, known.slope - reach, known.slope + reach, known.stderr]
    assert page.row("parameters", "x") == pytest.approx(slope, abs=0.006)
    assert "95% interval" in page.text["parameters"]
    start, end, *change = page.row("effects", "x")
    assert change[:3] == pytest.approx(np.multiply(slope[:3], end - start), abs=0.03)
    errors = [scores["rmse"], scores["baseline"]["rmse"]]
    assert page.row("scores", "Root-mean-square") == pytest.approx(errors, rel=0.005)
    assert page.row("table", "x")[:3] == [0, 2, 1]


def test_a_curve_has_its_parameters_and_all_its_plots(client):
    model = client.fit(RATES, family=CURVE)

    page = report(client, model)

    for each in model["summary"]["parameters"]:
        known = [each[name] for name in ("estimate", "lower", "upper", "sd")]
        assert page.row("parameters", each["name"]) == pytest.approx(known, abs=each["sd"] / 15)
    assert len(page.plots()) == 4
    assert "left-out" not in page.text


def test_it_gives_no_figure_that_would_mislead(client, blank_plots):
    point = report(client, assorted(client, "map"))
    censored = report(client, targets.fitted(client, "censored"))
    grouped = report(client, client.fit(BATCHES, **OTHERS["group"][1]))

    assert len(point.row("parameters", "x")) == 1
    assert "Root-mean-square" not in censored.text["scores"]
    assert not any("chances" in attributes.get("alt", "") for _, attributes in grouped.tags)
    assert "batch=" not in grouped.text["parameters"]


def test_users_text_stays_text(client):
    mark = "</pre></title><script>x</script>\"'{{7*7}}$(id)"
    target, number, category = f"y{mark}", f"<b>\u202e{mark}", f"kiln\nJSON\n{mark}"
    levels = np.resize([f"<img src=x>{mark}", "</text><i>"], 36)
    columns = {number: _day, category: levels, target: _day + _rng.normal(size=36)}
    sent = {"params": {"name": f"{mark}.csv"}, "json": {"rows": rows_of(**columns)}}
    dataset = ok(client.post("/v1/datasets", **sent), 201)
    request = {"dataset_id": dataset["id"], "target": target, "features": [number, category]}
    model = ok(client.post("/v1/models", json=request | LINEAR))

    response = client.get(f"/v1/models/{model['id']}/report")

    page = Page(response)
    assert not {"script", "i", "a", "link"} & {tag for tag, _ in page.tags}
    assert all(found["src"].startswith("data:") for _, found in page.tags if "src" in found)
    assert {name for tag, found in page.tags if tag == "img" for name in found} == {"alt", "src"}
    assert "\u202e" not in response.text
    assert f"{mark}.csv" in page.text["table"]
    assert target in page.text["account"]
    assert any("<b>" in "".join(plot.itertext()) for plot in page.plots())
    assert not any(e.tag.endswith(("script", "}b", "}i")) for p in page.plots() for e in p.iter())
    (policy,) = (found["content"] for _, found in page.tags if "http-equiv" in found)
    assert policy.startswith("default-src 'none'")
    assert "script" not in policy
    assert response.headers["content-security-policy"].startswith(policy)
    assert response.headers["content-disposition"] == f'inline; filename="{model["id"]}.html"'
    pasted = f"curl() {{ cat; }}\n{page.commands[0]}"
    assert json.loads(subprocess.check_output(["sh", "-c", pasted])) == model["spec"]


def test_a_formula_and_a_hypothesis_stay_text(client, blank_plots):
    stated = [{"name": "<script>", "prior": 1, "probabilities": ["0.2 + (x <x+1)/2"]}]
    family = {"kind": "hypotheses", "classes": ["<i>", "b"], "hypotheses": stated}

    page = report(client, client.fit(rows_of(x=[1, 2], y=["<i>", "b"]), family=family))

    assert not {"script", "i", "x+1)"} & {tag for tag, _ in page.tags}
    assert page.rows["hypotheses"][1] == ["<script>", "0.2 + (x <x+1)/2", "1.00", "1.00"]


def test_models_of_the_release_have_reports_that_promise_no_same_id(
    make_client, tmp_path, blank_plots
):
    shutil.copy(STORES / "0.1.0/errorbar.db", tmp_path)
    client = make_client(tmp_path)
    models = ok(client.get("/v1/models"))["items"]

    pages = [report(client, model) for model in models]

    assert len(pages) > 10
    for page in pages:
        assert "An earlier version fitted this model" in page.text["request"]
        assert "no held-out scores" in page.text["scores"]
        assert "held-out" not in page.text["account"]
        assert "left-out" not in page.text


def test_what_cannot_be_given_is_named(make_client, blank_plots):
    client = make_client(max_question_rows=5)
    kept, deleted = (client.fit(LINE, **LINEAR, seed=seed)["id"] for seed in (0, 1))
    average = ok(client.post("/v1/averages", json={"model_ids": [kept, deleted]}))
    client.delete(f"/v1/models/{deleted}")

    page = report(client, average)

    assert "past the limit of 5" in page.text["left-out"]
    assert f"The requests for {deleted} were deleted" in page.text["request"]
    assert len(page.commands) == 2
    problem(client.get(f"/v1/models/{deleted}/report"), 404)
    problem(client.get(f"/v1/models/{kept}/report?level=1"))


def test_the_command_writes_the_same_file_each_time(tmp_path, blank_plots):
    with listening(tmp_path / "service") as url, httpx.Client(trust_env=False) as http:
        model = ok(http.post(f"{url}/v1/models", json={"rows": LINE, "target": "y", **LINEAR}))
        command = ["report", model["id"], "--url", url, "--level", "0.8"]
        printed = CliRunner().invoke(cli, command)
        saved = CliRunner().invoke(cli, [*command, "--output", str(tmp_path / "report.html")])

    assert (printed.exit_code, saved.exit_code) == (0, 0)
    assert (tmp_path / "report.html").read_bytes() == printed.stdout_bytes
    assert "80% interval" in printed.stdout


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (1234.5678, None, "1,235"),
        (1234.5678, 0.021, "1,234.568"),
        (-0.0001, 0.5, "0.00"),
        (0.0, 0.012, "0.000"),
        (-0.012345, None, "−0.0123"),
        (6.0221e23, 1.2e21, "6.022e+23"),
        (1.5e-12, None, "1.50e−12"),
        (float("nan"), 1, "–"),
    ],
)
def test_a_figure_has_the_digits_that_its_error_allows(value, error, text):
    assert figure(value, error) == text


def test_a_share_is_never_rounded_to_certainty():
    assert [percent(share) for share in (0, 0.004, 0.996, 1)] == ["0%", "<1%", ">99%", "100%"]
    assert [chance(share) for share in (0, 1)] == ["<1%", ">99%"]
