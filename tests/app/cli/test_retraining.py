"""The commands for names, added rows, comparisons and exported files."""

import json
import socket

from typer.testing import CliRunner

from app.cli.main import cli
from app.services.example import example_csv
from tests.listening import listening


def runner(url):
    def run(line, status=0):
        result = CliRunner(env={"ERRORBAR_URL": url}).invoke(cli, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in line else result.stdout + result.stderr

    return run


def test_a_week_of_commands_ends_in_a_file_that_needs_no_service(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header, *lines = example_csv().splitlines(keepends=True)
    for week in range(3):
        (tmp_path / f"week{week}.csv").write_text(header + "".join(lines[week::3][:15]))
    linear = "-t strength --family linear --json"

    with listening(tmp_path / "service") as url:
        run = runner(url)
        old = run(f"fit week0.csv {linear}")
        run(f"name live {old['id']}")
        both = run(f"append {old['dataset_id']} week1.csv --json")
        new = run(f"fit {both['id']} {linear}")

        assert len(run(f"rows {both['id']}").splitlines()) == 31
        assert "DIFFERENCE" in run(f"compare live {new['id']} --on week2.csv")
        assert "no other model" in run("name live --back", 1)
        assert new["id"] in run(f"name live {new['id']}")
        assert "live" in run(f"delete {new['id']}", 1)
        assert [m["id"] for m in run("models --search live --json")["items"]] == [new["id"]]
        assert run("name live --back --json")["model_id"] == old["id"]
        assert old["id"] in run("names")
        run("export live")
        assert run("import live.errorbar --json")["id"] == old["id"]
        assert "no exported model" in run("import week0.csv", 1)
        served = run("predict live week2.csv")
        run("name live --delete")

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run = runner(f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "Cannot read" in run("predict absent.errorbar week2.csv", 2)
        assert run("predict live.errorbar week2.csv") == served
