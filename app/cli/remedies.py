"""A remedy in the terms of the command line's flags."""

import json
import shlex
from typing import Any

from errorbar._remedies import Json

# The flags of `errorbar fit`, by the field that each sets. Any other field goes in --spec.
MODEL_FLAGS = {
    **{name: f"--{name}" for name in ("target", "categorical", "task", "group", "time")},
    **{name: f"--{name}" for name in ("effort", "seed", "family", "noise", "outcome", "censored")},
    **{f"{name}.kind": f"--{name}" for name in ("family", "noise", "outcome")},
    **{f"family.{name}": f"--{name}" for name in ("degree", "hidden", "formula", "interactions")},
    **{f"outcome.{name}": f"--{name}" for name in ("lower", "upper", "transform")},
    "features": "--feature",
    "leave_out": "--leave-out",
    "family.parameters": "--parameter",
    "outcome.levels": "--level",
    "noise.sd": "--noise-sd",
    "noise.column": "--known-error",
    "noise.extra": "--extra",
    "censored.column": "--censored",
    "censored.value": "--censored",
    "censored.side": "--side",
    "inference": "--method",
    "inference.method": "--method",
}
# Any of these gives the field, so all have to go to leave it out.
_IMPLYING = {
    "--family": "--family, --formula, --degree or --hidden",
    "--noise": "--noise, --noise-sd or --known-error",
}
# A question's flag has the name of its field, but for these. The key is the field's first part.
QUESTION_FLAGS = {
    "bounds": "--bound",
    "constraints": "--require",
    "quantiles": "--quantile",
    "readings": "--reading",
    "row": "--set",
    "thresholds": "--threshold",
}
_ACTIONS = {
    "ask_effects": "run errorbar effects",
    "delete_with_models": "pass --with-models",
    "export_again": "give a file that errorbar export wrote",
    "fit_again": "run errorbar fit",
    "list_datasets": "run errorbar tables",
    "list_jobs": "run errorbar jobs",
    "list_models": "run errorbar models",
    "list_names": "run errorbar names",
    "optimize": "run errorbar optimize with --value",
    "send_key": "set ERRORBAR_API_KEY, or give --key",
    "upload_again": "give the table's file again",
    "wait": "run errorbar jobs until it has ended",
}


def in_flags(remedy: Json) -> str:
    if "action" in remedy:
        return _ACTIONS.get(remedy["action"], str(remedy["instruction"]))
    field, value, step = remedy["field"], remedy.get("value", ...), remedy["step"]
    first, *inner = field.split(".")
    if step == "model":
        verb, flag = "fit", MODEL_FLAGS.get(field)
        if flag is None or isinstance(value, dict):
            return _in_spec(field, value)
    else:
        verb = "run it"
        name = inner[-1] if first == "objective" and inner else first
        flag = QUESTION_FLAGS.get(first, "--" + name.replace("_", "-"))
        if first == "bounds" and isinstance(value, dict):
            value = f"{inner[0]}={value['lower']}..{value['upper']}"
    if value is None:
        return f"{verb} without {_IMPLYING.get(flag, flag)}"
    return f"{verb} {'without' if remedy['change'] == 'remove' else 'with'} {_given(flag, value)}"


def _given(flag: str, value: Any) -> str:
    if value is ... or value is True:
        return flag
    if value is False:
        return flag.replace("--", "--no-", 1)
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag} {shlex.quote(str(each))}" for each in values)


def _in_spec(field: str, value: Any) -> str:
    if value is None:
        return f"take {field} out of --spec"
    if value is ...:
        return f"give {field} in --spec"
    for name in reversed(field.split(".")):
        value = {name: value}
    return f"fit with --spec {shlex.quote(json.dumps(value, ensure_ascii=False))}"
