"""The service's replies in plain words, for a terminal. Ids stay whole, to be copied."""

import math
import shutil
import textwrap
from collections.abc import Sequence
from datetime import datetime

import typer

from app.cli.remote import Json, plain, warn

_VERDICT_COLOURS = {"ok": "green", "doubtful": "yellow", "unreliable": "red"}
_MOST_FEATURES = 8
_LABEL_WIDTH = 13
_SCHEMES = {
    "rows": "that it did not learn from",
    "groups": "of groups that it did not learn from",
    "time": "later than those it learned from",
}
_OUTCOMES = {
    "positive": "a positive number",
    "nonnegative": "a number, 0 or more",
    "count": "a count",
    "bounded": "a bounded number",
}


def duration(seconds: float) -> str:
    return f"{seconds:.{int(seconds < 10)}f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def show_model(model: Json) -> None:
    _line("Model", model["id"])
    summary, diagnostics = model["summary"], model["diagnostics"]
    if summary is None:
        _line("Status", f"{model['status']}. {model['error'] or 'Its job is ' + model['job_id']}")
        return
    warn(model["warnings"])
    if validation := summary.get("validation"):
        _show_validation(validation)
    kind = _outcome(summary)
    features, rows = _counted(len(summary["features"]), "feature"), summary["rows_used"]
    _line("Predicts", f"{summary['target']} ({kind}), from {features} and {_counted(rows, 'row')}")
    took = f", in {duration(summary['seconds'])}" if (summary["seconds"] or 0) >= 0.05 else ""
    _line("Fitted by", _method(model) + took)
    if chosen := summary["chosen"]:
        _line("Chosen", chosen["reason"])
    _line("Verdict", diagnostics["verdict"], _VERDICT_COLOURS[diagnostics["verdict"]])
    for reason in diagnostics["reasons"]:
        _line("", reason)
    if diagnostics["loo_coverage"] is not None and (validation or {}).get("coverage") is None:
        share = diagnostics["loo_coverage"]
        _line("Error bars", f"90% intervals hold {share:.0%} of the rows, each left out in turn")
    scale = _scale(summary)
    if beta := summary["noise_precision"]:
        _line("Noise", f"about ±{beta**-0.5:.3g}{scale}")
    spreads = (summary.get("group_sd") or {}).items()
    if parts := [f"±{sd:.3g} in {name}" for name, sd in spreads if sd is not None]:
        _line("Groups", f"differ by about {', '.join(parts)}{scale}")
    if (loo := summary["loo"]) and None not in loo.values():
        _line("Score", f"{loo['elpd']:,.1f} ± {loo['se']:,.1f} (leave-one-out; higher is better)")
    if None not in (diagnostics["r_hat"], diagnostics["ess"]):
        _line(
            "Chains", f"R-hat {diagnostics['r_hat']:.2f}, {diagnostics['ess']:,.0f} effective draws"
        )
    ranked = sorted(summary["relevance"].items(), key=lambda item: -(item[1] or 0))
    if shares := [f"{name} {share or 0:.0%}" for name, share in ranked[:_MOST_FEATURES]]:
        _line("Depends on", ", ".join(shares) + ", ..." * (len(ranked) > _MOST_FEATURES))
    if parameters := summary.get("parameters"):
        _show_parameters(parameters)
    typer.echo(f"\nNext: errorbar predict {model['id']} TABLE")


def _show_parameters(parameters: list[Json]) -> None:
    typer.echo()
    rows = []
    for each in parameters:
        # Enough digits to show three of the deviation.
        size, sd = abs(each["estimate"] or 0), each["sd"] or 0
        digits = min(max(3 + math.ceil(math.log10(size / sd)), 3), 12) if size and sd else 6
        estimate, lower, upper = (
            "?" if each[name] is None else f"{each[name]:.{digits}g}"
            for name in ("estimate", "lower", "upper")
        )
        spread = ("", "") if not sd else (f"{sd:.3g}", f"{lower} to {upper}")
        rows.append((each["name"], estimate, *spread))
    _table(("PARAMETER", "ESTIMATE", "SD", "90% INTERVAL"), rows, {"next": None})


