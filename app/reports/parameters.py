"""The table of a model's parameters, where each has a meaning of its own."""

from typing import Any, NamedTuple

from app.reports.account import noise_kind, scale
from app.schemas.models import Summary
from app.tables.text import listing

READABLE = ("linear", "polynomial", "curve")
MOST_PARAMETERS = 60


class Parameter(NamedTuple):
    """MAP gives no `sd` and no interval."""

    name: str
    estimate: float | None
    sd: float | None
    lower: float | None
    upper: float | None


class Parameters(NamedTuple):
    """`more` parameters are left to `posterior`."""

    rows: list[Parameter]
    more: int
    notes: list[str]


def parameters(
    spec: dict[str, Any], summary: Summary, posterior: dict[str, Any], shared: int
) -> Parameters:
    """The first `shared` weights of the `posterior` are the same for every group."""
    estimates = {each.name: each.estimate for each in summary.parameters or ()}
    point = spec["inference"]["method"] == "map"
    rows = [
        Parameter(
            name,
            estimates.get(name, posterior["mean"][k]),
            *(None if point else posterior[key][k] for key in ("sd", "lower", "upper")),
        )
        for k, name in enumerate(posterior["names"][:shared])
    ]
    # Those of the mean come before those of the noise.
    rows.sort(key=lambda row: row.name.endswith("[log_variance]"))
    more = len(posterior["names"]) - len(rows[:MOST_PARAMETERS])
    return Parameters(rows[:MOST_PARAMETERS], more, _notes(spec, summary, rows))


def _notes(spec: dict[str, Any], summary: Summary, rows: list[Parameter]) -> list[str]:
    """What a reader must know to read the figures."""
    classes, outcome, notes = summary.classes or [], summary.outcome, []
    if spec["family"]["kind"] != "curve":
        if classes and outcome:
            notes.append("Weights are on the probit scale: a positive one favours later levels.")
        elif len(classes) == 2:
            notes.append(f"Weights are changes in the log odds of “{classes[1]}”.")
        elif classes:
            notes.append("Only differences between the classes' weights are changes in log odds.")
        elif outcome and outcome.transform != "none":
            notes.append(f"Weights are on the {scale(outcome.transform)} scale of the target.")
        elif outcome and outcome.kind != "real":
            notes.append("Weights are those of the latent number, before rounding or any end.")
        if spec["prior"]["kind"] != "flat":
            notes.append("The prior draws weights towards zero.")
            levelled = [each.name for each in summary.feature_details if each.kind == "category"]
            message = f"Only differences between the levels of {listing(levelled)} have a meaning."
            notes += [message] * bool(levelled)
    if any(row.name.endswith("[log_variance]") for row in rows):
        notes.append("Those marked [log_variance] give the size of the noise.")
    if spec["inference"]["method"] == "map":
        notes.append("MAP keeps one point, and gives no intervals.")
    return notes


def spreads(spec: dict[str, Any], summary: Summary) -> list[tuple[str, float | None]]:
    """What was learned of the noise and of the groups, on the scale of the transform."""
    if summary.members:
        return []
    found: list[tuple[str, float | None]] = []
    label = {
        "gaussian": "Standard deviation of the noise",
        "student_t": "Scale of the noise",
        "known": "Standard deviation beyond the known errors",
    }.get(noise_kind(spec, summary))
    if label and summary.noise_precision:
        found.append((label, summary.noise_precision**-0.5))
    if summary.noise_dof:
        found.append(("Degrees of freedom of the noise", summary.noise_dof))
    leader = summary.chosen.family if summary.chosen else spec["family"]["kind"]
    by = "of the slope of" if leader in ("linear", "polynomial") else "of the deviation along"
    for name, sd in (summary.group_sd or {}).items():
        of = "of the intercept" if name == "intercept" else f"{by} “{name}”"
        found.append((f"Standard deviation between groups {of}", sd))
    classes = summary.classes or []
    for below, above, cut in zip(classes, classes[1:], summary.cut_points or (), strict=False):
        found.append((f"Cut point between “{below}” and “{above}”", cut))
    return found
