"""The plain values that cross the core's boundary."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


RequestStep = Literal["reading", "model", "question"]
# The value of a remedy that only the user can supply.
ASK: Any = ...
_OPENING = re.compile(r"set `[^`]*` to |(set|pass|leave out) (?=`)")


class Remedy(NamedTuple):
    """A change to one field of a request, dotted if it is nested. A `value` of None leaves it out.

    `step` says which request: the options for reading a file, the model's, or a question to it.
    `purpose` is a clause that can open a sentence: "to ..." or "if ...". To `add` and `remove`,
    the field and the value are lists.
    """

    step: RequestStep
    field: str
    value: Any
    purpose: str
    change: Literal["set", "add", "remove"] = "set"

    @property
    def instruction(self) -> str:
        """The change in the API's terms."""
        field, value = self.field, _plain(self.value)
        if value is None:
            return f"leave out `{field}`"
        if self.step == "reading" and self.change != "remove":
            if value is ASK:
                return f"pass `{field}`"
            values = value if self.change == "add" else [value]
            texts = (each if isinstance(each, str) else _json(each) for each in values)
            return "pass " + " and ".join(f"`{field}={text}`" for text in texts)
        if self.change == "set":
            return f"set `{field}`" + ("" if value is ASK else f" to {_json(value)}")
        items = "it" if value is ASK else ", ".join(map(_json, value))
        return (
            f"add {items} to `{field}`"
            if self.change == "add"
            else f"take {items} out of `{field}`"
        )


class Action(NamedTuple):
    """A remedy that is no field of a request. `instruction` says it in the API's terms."""

    action: str
    instruction: str
    purpose: str
    value: Any = ASK


class Note(NamedTuple):
    """Something to tell the user: a warning, a reason for a verdict, or why a request failed.

    `statement` names no field, route or flag, so that any client can show it. `facts` are the
    plain values in it. The likeliest of the `remedies` comes first.
    """

    code: str
    statement: str
    facts: Mapping[str, Any] = {}
    remedies: tuple[Remedy | Action, ...] = ()

    def __hash__(self) -> int:
        return hash((self.code, self.statement))

    @property
    def message(self) -> str:
        """The statement and its remedies, in the API's terms. Those of one purpose are a choice."""
        sentences = [self.statement]
        for purpose, remedies in groupby(self.remedies, lambda remedy: remedy.purpose):
            choice = _either(remedy.instruction for remedy in remedies)
            sentences.append(f"{purpose[:1].upper()}{purpose[1:]}, {choice}.")
        return " ".join(sentences)

    def to_json(self) -> dict[str, Any]:
        """As it is answered and stored."""
        remedies = [
            {name: _plain(value) for name, value in remedy._asdict().items() if value is not ASK}
            | {"instruction": remedy.instruction}
            for remedy in self.remedies
        ]
        texts = {"code": self.code, "message": self.message, "statement": self.statement}
        return texts | {"facts": _plain(self.facts), "remedies": remedies}

    @classmethod
    def from_json(cls, stored: Any) -> "Note":
        """The inverse of `to_json`. Releases to 0.2.0 stored only a code and a message."""
        if not isinstance(stored, Mapping):
            return cls(*stored[:2])
        if "statement" not in stored:
            return cls(stored["code"], stored["message"])
        remedies = tuple(
            Action(each["action"], each["instruction"], each["purpose"], each.get("value", ASK))
            if "action" in each
            else Remedy(
                each["step"], each["field"], each.get("value", ASK), each["purpose"], each["change"]
            )
            for each in stored["remedies"]
        )
        return cls(stored["code"], stored["statement"], stored["facts"], remedies)


def _either(instructions: Iterable[str]) -> str:
    """Neighbours that open alike do so once: "set `lower` or `upper`"."""
    choice, before = "", ""
    for instruction in instructions:
        opening = found[0] if (found := _OPENING.match(instruction)) else ""
        if opening and opening == before:
            choice += f" or {instruction.removeprefix(opening)}"
        else:
            choice += f", or {instruction}" if choice else instruction
        before = opening
    return choice


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _plain(value: Any) -> Any:
    """In JSON's own types, with None for a number that is not finite."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class ModelError(ValueError):
    """The model cannot be fitted or used as asked. A plain string is a note with no remedy."""

    def __init__(self, note: Note | str) -> None:
        self.note = Note("cannot_fit", note) if isinstance(note, str) else note
        super().__init__(self.note.message)


class InputsError(ModelError):
    """A fault in particular inputs, which only the caller can name.

    The statement holds `{inputs}` where the names of the columns of x at `inputs` belong.
    """

    def __init__(self, note: Note | str, inputs: list[int]) -> None:
        super().__init__(note)
        self.inputs = inputs


class RowsError(ModelError):
    """A fault in particular training rows. The statement holds `{rows}` for their places."""

    def __init__(self, note: Note | str, rows: list[int]) -> None:
        super().__init__(note)
        self.rows = rows


def nested(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays under a prefix, to be stored beside others."""
    return {f"{prefix}.{name}": values for name, values in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `nested`."""
    start = f"{prefix}."
    return {name[len(start) :]: v for name, v in arrays.items() if name.startswith(start)}
