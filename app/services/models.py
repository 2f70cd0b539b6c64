"""Fit a model or find it cached; describe, load and delete models."""

from collections.abc import Container
from contextlib import suppress
from typing import Any

from app.errors import FIT_AGAIN, ConflictError, NotFoundError
from app.modelling.costs import NUMBER_BYTES, Cost, need
from app.modelling.fits import rules
from app.modelling.fits.fit import Fit
from app.modelling.spellings import with_spellings
from app.modelling.stored import StoredModel
from app.schemas.models import Model, ModelPage, ModelRequest, ModelSpec
from app.services import datasets, tables
from app.services.context import READ_SECONDS, Context
from app.services.gate import current_ticket
from app.storage import ids
from app.storage.records import ACTIVE, Document, ModelRecord
from app.storage.store import job_of
from app.tables.table import Table
from app.tables.text import match_names
from core.values import Action, Note

# A model's description takes about this many times its bytes once it is parsed.
_PARSED_GROWTH = 10
# Planning a fit holds so many copies of its inputs, of which a category has up to about so many.
_PLANNING_COPIES, _MOST_LEVELS = 6, 30
_SAMPLERS = ("metropolis", "hmc")


async def fit(context: Context, request: ModelRequest, wait: float) -> Model:
    """The model as it stands when its job has ended, or after `wait` seconds."""
    rules.check_choices(request)
    record = None
    if (dataset_id := request.dataset_id) is not None:
        record = await context.run(lambda: _find_by_dataset(context, request, dataset_id))
    if record is None:
        record = await context.run(lambda: _submit(context, request))
        for row in request.rows or ():  # The wait may be long, and they are stored now.
            row.clear()
        current_ticket.get().free()
    return await _after_waiting(context, record, wait)


async def get(context: Context, model_id: str, wait: float) -> Model:
    record = await context.run(lambda: context.store.get_model(model_id))
    return await _after_waiting(context, record, wait)


def page(
    context: Context, limit: int, cursor: str | None, search: str | None, dataset_id: str | None
) -> ModelPage:
    def wanted(record: ModelRecord) -> bool:
        target = (record.report["summary"] if record.report else record.spec).get("target")
        return datasets.matches(search or "", record.id, *record.names, record.dataset_name, target)

    found = context.store.list_models(limit, cursor, dataset_id, wanted if search else None)
    return ModelPage(items=[describe(record) for record in found.items], next=found.next)


def delete(context: Context, model_id: str) -> None:
    job_id = context.store.get_model(model_id).job_id
    context.store.delete_model(model_id)
    context.dispatcher.wake(job_id)
    sweep_cache(context)


def succeeded(context: Context, model_id: str) -> ModelRecord:
    record = context.store.get_model(model_id)
    if record.status != "succeeded":
        raise ConflictError(_why_unusable(record))
    return record


def deleted_meanwhile(model_id: str) -> NotFoundError:
    statement = f"The model {model_id} was deleted meanwhile."
    return NotFoundError(Note("model_not_found", statement, {"model_id": model_id}, (FIT_AGAIN,)))


def origin(context: Context, record: ModelRecord) -> Document:
    """What is known of a model's table beyond its values, here and where the model came from."""
    here, there = context.store.spellings(record.dataset_id), record.origin or {}
    missing = dict(there.get("missing", {}))
    for name, spellings in here["missing"].items():
        missing[name] = list(dict.fromkeys([*missing.get(name, ()), *spellings]))
    zones = here["zones"] | there.get("zones", {})
    return {"dataset_name": record.dataset_name, "missing": missing, "zones": zones}


def load(context: Context, model_id: str, *, kept: bool = False) -> StoredModel:
    """A model that has succeeded. The store is always asked: any replica may have deleted it.

    It is `kept` if the answer reads from it while it is being sent.
    """
    if (model := in_memory(context, model_id)) is not None:
        return model
    version = context.store.model_version(model_id)
    record = succeeded(context, model_id)
    if record.origin:
        _distrust(model_id)
    stored = context.store.size_of(record.job_id)
    subject = f"model {model_id}"
    need(Cost(subject, READ_SECONDS * stored))

    def read() -> tuple[StoredModel, int]:
        need(Cost(subject, size=2 * stored))
        context.metrics.model_misses.inc()
        arrays = context.store.model_arrays(record.job_id)
        size = sum(array.nbytes for array in arrays.values())
        known = origin(context, record)
        model = StoredModel.from_arrays(arrays)
        model = with_spellings(model, known["missing"], known["zones"], record.forms)
        if record.origin:
            context.imported_models.add(model)
        return model, size + _PARSED_GROWTH * arrays["description"].size

    is_current = version is not None and job_of(version) == record.job_id
    key = version if version and is_current else record.job_id
    model = context.models.load(key, read)
    need(Cost(subject, done=True))
    if context.models.get(key) is not model:  # It is too large for the cache.
        need(Cost(subject, size=stored, kept=kept))
    return model


