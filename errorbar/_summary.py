"""A model in plain words, for the command line, `print` and a notebook alike."""

import html
import math
import textwrap
from collections.abc import Iterator, Sequence

from errorbar import _remedies
from errorbar._remedies import Instruct, Json, in_keywords

# A label, and its text.
Line = tuple[str, str]

LABEL_WIDTH = 13
PARAMETER_HEADS = ("PARAMETER", "ESTIMATE", "SD", "90% INTERVAL")
_MOST_FEATURES = 8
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


def plain(text: object) -> str:
    """Replace control characters, which a terminal would obey, in text from outside."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def duration(seconds: float) -> str:
    return f"{seconds:.{int(seconds < 10)}f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def failure(model: Json, instruct: Instruct = in_keywords) -> str:
    if not model["error"]:
        return "The fit was cancelled."
    return f"The fit failed. {_remedies.failure(model, instruct)}"


def headline(model: Json) -> str:
    if (summary := model["summary"]) is None:
        return str(model["status"])
    features, rows = _counted(len(summary["features"]), "feature"), summary["rows_used"]
    parts = [f"{summary['target']!r} from {features} and {_counted(rows, 'row')}"]
    scores = summary.get("validation") or {}
    if scores.get("accuracy") is not None:
        parts.append(f"held-out accuracy {scores['accuracy']:.1%}")
    elif scores.get("rmse") is not None:
        parts.append(f"held-out RMSE {_figure(scores['rmse'])}")
    return ", ".join([*parts, f"verdict {model['diagnostics']['verdict']}"])


def as_text(model: Json) -> str:
    found = [label.ljust(LABEL_WIDTH) + text for line in lines(model) for label, text in wrap(line)]
    if rows := parameter_rows(model):
        found += ["", *aligned([PARAMETER_HEADS, *rows])]
    return "\n".join(found)


def as_html(model: Json) -> str:
    def row(*cells: str, heads: int = 1) -> str:
        tags = ("th" if at < heads else "td" for at in range(len(cells)))
        marked = zip(tags, map(html.escape, cells), strict=True)
        inner = "".join(f'<{tag} style="text-align: left">{text}</{tag}>' for tag, text in marked)
        return f"<tr>{inner}</tr>"

    tables = [[row(*line) for line in lines(model)]]
    tables[0] += [row("Warning", _remedies.worded(each)) for each in model["warnings"]]
    if rows := parameter_rows(model):
        tables.append([row(*PARAMETER_HEADS, heads=4), *(row(*each) for each in rows)])
    # The classes keep a notebook from typesetting what stands between dollar signs.
    start = '<table class="tex2jax_ignore mathjax_ignore">'
    return "".join(f"{start}{''.join(table)}</table>" for table in tables)


def wrap(line: Line, width: int = 100) -> Iterator[Line]:
    label, text = line
    for part in textwrap.wrap(plain(text), max(40, width - LABEL_WIDTH), break_long_words=False):
        yield label, part
        label = ""


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (plain(cell).ljust(width) for cell, width in zip(row, widths, strict=True))
        yield "  ".join(cells).rstrip()


def lines(model: Json, instruct: Instruct = in_keywords) -> Iterator[Line]:
    yield "Model", model["id"]
    if names := model.get("names"):
        yield "Names", ", ".join(names)
    summary, diagnostics = model["summary"], model["diagnostics"]
    if summary is None:
        why = (
            _remedies.failure(model, instruct)
            if model["error"]
            else f"Its job is {model['job_id']}"
        )
        yield "Status", f"{model['status']}. {why}"
        return
    if validation := summary.get("validation"):
        yield from _validation(validation)
    kind = outcome(summary)
    features, rows = _counted(len(summary["features"]), "feature"), summary["rows_used"]
    yield "Predicts", f"{summary['target']} ({kind}), from {features} and {_counted(rows, 'row')}"
    took = f", in {duration(summary['seconds'])}" if (summary["seconds"] or 0) >= 0.05 else ""
    yield "Fitted by", method(model) + took
    if chosen := summary["chosen"]:
        yield "Chosen", chosen["reason"]
    yield "Verdict", diagnostics["verdict"]
    for reason in _remedies.reasons(diagnostics, instruct):
        yield "", reason
    if diagnostics["loo_coverage"] is not None and (validation or {}).get("coverage") is None:
        share = diagnostics["loo_coverage"]
        yield "Error bars", f"90% intervals hold {share:.0%} of the rows, each left out in turn"
    scale = _scale(summary)
    if beta := summary["noise_precision"]:
        yield "Noise", _noise(summary, beta**-0.5) + ", and varies by row" * _noise_varies(model)
    spreads = (summary.get("group_sd") or {}).items()
    if parts := [f"±{sd:.3g} in {name}" for name, sd in spreads if sd is not None]:
        # A curve's parameters are in their own units, whatever the scale of its intercept.
        own = scale and summary.get("parameters")
        scale = f"; the intercept{scale[1:]}" * ("intercept" in dict(spreads)) if own else scale
        yield "Groups", f"differ by about {', '.join(parts)}{scale}"
    if (loo := summary["loo"]) and None not in loo.values():
        yield "Score", f"{loo['elpd']:,.1f} ± {loo['se']:,.1f} (leave-one-out; higher is better)"
    if None not in (diagnostics["r_hat"], diagnostics["ess"]):
        yield (
            "Chains",
            f"R-hat {diagnostics['r_hat']:.2f}, {diagnostics['ess']:,.0f} effective draws",
        )
    ranked = sorted(summary["relevance"].items(), key=lambda item: -(item[1] or 0))
    if shares := [f"{name} {share or 0:.0%}" for name, share in ranked[:_MOST_FEATURES]]:
        yield "Depends on", ", ".join(shares) + ", ..." * (len(ranked) > _MOST_FEATURES)


def parameter_rows(model: Json) -> list[tuple[str, ...]]:
    """A curve's parameters, under PARAMETER_HEADS."""
    rows: list[tuple[str, ...]] = []
    for each in (model["summary"] or {}).get("parameters") or ():
        # Enough digits to show three of the deviation.
        size, sd = abs(each["estimate"] or 0), each["sd"] or 0
        digits = min(max(3 + math.ceil(math.log10(size / sd)), 3), 12) if size and sd else 6
        estimate, lower, upper = (
            "?" if each[name] is None else f"{each[name]:.{digits}g}"
            for name in ("estimate", "lower", "upper")
        )
        spread = ("", "") if not sd else (f"{sd:.3g}", f"{lower} to {upper}")
        rows.append((each["name"], estimate, *spread))
    return rows


