"""The lines that install and start the service, run as they are written."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.app.storage.databases import free_port
from tests.listening import listening, program

ROOT = Path(__file__).parents[1]


def test_the_compose_lines_keep_their_secrets_when_run_again(tmp_path):
    program("openssl", advice="Install it to run the lines that write .env.")
    page = (ROOT / "docs/deployment.md").read_text()
    (line,) = re.findall(r"^.*POSTGRES_PASSWORD=.*$", page, re.MULTILINE)

    def secrets():
        subprocess.run(line, shell=True, cwd=tmp_path, check=True)
        return (tmp_path / ".env").read_text()

    first = secrets()

    assert re.fullmatch(r"POSTGRES_PASSWORD=\w{48}\nERRORBAR_API_KEYS=\w{48}\n", first)
    assert secrets() == first


def test_the_images_health_check_goes_past_a_proxy_and_fails_without_a_service(tmp_path):
    command = json.loads(
        re.search(r"HEALTHCHECK.*\n\s*CMD (.*)", (ROOT / "Dockerfile").read_text())[1]
    )
    nowhere = free_port()

    def check(port):
        code = command[-1].replace("8000", str(port))
        env = {"http_proxy": f"http://127.0.0.1:{nowhere}"}
        return subprocess.run([sys.executable, "-c", code], env=env, capture_output=True).returncode

    with listening(tmp_path) as url:
        assert check(url.rpartition(":")[2]) == 0
    assert check(nowhere) != 0


def install_with(folder, pythons, system=("linux", "x86_64")):
    """Run scripts/install where these are the only Pythons. Each says its name if it is chosen."""
    for name in ("scripts", "bin"):
        (folder / name).mkdir()
    (folder / "scripts/install").write_bytes((ROOT / "scripts/install").read_bytes())
    (folder / "bin/dirname").symlink_to(program("dirname", advice=""))
    for name, minor in pythons.items():
        (folder / "bin" / name).write_text(
            f"#!{sys.executable}\nimport platform, sys\n"
            f"if sys.argv[1] != '-c': sys.exit('chose {name}')\n"
            f"sys.version_info, sys.platform = (3, {minor}, 0), {system[0]!r}\n"
            f"platform.machine = lambda: {system[1]!r}\nexec(sys.argv[2])\n"
        )
        (folder / "bin" / name).chmod(0o755)
    command = [program("bash", advice=""), folder / "scripts/install"]
    return subprocess.run(
        command, env={"PATH": folder / "bin"}, capture_output=True, text=True
    ).stderr


@pytest.mark.parametrize(
    ("pythons", "system", "said"),
    [
        ({"python3": 15, "python3.13": 13}, ("linux", "x86_64"), "chose python3.13"),
        ({"python3": 12, "python3.13": 13}, ("darwin", "arm64"), "chose python3\n"),
        ({"python3": 15, "python": 10}, ("linux", "x86_64"), "3.11 to 3.14"),
        ({"python3": 12}, ("darwin", "x86_64"), "Intel Mac"),
        ({"python3": 12}, ("win32", "AMD64"), "WSL"),
    ],
)
def test_install_picks_a_python_that_has_wheels(tmp_path, pythons, system, said):
    assert said in install_with(tmp_path, pythons, system)
