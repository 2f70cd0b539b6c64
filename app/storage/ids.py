"""Names for things. Datasets and models are named by their content, jobs at random."""

import hashlib
import json
import re
import secrets
from typing import Any

# Raise this when a request would give different numbers, or when checkpoints change shape.
# Stored models stay usable; the same request then fits a new one.
ENGINE_REVISION = 4

_DIGITS = 24
_SHAPE = re.compile(r"[a-z]+_[0-9a-z]{1,40}")
_NAME = re.compile(r"(?!(m|ds|j)_)\w[\w.@:+-]{0,99}")


def dataset_id(content_digest: str) -> str:
    """Name a table from the hexadecimal digest of its columns."""
    return f"ds_{content_digest[:_DIGITS]}"


def model_id(dataset: str | None, spec: dict[str, Any], engine: int | None = None) -> str:
    """Name a model from its data, its request with defaults filled in, and the engine."""
    canonical = json.dumps(
        [engine or ENGINE_REVISION, dataset, spec], sort_keys=True, allow_nan=False
    )
    return f"m_{hashlib.sha256(canonical.encode()).hexdigest()[:_DIGITS]}"


def job_id() -> str:
    return f"j_{secrets.token_hex(_DIGITS // 2)}"


def is_name(text: str) -> bool:
    """Whether a user may give a model this name: it is safe in a path, and is like no id."""
    return _NAME.fullmatch(text) is not None


def searchable(text: str) -> str:
    """Return `text` if it could be an id, else "", which matches nothing.

    Database drivers raise on a NUL or a lone surrogate, where the answer is "not found".
    """
    return text if _SHAPE.fullmatch(text) else ""
