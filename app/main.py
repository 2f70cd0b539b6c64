"""The service, built from its settings."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app import web
from app.api import (
    comparisons,
    datasets,
    effects,
    explanations,
    exports,
    formulas,
    health,
    inversions,
    jobs,
    models,
    names,
    openapi,
    optima,
    plots,
    predictions,
    problems,
    report,
    suggestions,
    weights,
)
from app.api.access import Access
from app.api.request_log import RequestLog
from app.api.standard import Standard
from app.errors import ProblemError
from app.jobs.dispatcher import Dispatcher
from app.jobs.executor import Executor
from app.services.context import Context
from app.services.metrics import Metrics
from app.services.models import sweep_cache
from app.settings import Settings
from app.storage.store import Store

ROUTERS = (
    datasets.router,
    models.router,
    predictions.router,
    suggestions.router,
    effects.router,
    explanations.router,
    inversions.router,
    optima.router,
    report.router,
    weights.router,
    plots.router,
    formulas.router,
    comparisons.router,
    names.router,
    exports.router,
    jobs.router,
)
_SWEEP_SECONDS = 2.0


def create_app(settings: Settings, executor: Executor | None = None) -> FastAPI:
    """Nothing is opened until the app starts. Without an `executor`, fits run on Dask."""
    metrics = Metrics()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        store = Store(settings)
        dispatcher = Dispatcher(store, settings, executor)
        dispatcher.on_end.append(metrics.job_ended)
        app.state.dispatcher = dispatcher
        app.state.context = Context(settings, store, dispatcher, metrics)
        dispatcher.start()
        sweeping = asyncio.create_task(_sweep(app.state.context))
        try:
            yield
        finally:
            sweeping.cancel()
            app.state.context.gate.close()
            await asyncio.to_thread(dispatcher.stop)
            store.close()

    app = FastAPIOffline(
        title="Errorbar",
        version=version("errorbar"),
        description=openapi.DESCRIPTION,
        openapi_tags=[{"name": tag} for tag in dict.fromkeys(r.tags[0] for r in ROUTERS)],
        redoc_url=None,
        # The validator's badge would be loaded from another site.
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
    )
    app.state.settings = settings
    # Routes are tried in order, so the quickest come first. `openapi_tags` orders the docs.
    first = health.router, predictions.router
    for router in (*first, *(each for each in ROUTERS if each is not predictions.router)):
        app.include_router(router)
    web.install(app)
    problems.install(app)
    openapi.install(app)
    keys = [key.get_secret_value() for key in settings.api_keys]
    app.add_middleware(Access, keys=keys, hosts=settings.allowed_hosts)
    app.add_middleware(Standard, root_path=settings.root_path)
    app.add_middleware(RequestLog, metrics=metrics)
    return app


async def _sweep(context: Context) -> None:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        with suppress(ProblemError):
            await context.run(lambda: sweep_cache(context))