def in_memory(
    context: Context, model_id: str, among: Container[StoredModel] | None = None
) -> StoredModel | None:
    model = context.models.get(context.store.model_version(model_id) or "")
    if model is None or (among is not None and model not in among):
        return None
    context.metrics.model_hits.inc()
    if model in context.imported_models:
        _distrust(model_id)
    return model


def sweep_cache(context: Context) -> None:
    """Free the memory of models that have been deleted, here or through another replica."""
    if held := context.models.held():
        alive = context.store.job_statuses({job_of(version) for version in held})
        context.models.drop(version for version in held if job_of(version) not in alive)


def describe(record: ModelRecord) -> Model:
    unfitted: dict[str, Any] = {"summary": None, "diagnostics": None, "warnings": []}
    return Model.model_validate(vars(record) | unfitted | (record.report or {}))


def canonical(request: ModelRequest, names: list[str]) -> dict[str, Any]:
    """The request with its defaults, and with columns named as the table spells them."""

    def spelled(given: list[str]) -> list[str]:
        found = zip(given, match_names(given, names), strict=True)
        return [name if index is None else names[index] for name, index in found]

    spec = {
        **request.model_dump(mode="json", include=set(ModelSpec.model_fields) - {"leave_out"}),
        "target": spelled([request.target])[0],
        "features": None if request.features is None else spelled(request.features),
        "categorical": spelled(request.categorical),
        "group": request.group and spelled([request.group])[0],
        "time": request.time and spelled([request.time])[0],
    }
    # An empty `leave_out` is no part of a model's id, which 0.2.0 gave without it.
    return spec | ({"leave_out": spelled(request.leave_out)} if request.leave_out else {})


def need_to_plan(table: Table) -> None:
    values = table.row_count * sum(min(len(c.levels), _MOST_LEVELS) or 1 for c in table.columns)
    need(Cost("inputs", 2e-7 * values, _PLANNING_COPIES * NUMBER_BYTES * values))


def checked_fit(context: Context, spec: dict[str, Any], table: Table) -> Fit:
    """Refuses whatever can be refused without fitting."""
    fit = Fit(spec, table, context.settings.max_classes)
    rules.check_size(fit.spec, fit.estimate(), context.settings)
    return fit


def _distrust(model_id: str) -> None:
    """From here on, a failure of this request may be the fault of the model's file."""
    if (ticket := current_ticket.get(None)) is not None:
        ticket.imported_model = model_id


async def _after_waiting(context: Context, record: ModelRecord, wait: float) -> Model:
    if record.status in ACTIVE and wait > 0:
        await context.dispatcher.wait(record.job_id, wait)
        return describe(await context.run(lambda: context.store.get_model(record.id)))
    return describe(record)


def _find_by_dataset(
    context: Context, request: ModelRequest, dataset_id: str
) -> ModelRecord | None:
    """Needs only the dataset's description, so a cached fit never reads its table."""
    names = [c["name"] for c in context.store.get_dataset(dataset_id).description["columns"]]
    spec = {"dataset_id": dataset_id} | canonical(request, names)
    return _find(context, ids.model_id(dataset_id, spec))


def _find(context: Context, model_id: str) -> ModelRecord | None:
    """The model, unless it has to be fitted: a failure is never served as a result."""
    with suppress(NotFoundError):
        record = context.store.get_model(model_id)
        if record.status not in ("failed", "cancelled"):
            context.metrics.fit_hits.inc()
            return record
    return None


def _submit(context: Context, request: ModelRequest) -> ModelRecord:
    table = tables.load(context, request)
    dataset_id = request.dataset_id or ids.dataset_id(table.content_id())
    spec = {"dataset_id": dataset_id} | canonical(request, table.names)
    model_id = ids.model_id(dataset_id, spec)
    if (known := _find(context, model_id)) is not None:
        styled = any(
            c.style.missing or c.style.zone is not None or (c.form and not c.form.is_plain)
            for c in table.columns
        )
        if request.dataset_id is None and (styled or known.origin):
            datasets.keep(context, table)
        return known
    need_to_plan(table)
    checked_fit(context, spec, table)
    if request.dataset_id is None:
        datasets.keep(context, table)
    sampled = request.inference.method in _SAMPLERS
    record, new = context.store.submit(model_id, dataset_id, spec, needs_kernels=sampled)
    (context.metrics.fit_misses if new else context.metrics.fit_hits).inc()
    context.dispatcher.wake()
    return record


def _why_unusable(record: ModelRecord) -> Note:
    facts = {"model_id": record.id, "status": record.status}
    if record.status in ACTIVE:
        wait = Action("wait", f"GET /v1/models/{record.id}?wait=60", "to wait for it", record.id)
        return Note("model_not_ready", f"The model is {record.status}.", facts, (wait,))
    if record.status == "cancelled":
        return Note("fit_cancelled", "The model's job was cancelled.", facts, (FIT_AGAIN,))
    cause = Note.from_json(record.failure)
    return Note("fit_failed", f"The model's fit failed. {cause.statement}", facts, cause.remedies)
