"""Gather a model's report from the other services."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any, cast

from app.errors import ConflictError, InvalidError, NotFoundError
from app.reports.columns import columns
from app.reports.commands import command
from app.reports.page import Contents, Plot, Recipe, render
from app.reports.parameters import READABLE, Parameters, parameters
from app.schemas.effects import EffectRequest
from app.schemas.models import Model, ModelRequest, Summary
from app.schemas.plots import PlotKind, PlotOptions
from app.services import datasets, effects, models, plots, tables, weights
from app.services.context import Context
from app.storage import ids
from app.tables.table import Table
from core.posterior.parametric import Parametric
from core.stages import pulse

WIDTH = 720
# The most relevant features that get a `fit` plot, and the share that earns any but the first one.
PLOTTED_FEATURES, LEAST_RELEVANCE = 3, 0.05
MOST_EFFECTS, MOST_CLASSES = 30, 4


def report(context: Context, model_id: str, level: float) -> str:
    models.load(context, model_id)  # Refuses a model that has not succeeded.
    model = models.describe(context.store.get_model(model_id))
    if (summary := model.summary) is None:
        raise models.deleted_meanwhile(model_id)
    kind, left_out = model.spec.get("family", {}).get("kind"), list[str]()
    members = _members(context, model)
    table = posterior = picture = None
    answers = []
    if kind in READABLE:
        table = _parameters(context, model, summary, level)
    elif kind == "hypotheses":
        posterior = weights.posterior(context, model_id, 0, False, level)
    if summary.features and summary.rows_used:
        with _optional("Effects", left_out):
            answers = _effects(context, model_id, summary, level, left_out)
            if len(answers) == 1 and len(answers[0]["effects"]) > 1:
                picture = Plot("The effects, as intervals", effects.draw(answers[0], "svg", WIDTH))
    drawn = []
    for description, plot, features in _wanted_plots(model, summary, [*members.values()]):
        pulse()
        with _optional(description, left_out):
            options = PlotOptions(feature=features, width=WIDTH)
            drawn.append(Plot(description, plots.draw(context, model_id, plot, options, "svg")))
    dataset, rows = None, Table((), 0)
    with _optional("The table", left_out):
        rows = tables.training_rows(context, model_id)
        dataset = datasets.get(context, model.dataset_id) if model.dataset_id else None
    return render(
        Contents(
            model=model,
            version=version("errorbar"),
            level=level,
            dataset=dataset,
            columns=columns(rows, model.spec, summary),
            members=members,
            parameters=table,
            posterior=posterior,
            effects=answers,
            effects_plot=picture,
            plots=drawn,
            recipe=_recipe([*members.values(), model]),
            left_out=list(dict.fromkeys(left_out)),
        )
    )


@contextmanager
def _optional(name: str, left_out: list[str]) -> Iterator[None]:
    """A part that is refused, as one past a limit is, costs the report only that part."""
    try:
        yield
    except (ConflictError, InvalidError) as error:
        left_out.append(f"{name}: {error.note.statement}")


def _parameters(context: Context, model: Model, summary: Summary, level: float) -> Parameters:
    leader = cast(Parametric, models.load(context, model.id).members[0][1])
    posterior = weights.posterior(context, model.id, 0, False, level)
    return parameters(model.spec, summary, posterior, leader.model.function.shared.size)


def _effects(
    context: Context, model_id: str, summary: Summary, level: float, left_out: list[str]
) -> list[dict[str, Any]]:
    """Those on a number, on the last of two or of ordered classes, or on each of several."""
    classes = summary.classes or []
    labels = classes[-1:] if len(classes) == 2 or summary.outcome else classes[:MOST_CLASSES]
    if len(classes) > len(labels) == MOST_CLASSES:
        left_out.append(f"Effects on {len(classes) - MOST_CLASSES:,} more of the classes.")
    answers = []
    for label in labels if classes else (None,):
        answer = effects.effects(context, model_id, EffectRequest(label=label, level=level))
        if len(every := answer["effects"]) > MOST_EFFECTS:
            answer["effects"] = sorted(every, key=lambda each: -abs(each["mean"]))[:MOST_EFFECTS]
            left_out.append(f"Effects other than the {MOST_EFFECTS} largest of {len(every):,}.")
        answers += [answer] * bool(every)
    return answers


def _wanted_plots(
    model: Model, summary: Summary, members: list[Model]
) -> Iterator[tuple[str, PlotKind, list[str]]]:
    """Each with its description, and the features to draw it along."""
    shares = {name: summary.relevance.get(name) or 0 for name in summary.features}
    ranked = sorted(shares, key=lambda name: -shares[name])
    notable = ranked[:1] + [name for name in ranked[1:] if shares[name] >= LEAST_RELEVANCE]
    along = dict.fromkeys(filter(None, [model.spec.get("time"), *notable]))
    for name in list(along)[:PLOTTED_FEATURES]:
        yield f"The fit along “{name}”", "fit", [name]
    if len(shares) > 1 and any(shares.values()):
        yield "The features' relevance", "relevance", []
    method = model.spec.get("inference", {}).get("method")
    if summary.parameters and method != "map":
        yield "The parameters' posterior", "posterior", []
    if summary.rows_used:
        yield "The errors", "residuals", []
        # With `group` or `time` this plot, which is by row, would flatter the model.
        if not any(m.spec.get("group") or m.spec.get("time") for m in (model, *members)):
            yield "Stated against observed chances", "calibration", []
    if method in ("hmc", "metropolis"):
        yield "The chains", "trace", []


def _members(context: Context, model: Model) -> dict[str, Model]:
    """The models inside an average that still exist, each after its own members."""
    found: dict[str, Model] = {}

    def visit(average: Model) -> None:
        for model_id in average.spec.get("model_ids", ()):
            with suppress(NotFoundError):
                member = models.describe(context.store.get_model(model_id))
                if member.summary and model_id not in found:
                    visit(member)
                    found[model_id] = member

    visit(model)
    return found


def _recipe(steps: list[Model]) -> Recipe:
    needed = dict.fromkeys(each for step in steps for each in step.spec.get("model_ids", ()))
    return Recipe(
        [
            command("averages" if "model_ids" in s.spec else "models?wait=300", s.spec)
            for s in steps
        ],
        all(_id_today(step.spec) == step.id for step in steps),
        [model_id for model_id in needed if model_id not in {step.id for step in steps}],
    )


def _id_today(spec: dict[str, Any]) -> str:
    """The id that sending this `spec` again gives."""
    if "model_ids" in spec:
        return ids.model_id(None, spec)
    sent = models.canonical(ModelRequest.model_validate(spec), [])
    return ids.model_id(spec["dataset_id"], {"dataset_id": spec["dataset_id"]} | sent)
