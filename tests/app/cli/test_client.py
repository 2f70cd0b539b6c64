"""The client commands, against a service on a port."""

import csv
import io
import json
import os
import pty
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.services.example import example_csv
from tests import targets
from tests.listening import listening

ERRORBAR = Path(sys.executable).with_name("errorbar")
LINEAR = ("-t", "strength", "--family", "linear", "--noise", "gaussian")
ENDLESS = (*LINEAR, "--method", "hmc", "--spec", '{"inference": {"warmup": 10000000}}')


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    with listening(tmp_path_factory.mktemp("service"), api_keys="secret") as url:
        yield {"ERRORBAR_URL": url, "ERRORBAR_API_KEY": "secret"}


@pytest.fixture
def run(variables):
    def invoke(*arguments, status=0, **options):
        result = CliRunner(env=variables).invoke(
            cli, list(map(str, arguments)), catch_exceptions=False, **options
        )
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def tiles(tmp_path):
    (tmp_path / "tiles.csv").write_text(example_csv())
    return tmp_path / "tiles.csv"


@pytest.fixture
def model(run, tiles):
    return json.loads(run("fit", tiles, *LINEAR, "--json").stdout)


def test_fit_summarises_the_model_that_models_then_lists(run, tiles, model):
    summary = run("fit", tiles, *LINEAR).stdout

    assert model["id"] in summary
    assert f"Verdict      {model['diagnostics']['verdict']}" in summary
    assert f"hours {model['summary']['relevance']['hours']:.0%}" in summary
    assert run("models", model["id"]).stdout == summary
    assert model["id"] in run("models").stdout
    assert model in json.loads(run("models", "--json").stdout)["items"]
    assert model["job_id"] in run("jobs", "--status", "succeeded").stdout


def test_flags_and_spec_make_one_request(run):
    text = "title\nx;k;y\n" + "".join(f"{x},5;{x % 2};{x * x}\n" for x in range(9)) + "?!;1;3\n"
    spec = '{"family": {"intercept": false}, "prior": {"precision": 3}, "seed": 1}'
    flags = "-t y --degree 2 --categorical k --seed 2 --skip 1 --decimal , --missing ?! --json"

    model = json.loads(run("fit", "-", *flags.split(), "--spec", spec, input=text).stdout)

    family = {"kind": "polynomial", "degree": 2, "intercept": False, "interactions": False}
    assert model["spec"]["family"] == family
    assert (model["spec"]["prior"]["precision"], model["spec"]["seed"]) == (3, 2)
    assert [f["upper"] for f in model["summary"]["feature_details"]] == [8.5, None]


def test_predictions_are_the_same_as_csv_in_a_file_and_as_json(run, tiles, model, tmp_path):
    command = ("predict", model["id"], tiles, "--level", 0.5, "--quantile", 0.25)
    printed = run(*command).stdout_bytes
    assert run(*command, "-o", tmp_path / "out.csv").stdout == ""
    predictions = json.loads(run(*command, "--json").stdout)["predictions"]

    rows = list(csv.DictReader(io.StringIO(printed.decode())))
    assert (tmp_path / "out.csv").read_bytes() == printed
    assert [float(row["mean"]) for row in rows] == [each["mean"] for each in predictions]
    assert float(rows[0]["lower"]) == pytest.approx(float(rows[0]["quantile_0.25"]))


def test_warnings_go_to_standard_error(run, model):
    result = run("predict", model["id"], "-", input="temperature,hours,kiln\n1100,8,Z\n")

    assert "'Z'" in result.stderr
    assert len(result.stdout.splitlines()) == 2


def test_a_refused_prediction_loses_no_file(run, tiles, model, tmp_path):
    (tmp_path / "old.csv").write_text("kept")

    run("predict", "m_unknown", tiles, "-o", tmp_path / "old.csv", status=1)
    run("predict", model["id"], tiles, "-o", tiles, status=2)

    assert ((tmp_path / "old.csv").read_text(), tiles.read_text()) == ("kept", example_csv())


def test_evaluate_prints_the_scores(run, tiles, model):
    scores = json.loads(run("evaluate", model["id"], tiles, "--json").stdout)
    text = run("evaluate", model["id"], tiles).stdout

    assert f"{scores['rmse']:.4g}" in text
    assert f"90% intervals hold {scores['coverage']['0.9']:.1%}" in text


