"""Draw a picture of a model."""

from functools import partial

from app.modelling.costs import need_weights
from app.schemas.plots import PlotKind, PlotOptions
from app.services import models, tables
from app.services.context import Context


def draw(
    context: Context, model_id: str, kind: PlotKind, options: PlotOptions, image_format: str
) -> bytes:
    # Matplotlib takes a second and 40 MB to load, which a service that never plots is spared.
    from app.plots.drawing import render
    from app.plots.subject import Subject

    model, record = models.load(context, model_id), context.store.get_model(model_id)
    dataset_id = record.dataset_id if options.dataset_id is None else options.dataset_id
    if kind == "posterior":
        need_weights(model)
    summary = models.describe(record).summary
    relevance = summary.relevance if summary else {}
    held_out = dataset_id != record.dataset_id
    load_rows = partial(tables.training_rows, context, model_id)
    if held_out:
        load_rows = partial(tables.read_stored, context, dataset_id)
    subject = Subject(model, record.spec, relevance, options, load_rows, held_out, record.forms)
    return render(kind, subject, image_format)
