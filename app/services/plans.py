"""Say what a fit would do, without fitting or storing anything."""

from app.modelling.fits import plans, rules
from app.schemas.plans import Plan, PlanRequest
from app.services import models, tables
from app.services.context import Context


def plan(context: Context, request: PlanRequest) -> Plan:
    rules.check_choices(request)
    table = tables.load(context, request)
    models.need_to_plan(table)
    target = request.target or plans.usable_target(request, table, context.settings.max_classes)
    spec = models.canonical(request.model_copy(update={"target": target}), table.names)
    return Plan.model_validate(plans.described(models.checked_fit(context, spec, table), table))