def test_tables_and_models_are_listed_and_deleted(run):
    text = "x,y\n" + "".join(f"{x},{x * x % 7}.5\n" for x in range(9)) + ",1\n"
    model = json.loads(
        run("fit", "-", "-t", "y", "--family", "linear", "--json", input=text).stdout
    )
    table = model["dataset_id"]

    assert f"{table} 10 2 " in " ".join(run("tables").stdout.split())
    assert "x number 1 0" in " ".join(run("tables", table).stdout.split())
    assert model["id"] in run("delete", table, status=1).stderr
    assert run("delete", model["id"], "m_mistyped", status=1).stdout == ""
    assert run("delete", table, model["id"]).stdout == f"Deleted {model['id']}.\nDeleted {table}.\n"
    assert table not in run("datasets", "--json").stdout + run("models", "--json").stdout


def test_a_name_cannot_command_the_terminal(run):
    rows = [{"\x1b]0;[red]x\x07": x, "y": "ab"[x % 3 == 0]} for x in range(12)]

    result = run("fit", "-", "-t", "y", "--family", "linear", input=json.dumps(rows))

    assert "]0;[red]x" in result.stdout
    assert not set(result.output) & set("\x1b\x07")


def test_each_failure_has_its_status_and_says_what_to_do(run, tiles):
    assert "Did you mean 'strength'" in run("fit", tiles, "-t", "strenght", status=1).stderr
    assert json.loads(run("cancel", "j_none", "--json", status=1).stdout)["status"] == 404
    assert "ERRORBAR_API_KEY" in run("models", "--key", "wrong", status=1).stderr
    assert "absent.csv" in run("fit", "absent.csv", "-t", "y", status=2).stderr
    assert "JSON object" in run("fit", tiles, "-t", "y", "--spec", "{", status=2).stderr
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{silent.getsockname()[1]}"
        assert "`errorbar serve`" in run("jobs", "--url", url, status=3).stderr


def test_a_fit_that_fails_exits_with_its_reason(run):
    text = "x,y\n" + "".join(f"{x},{int(x > 9)}\n" for x in range(20))
    flags = ("-t", "y", "--family", "linear", "--spec", '{"prior": {"kind": "flat"}}')

    assert "separat" in run("fit", "-", *flags, input=text, status=1).stderr


def test_a_terminal_shows_progress_and_ctrl_c_leaves_the_job_to_cancel(run, tiles, variables):
    screen, terminal = pty.openpty()
    command, variables = [ERRORBAR, "fit", tiles, *ENDLESS], variables | {"TERM": "xterm"}
    with subprocess.Popen(command, env=variables, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"sampling" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"errorbar cancel j_" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    model = json.loads(run("fit", tiles, *ENDLESS, "--no-wait", "--json").stdout)

    assert (process.returncode, model["status"]) == (130, "running")
    assert b"%" in shown
    assert "is cancelled" in run("cancel", model["id"]).stdout
    assert "cancelled" in run("models", model["id"]).stdout


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", ERRORBAR, "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert "app.cli.fit" in loaded
    assert not loaded & {"numpy", "httpx", "fastapi", "sqlalchemy"}


@pytest.mark.parametrize(
    ("kind", "flags", "told"),
    [
        ("count", "--outcome count --transform log", "a count, on the log scale"),
        ("bounded", "--lower -1 --transform none", "a number from -1 to 1"),
        ("ordinal", "--level 0 --level 1 --level 2 --level 3", "4 ordered classes"),
        ("censored", "--transform log --censored failed=0 --side right", "a positive number"),
        ("known errors", "--known-error se --no-extra", "from 2 features"),
    ],
)
def test_every_kind_of_target_is_fitted_predicted_and_scored(run, kind, flags, told):
    table = targets.columns(kind, 30)
    text = "\n".join(",".join(map(str, row)) for row in [table, *zip(*table.values(), strict=True)])
    thresholds = [] if kind == "ordinal" else ["--threshold", 0.5]

    fitted = run("fit", "-", "-t", "y", "--family", "linear", *flags.split(), input=text)
    model_id = fitted.stdout.split()[1]
    predicted = run("predict", model_id, "-", *thresholds, input=text)
    scored = run("evaluate", model_id, "-", input=text)

    assert told in " ".join(fitted.stdout.split())
    assert ("probability_above_0.5" if thresholds else "probability_3") in predicted.stdout
    assert "flatter" in scored.stderr
    assert ("bound" in fitted.stderr) == (kind == "censored")
