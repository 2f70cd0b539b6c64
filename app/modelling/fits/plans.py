"""What a fit would do, read off the `Fit` that a job would run."""

from typing import Any

from app.encoding.selection import left_out_by_default, possible_targets
from app.errors import refuse
from app.modelling import outcomes
from app.modelling.fits.curves import can_give
from app.modelling.fits.fit import Fit
from app.modelling.fits.problems import encoding_request
from app.modelling.report import warnings
from app.schemas.models import ModelSpec
from app.tables.table import Table
from core.functions.curves.equation import Equation
from core.values import ASK, Remedy

_REASONS = {
    "empty_column": "It has no values.",
    "constant_column": "It is the same in every row.",
    "text_column": "It is an identifier or free text: its values hardly repeat.",
    "identifier_column": "It is an identifier.",
}


def usable_target(spec: ModelSpec, table: Table, max_classes: int) -> str:
    """For a request that names none."""
    names = possible_targets(table, encoding_request(spec, max_classes))
    if spec.family.kind == "curve":
        formula = spec.family.formula
        names = iter(sorted(names, key=lambda name: not can_give(formula, name)))
    if (name := next(names, None)) is None:
        refuse(
            "/target",
            "No column is fit to be the target: each is empty, constant, a date, an identifier "
            "or free text, or has another part to play.",
            Remedy("model", "target", ASK, "to choose one all the same"),
            code="no_usable_target",
        )
    return name


def described(fit: Fit, table: Table) -> dict[str, Any]:
    equation = fit.equation and Equation.unpack(fit.equation)
    numeric = fit.spec.family.kind != "hypotheses"
    notes = [*fit.notes, *(outcomes.possible_classes(fit.spec, fit.problem) if numeric else [])]
    return {
        "target": fit.encoder.target,
        "task": fit.encoder.task,
        "classes": fit.encoder.classes or None,
        "outcome": _outcome(fit) if numeric else None,
        "rows_used": len(fit.training.target),
        "columns": _columns(fit, table),
        "parameters": equation.names if equation else None,
        "warnings": warnings(notes),
    }


def _outcome(fit: Fit) -> dict[str, Any] | None:
    candidates: list[dict[str, Any]] = []
    for scale in fit.problem.scales:
        if (found := outcomes.described(scale)) and found not in candidates:
            candidates.append(found)
    if not candidates:
        return None
    first = candidates[0]
    transform = first["transform"] if len(candidates) == 1 else None
    return first | {"transform": transform, "candidates": candidates}


def _columns(fit: Fit, table: Table) -> list[dict[str, Any]]:
    spec, encoder, target = fit.spec, fit.encoder, fit.encoder.outcome
    roles = {f.name: "category" if f.kind == "category" else "feature" for f in encoder.features}
    named = {
        "time": spec.time,
        "group": encoder.group and encoder.group.name,
        "known_error": target.known_error,
        "censoring": target.censoring and target.censoring.column,
        "target": target.name,
    }
    for role, name in named.items():
        if name:
            found = table.find(name)
            roles[found.name if found else name] = role
    reasons = _reasons(fit, table, [name for name in table.names if name not in roles])
    return [
        {"name": name, "role": roles.get(name, "left_out"), "reason": reasons.get(name)}
        for name in table.names or roles
    ]


def _reasons(fit: Fit, table: Table, unused: list[str]) -> dict[str, str]:
    """A column's own fault is given even where the request left it out as well."""
    if fit.spec.family.kind in ("curve", "hypotheses"):
        return dict.fromkeys(unused, "No formula names it.")
    if not unused:  # As in a prior, whose table has no columns to look up.
        return {}
    rows = fit.training.rows
    used = table.take(rows) if len(rows) < table.row_count else table
    categorical = {table.column(name).name for name in fit.spec.categorical}
    faults = left_out_by_default(used, [used.column(name) for name in unused], categorical)
    return {name: _REASONS.get(faults.get(name, ""), "It was not chosen.") for name in unused}