def _validation(validation: Json) -> Iterator[Line]:
    scheme = _SCHEMES.get(validation["scheme"], f"held out by {validation['scheme']}")
    yield "Tested on", f"{_counted(validation['rows'], 'row')} {scheme}"
    baseline = validation.get("baseline") or {}
    for label, name, form in (
        ("RMSE", "rmse", _figure),
        ("CRPS", "crps", _figure),
        ("Accuracy", "accuracy", "{:.1%}".format),
    ):
        if (own := validation.get(name)) is not None:
            other = baseline.get(name)
            beside = "" if other is None else f", against {form(other)} without the features"
            yield label, form(own) + beside
    if (skill := validation.get("skill")) is not None:
        change = f"{abs(skill):.0%} {'less' if skill >= 0 else 'more'}"
        r2 = "" if validation.get("r2") is None else f"; R² {validation['r2']:.2f}"
        yield "Skill", f"{change} loss than without the features{r2}"
    if (share := validation.get("coverage")) is not None:
        yield "Error bars", f"90% intervals hold {share:.0%} of those rows"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def outcome(summary: Json) -> str:
    """What the target is taken to be, in a model's summary or in a plan."""
    taken = summary.get("outcome") or {}
    if classes := summary["classes"]:
        return f"one of {len(classes)} {'ordered ' * (taken.get('kind') == 'ordinal')}classes"
    kind = _OUTCOMES.get(taken.get("kind", ""), "a number")
    if None not in (taken.get("lower"), taken.get("upper")):
        kind = f"a number from {taken['lower']:g} to {taken['upper']:g}"
    return kind + _scale(summary)


def _noise(summary: Json, sd: float) -> str:
    """`sd` is on the transform's scale. Only under a plain log has it one size in the user's."""
    outcome, name = summary.get("outcome") or {}, summary["target"]
    transform, shift = outcome.get("transform") or "none", outcome.get("shift")
    if transform == "none":
        return f"about ±{sd:.3g}"
    if transform == "log" and not shift and sd < 20:
        size = f"±{sd:.1%}" if sd < 0.2 else f"a factor of {math.exp(sd):.3g} either way"
        return f"about {size} (±{sd:.3g} on the log scale)"
    name += f" + {shift:.3g}" if shift and transform in ("log", "sqrt") else ""
    return f"about ±{sd:.3g} on the {transform} scale of {name}"


def _noise_varies(model: Json) -> bool:
    asked, chosen = model["spec"].get("noise", {}), model["summary"]["chosen"] or {}
    return "heteroscedastic" in (chosen.get("noise") or asked.get("kind", ""))


def _scale(summary: Json) -> str:
    transform = (summary.get("outcome") or {}).get("transform")
    return "" if transform in (None, "none") else f", on the {transform} scale"


def method(model: Json) -> str:
    return str(model["spec"].get("inference", {}).get("method", "averaging"))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
