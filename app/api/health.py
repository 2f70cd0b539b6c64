"""Routes for operators."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.api.parameters import ContextDep
from app.schemas.health import Health
from app.services import health

router = APIRouter(tags=["operations"])


@router.get("/health")
async def get_health() -> Health:
    """Check that the process is alive. This asks nothing of the database or the workers."""
    return Health()


@router.get("/ready")
def get_readiness(context: ContextDep) -> Health:
    """Check that the database answers and that the scheduler has a worker; 503 if not."""
    health.check_ready(context)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(context: ContextDep) -> Response:
    """Read this replica's Prometheus metrics: requests, queue, job times and cache hits."""
    return Response(health.metrics(context), media_type=CONTENT_TYPE_PLAIN_0_0_4)