def _show_validation(validation: Json) -> None:
    scheme = _SCHEMES.get(validation["scheme"], f"held out by {validation['scheme']}")
    _line("Tested on", f"{_counted(validation['rows'], 'row')} {scheme}")
    baseline = validation.get("baseline") or {}
    for label, name, form in (
        ("RMSE", "rmse", _figure),
        ("CRPS", "crps", _figure),
        ("Accuracy", "accuracy", "{:.1%}".format),
    ):
        if (own := validation.get(name)) is not None:
            other = baseline.get(name)
            beside = "" if other is None else f", against {form(other)} without the features"
            _line(label, form(own) + beside)
    if (skill := validation.get("skill")) is not None:
        change = f"{abs(skill):.0%} {'less' if skill >= 0 else 'more'}"
        r2 = "" if validation.get("r2") is None else f"; R² {validation['r2']:.2f}"
        _line("Skill", f"{change} loss than without the features{r2}")
    if (share := validation.get("coverage")) is not None:
        _line("Error bars", f"90% intervals hold {share:.0%} of those rows")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def _outcome(summary: Json) -> str:
    outcome = summary.get("outcome") or {}
    if classes := summary["classes"]:
        return f"one of {len(classes)} {'ordered ' * (outcome.get('kind') == 'ordinal')}classes"
    kind = _OUTCOMES.get(outcome.get("kind", ""), "a number")
    if None not in (outcome.get("lower"), outcome.get("upper")):
        kind = f"a number from {outcome['lower']:g} to {outcome['upper']:g}"
    return kind + _scale(summary)


def _scale(summary: Json) -> str:
    transform = (summary.get("outcome") or {}).get("transform")
    return "" if transform in (None, "none") else f", on the {transform} scale"


def show_scores(scores: Json) -> None:
    warn(scores["warnings"])
    _line("Rows", f"{scores['row_count']:,}")
    for label, name, form in (
        ("RMSE", "rmse", "{:.4g}"),
        ("CRPS", "crps", "{:.4g}"),
        ("Accuracy", "accuracy", "{:.1%}"),
        ("Brier score", "brier", "{:.4g}"),
        ("Calibration", "calibration_error", "off by {:.1%}"),
        ("Log density", "log_likelihood", "{:.4g} a row (higher is better)"),
    ):
        if scores.get(name) is not None:
            _line(label, form.format(scores[name]))
    for index, (level, share) in enumerate((scores["coverage"] or {}).items()):
        _line("" if index else "Coverage", f"{float(level):.0%} intervals hold {share:.1%}")


def show_models(page: Json) -> None:
    rows = [
        (
            model["id"],
            (model["summary"] or model["spec"]).get("target", "")[:30],
            f"{model['summary']['rows_used']:,}" if model["summary"] else "",
            _method(model),
            model["status"],
            model["diagnostics"]["verdict"] if model["diagnostics"] else "",
            _when(model["created_at"]),
        )
        for model in page["items"]
    ]
    _table(("MODEL", "TARGET", "ROWS", "METHOD", "STATUS", "VERDICT", "CREATED"), rows, page)


def show_jobs(page: Json) -> None:
    rows = [
        (
            job["id"],
            job["model_id"],
            job["status"],
            f"{job['progress']['fraction']:.0%}",
            _when(job["created_at"]),
            job["error"] or (job["status"] == "running" and job["progress"]["phase"]) or "",
        )
        for job in page["items"]
    ]
    _table(("JOB", "MODEL", "STATUS", "DONE", "CREATED", "NOTE"), rows, page)


def _line(label: str, text: str, colour: str | None = None) -> None:
    width = max(40, min(100, shutil.get_terminal_size().columns) - _LABEL_WIDTH)
    for line in textwrap.wrap(plain(text), width, break_long_words=False):
        typer.echo(typer.style(label.ljust(_LABEL_WIDTH), bold=True) + typer.style(line, colour))
        label = ""


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]], page: Json) -> None:
    if not rows:
        typer.echo("There are none. Make one: errorbar fit TABLE --target COLUMN", err=True)
        return
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    for row in (heads, *rows):
        cells = (plain(cell).ljust(width) for cell, width in zip(row, widths, strict=True))
        typer.secho("  ".join(cells).rstrip(), bold=row is heads)
    if page["next"]:
        typer.echo("There are older ones. Raise --limit to see them.", err=True)


def _method(model: Json) -> str:
    return str(model["spec"].get("inference", {}).get("method", "averaging"))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _when(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M")
