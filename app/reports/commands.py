"""A request as a shell command that can be pasted, whatever text it holds."""

import json
from typing import Any


def command(route: str, body: dict[str, Any]) -> str:
    """The shell expands nothing in a quoted here-document, and no line of JSON can end one."""
    fields = ",\n".join(f"  {_json(name)}: {_json(value)}" for name, value in body.items())
    return f"curl -s \"$URL/v1/{route}\" --json @- <<'JSON'\n{{\n{fields}\n}}\nJSON"


def _json(value: Any) -> str:
    """Characters that would not survive being shown and copied are spelled as escapes."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
