"""The service's warnings and errors, with their remedies in a client's own terms."""

import re
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

Json = dict[str, Any]
# Says what to do for one remedy, as a clause.
Instruct = Callable[[Json], str]

# `family="linear"` stands for `family={"kind": "linear"}`.
TAGS = dict.fromkeys(["family", "noise", "outcome", "prior"], "kind") | {"inference": "method"}
_VERBS = {"reading": "read the table", "model": "fit", "question": "ask"}
_OPENING = re.compile(r"(read the table|fit|ask|run it) with (?=`|--)")
_ACTIONS = {
    "ask_effects": "call `Model.effects`",
    "delete_with_models": "call `Dataset.delete(with_models=True)`",
    "export_again": "pass a file that `Model.export` wrote",
    "fit_again": "call `fit`",
    "list_datasets": "call `Client.datasets`",
    "list_jobs": "call `Client.jobs`",
    "list_models": "call `Client.models`",
    "list_names": "call `Client.names`",
    "optimize": "call `optimize` with the goal 'target'",
    "send_key": "set ERRORBAR_API_KEY, or give `Client(key=...)`",
    "upload_again": "call `Client.upload`",
    "wait": "call `Model.wait`",
}


def in_keywords(remedy: Json) -> str:
    if "action" in remedy:
        return _ACTIONS.get(remedy["action"], str(remedy["instruction"]))
    name, *inner = remedy["field"].split(".")
    name, value, verb = (
        name + "_" * (name == "from"),
        remedy.get("value", ...),
        _VERBS[remedy["step"]],
    )
    shown = "..." if value is ... else repr(value)
    if remedy["change"] == "remove":
        return f"take {', '.join(map(repr, value))} out of `{name}`"
    if remedy["change"] == "add" and value is not ...:
        return f"{verb} with {', '.join(map(repr, value))} in `{name}`"
    if inner and (value is None or inner != [TAGS.get(name)]):
        name += "".join(f"[{key}]" if key.isdigit() else f"[{key!r}]" for key in inner)
        return f"{verb} without `{name}`" if value is None else f"{verb} with `{name} = {shown}`"
    return f"{verb} without `{name}`" if value is None else f"{verb} with `{name}={shown}`"


def worded(notice: Json, instruct: Instruct = in_keywords) -> str:
    """A warning or a problem. One from an older service has only the API's wording."""
    if not {"statement", "remedies"} <= notice.keys():
        return str(notice.get("message") or notice["detail"])
    sentences = [notice["statement"]]
    for purpose, remedies in groupby(notice["remedies"], lambda remedy: remedy["purpose"]):
        choice = _either(dict.fromkeys(map(instruct, remedies)))
        sentences.append(f"{purpose[:1].upper()}{purpose[1:]}, {choice}.")
    return " ".join(sentences)


def _either(instructions: Iterable[str]) -> str:
    """Neighbours that open alike do so once: "fit with --lower or --upper"."""
    choice, before = "", ""
    for instruction in instructions:
        opening = found[0] if (found := _OPENING.match(instruction)) else ""
        if opening and opening == before:
            choice += f" or {instruction.removeprefix(opening)}"
        else:
            choice += f", or {instruction}" if choice else instruction
        before = opening
    return choice


def failure(model: Json, instruct: Instruct = in_keywords) -> str:
    """Why the fit of this model, or this job, failed."""
    return worded(model.get("failure") or {"message": model["error"]}, instruct)


def reasons(diagnostics: Json, instruct: Instruct = in_keywords) -> list[str]:
    found = diagnostics.get("findings") or [{"message": each} for each in diagnostics["reasons"]]
    return [worded(each, instruct) for each in found]


def verdict(diagnostics: Json) -> Json:
    """A verdict other than ok, as one warning with the remedies of all its reasons."""
    start, found = f"The model is {diagnostics['verdict']}.", diagnostics.get("findings")
    notice: Json = {"code": f"{diagnostics['verdict']}_model"}
    notice["message"] = " ".join([start, *diagnostics["reasons"]])
    if not found:
        return notice
    remedies = {str(remedy): remedy for each in found for remedy in each["remedies"]}
    statement = " ".join([start, *(each["statement"] for each in found)])
    return notice | {"statement": statement, "remedies": list(remedies.values())}
