"""The requests that flags build, and how replies are printed, against a mock of the service."""

import json
from functools import partial

import httpx
import pytest
from typer.testing import CliRunner

from app.cli.main import cli

SUMMARY = {"target": "y", "classes": None, "features": ["x"], "rows_used": 180, "seconds": 1}
SUMMARY |= {"chosen": None, "noise_precision": 4, "loo": None, "relevance": {"x": 1}}
DIAGNOSTICS = {"verdict": "ok", "reasons": [], "loo_coverage": 0.98, "r_hat": None, "ess": None}
MODEL = {"id": "m_1", "status": "succeeded", "spec": {}, "warnings": []}
MODEL |= {"summary": SUMMARY, "diagnostics": DIAGNOSTICS}


@pytest.fixture
def run(monkeypatch):
    """Gives what a command printed and its last request. Every request is answered by `reply`."""

    def invoke(command, reply=MODEL, status=0, code=200):
        requests = []

        def answer(request):
            requests.append(request)
            headers = {} if code == 200 else {"Content-Type": "application/problem+json"}
            return httpx.Response(code, json=reply, headers=headers)

        with monkeypatch.context() as patch:
            mocked = partial(httpx.Client, transport=httpx.MockTransport(answer))
            patch.setattr(httpx, "Client", mocked)
            result = CliRunner().invoke(cli, command.split(), "x,y\n1,2\n", catch_exceptions=False)
        assert result.exit_code == status, result.output
        return " ".join(result.output.split()), requests[-1] if requests else None

    return invoke


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        ("", {}),
        ("--outcome count", {"outcome": {"kind": "count"}}),
        ("--transform log", {"outcome": {"kind": "auto", "transform": "log"}}),
        ("--lower 0 --upper 5", {"outcome": {"kind": "bounded", "lower": 0, "upper": 5}}),
        ("--level lo --level hi", {"outcome": {"kind": "ordinal", "levels": ["lo", "hi"]}}),
        ("--censored failed=0", {"censored": {"column": "failed", "value": 0}}),
        (
            "--censored s=ND --side left",
            {"censored": {"column": "s", "value": "ND", "side": "left"}},
        ),
        ("--known-error se", {"noise": {"kind": "known", "column": "se"}}),
        (
            "--known-error se --no-extra",
            {"noise": {"kind": "known", "column": "se", "extra": False}},
        ),
        ("--noise-sd 2", {"noise": {"kind": "gaussian", "sd": 2}}),
        ("--noise heteroscedastic_student_t", {"noise": {"kind": "heteroscedastic_student_t"}}),
        ("--family gaussian_process", {"family": {"kind": "gaussian_process"}}),
        ("--effort quick", {"effort": "quick"}),
        ("--group site --time day", {"group": "site", "time": "day"}),
    ],
)
def test_flags_become_fields(run, flags, fields):
    _, request = run(f"fit - -t y {flags}")

    assert json.loads(request.content) == {"target": "y", "dataset_id": "m_1", **fields}


@pytest.mark.parametrize("flags", ["--censored failed", "--censored =0", "--upper inf"])
def test_a_wrong_flag_is_named_before_anything_is_sent(run, flags):
    printed, request = run(f"fit - -t y {flags}", status=2)

    assert flags.split()[0] in printed
    assert request is None


@pytest.mark.parametrize(
    "command", ["fit - -t y", "predict m -", "evaluate m -", "effects m -", "explain m -"]
)
def test_options_for_reading_go_with_the_file(run, command):
    flags = "--encoding cp1250 --comment= --skip-below 0"

    _, request = run(f"{command} {flags}", {"detail": "No."}, status=1, code=422)

    assert dict(request.url.params) == {"encoding": "cp1250", "comment": "", "skip_below": "0"}


def test_the_clients_own_command_takes_no_folder_of_a_users(run, tmp_path):
    assert "errorbar serve" in run(f"private {tmp_path} 1", status=2)[0]


def test_thresholds_go_in_the_query(run):
    _, request = run("predict m_1 - --threshold 40 --threshold 0 --json")

    assert request.url.params.get_list("thresholds") == ["40.0", "0.0"]


def test_a_summary_leads_with_how_good_the_model_is(run):
    validation = {"scheme": "groups", "rows": 180, "skill": 0.31, "rmse": 41.0, "r2": 0.47}
    validation |= {"crps": None, "coverage": 0.89, "baseline": {"rmse": 56200.0}}
    added = {"validation": validation, "group_sd": {"intercept": 24.7, "Days": 5.9}}
    added |= {"outcome": {"kind": "count", "transform": "log"}}

    printed, _ = run("models m_1", MODEL | {"summary": SUMMARY | added})

    assert printed.startswith(
        "Model m_1 Tested on 180 rows of groups that it did not learn from "
        "RMSE 41, against 56,200 without the features "
        "Skill 31% less loss than without the features; R² 0.47 "
        "Error bars 90% intervals hold 89% of those rows Predicts y (a count, on the log scale)"
    )
    assert "±24.7 in intercept, ±5.9 in Days, on the log scale" in printed
    assert "98%" not in printed


@pytest.mark.parametrize("added", [{}, dict.fromkeys(["validation", "outcome", "group_sd"])])
def test_a_model_without_validation_is_summarised(run, added):
    printed, _ = run("models m_1", MODEL | {"summary": SUMMARY | added})

    assert printed.startswith("Model m_1 Predicts y (a number), from")
    assert "hold 98%" in printed


def test_scores_that_are_null_are_left_out(run):
    scores = {"row_count": 9, "log_likelihood": -2, "warnings": []}
    scores |= dict.fromkeys(["rmse", "crps", "coverage"])

    assert run("evaluate m_1 -", scores)[0] == "Rows 9 Log density -2 a row (higher is better)"


def test_a_formula_and_its_parameters_are_sent_and_printed(run):
    found = {"name": "Km", "estimate": 0.0641213, "sd": 0.00828, "lower": 0.04911, "upper": 0.07913}
    reply = MODEL | {"summary": SUMMARY | {"parameters": [found]}}

    printed, request = run("fit - -t y --formula x/(Km+x) --parameter Km:lower=0,by=s", reply)

    given = {"Km": {"lower": 0, "by": "s"}}
    family = {"kind": "curve", "formula": "x/(Km+x)", "parameters": given}
    assert json.loads(request.content)["family"] == family
    assert "90% INTERVAL Km 0.06412 0.00828 0.04911 to 0.07913" in printed


@pytest.mark.parametrize(
    ("outcome", "precision", "told"),
    [
        ({"transform": "none"}, 4, "about ±0.5 Depends"),
        ({"transform": "log", "shift": 0}, 400, "about ±5.0% (±0.05 on the log scale)"),
        ({"transform": "log", "shift": 0}, 1, "about a factor of 2.72 either way"),
        ({"transform": "sqrt", "shift": 0.5}, 4, "about ±0.5 on the sqrt scale of y + 0.5"),
    ],
)
def test_the_noise_is_given_on_its_own_scale(run, outcome, precision, told):
    summary = SUMMARY | {"outcome": outcome, "noise_precision": precision}

    assert f"Noise {told}" in run("models m_1", MODEL | {"summary": summary})[0]
