"""`invert`, `optimize`, `effects` and `explain`, against the service in this process."""

import json

import httpx
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from tests.assortment import assorted
from tests.client import ok


@pytest.fixture
def run(client, monkeypatch):
    monkeypatch.setattr(httpx, "Client", lambda **_: client)

    def invoke(command, status=0):
        result = CliRunner().invoke(cli, command.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


def test_invert_prints_the_services_answer_and_saves_its_picture(client, run, tmp_path):
    model, row = assorted(client, "mixed"), {"day": "2022-06-01", "kiln": "A", "size": None}
    command = f"invert {model['id']} -f a -r 0.5 -r -0.1 --set day=2022-06-01 --set kiln=A"
    reply = ok(client.ask(model, "inversions", feature="a", readings=[0.5, -0.1], row=row))

    result = run(f"{command} --set size= --plot {tmp_path / 'a.svg'}")

    assert result.stdout.startswith(f"a = {reply['median']:.3g} (90%: {reply['lower']:.3g} to")
    assert "warning: Missing: 'size'" in result.stderr
    assert "a from 2 readings of y" in (tmp_path / "a.svg").read_text()
    assert "'size'" in run(command, status=1).stderr


def test_optimize_turns_flags_into_a_request(client, run):
    name = assorted(client, "mixed")["id"]
    flags = "--bound a=-1..1..0.25 --set kiln=A --set kiln=B --set size=4 --confidence 0.9"
    bounds = {"a": {"lower": -1, "upper": 1, "step": 0.25}, "kiln": {"levels": ["A", "B"]}}
    request = {"objective": {"model_id": name, "goal": "minimize"}, "confidence": 0.9}
    request |= {"constraints": [{"model_id": name, "above": 0}]}
    reply = ok(
        client.post("/v1/optima", json=request | {"bounds": bounds | {"size": {"value": 4}}})
    )

    command = f"optimize {name} --goal minimize --require {name}>0 {flags}"

    assert json.loads(run(f"{command} --json").stdout) == reply
    assert f"a = {reply['optima'][0]['row']['a']}\nPredicted: " in run(command).stdout


@pytest.mark.parametrize(
    "flags",
    ["", "m --require m>=3", "m --bound a=3", "m --set a", "m --value nan", "m --plot a.gif"],
)
def test_a_wrong_flag_is_named_before_anything_is_sent(run, flags):
    assert run(f"optimize {flags}", status=2).stderr.startswith("errorbar: ")


def test_effects_prints_the_services_answer_and_saves_its_picture(client, run, tmp_path):
    model = assorted(client, "mixed")
    (found,) = ok(client.ask(model, "effects", feature="a", **{"from": 0, "to": 1}))["effects"]

    result = run(f"effects {model['id']} -f a --from 0 --to 1 --plot {tmp_path / 'a.png'}")

    line = ["a", "0", "1", *(f"{found[name]:.4g}" for name in ("mean", "lower", "upper")), ">99%"]
    assert result.stdout.splitlines()[2].split() == line
    assert "causal only if" in result.stdout
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_explain_takes_a_file_or_one_row(client, run, tmp_path):
    model = assorted(client, "two classes")
    (found,) = ok(client.ask(model, "explanations", rows=[{"a": 1.5, "b": 0}]))["explanations"]
    (tmp_path / "rows.csv").write_text("a,b\n1.5,0\n")

    typed = run(f"explain {model['id']} --set a=1.5 --set b=0 --plot {tmp_path / 'a.svg'}")

    assert typed.stdout == run(f"explain {model['id']} {tmp_path / 'rows.csv'}").stdout
    assert typed.stdout.splitlines()[2].split() == [
        "a",
        "1.5",
        f"{found['contributions']['a']:+.4g}",
    ]
    assert "a = 1.5" in (tmp_path / "a.svg").read_text()
    assert "--set" in run(f"explain {model['id']}", status=2).stderr
