"""The `errorbar` command.

The service's packages, `app` and `core`, have names that many projects use for their own. So they
are not installed as importable names: only this command puts their folder on its path, ahead of
PYTHONPATH. The processes that it spawns inherit that path from `multiprocessing`.
"""

import sys
from pathlib import Path


def main() -> None:
    package = Path(__file__).resolve().parent
    # A wheel holds the service inside this package. A checkout has it beside this package.
    bundled = package / "_service"
    sys.path.insert(0, str(bundled if bundled.is_dir() else package.parent))

    from app.cli.main import cli

    cli(prog_name="errorbar")


if __name__ == "__main__":
    main()
