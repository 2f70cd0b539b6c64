"""An installed Errorbar has only what the wheel holds."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_the_page_the_migrations_and_nothing_from_outside_the_packages(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}

    for folder in ("app/web/static", "app/storage/migrations/versions"):
        files = [path for path in (ROOT / folder).rglob("[!.]*.*") if path.suffix != ".pyc"]
        assert files
        assert {path.relative_to(ROOT).as_posix() for path in files} <= held
    assert {name.partition("/")[0] for name in held} == {"app", "core"}
