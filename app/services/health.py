"""Whether a replica can do its work, and how it is doing."""

from contextlib import suppress

from prometheus_client import generate_latest

from app.errors import UnavailableError
from app.services.context import Context
from core.values import Note


def check_ready(context: Context) -> None:
    context.store.ping()
    if not context.dispatcher.worker_count():
        statement = (
            "No worker is in reach: they are still starting, or the scheduler is away. "
            "Fits wait in the queue until one is."
        )
        raise UnavailableError(Note("no_workers", statement))


def metrics(context: Context) -> bytes:
    """In Prometheus' text format. The rest is still served while the database is away."""
    gauges = context.metrics
    gauges.workers.set(context.dispatcher.worker_count())
    gauges.cache_bytes.set(context.models.size)
    gauges.bytes_in_flight.set(context.gate.held)
    for lane, count in context.gate.counts().items():
        gauges.in_flight.labels(lane).set(count)
    gauges.queue.clear()
    with suppress(UnavailableError):
        for status, count in context.store.queue_counts().items():
            gauges.queue.labels(status).set(count)
    return generate_latest(gauges.registry)
