"""Rewrite openapi.json from the routes: python -m openapi.generate [--release]

released.json is the last document that clients may rely on, and a test refuses any change that
would break them. --release moves it up to the present one, unless that is such a change.
"""

import json
import sys
from pathlib import Path

from app.main import create_app
from app.settings import Settings
from openapi.compatibility import breaking_changes

CURRENT = Path(__file__).with_name("openapi.json")
RELEASED = Path(__file__).with_name("released.json")


def main() -> None:
    document = create_app(Settings()).openapi()
    CURRENT.write_text(json.dumps(document, indent=2, ensure_ascii=False) + "\n", "utf-8")
    if RELEASED.exists() and (
        broken := breaking_changes(json.loads(RELEASED.read_bytes()), document)
    ):
        sys.exit("These changes would break clients:\n" + "\n".join(broken))
    if "--release" in sys.argv[1:]:
        RELEASED.write_bytes(CURRENT.read_bytes())


if __name__ == "__main__":
    main()
