"""Around every request: an id, a log line, metrics, and a problem in place of a crash."""

import asyncio
import logging
import re
import secrets
import time
from http import HTTPMethod

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.api.problems import respond
from app.errors import ClientLeftError, ProblemError, UnavailableError
from app.services.gate import STOPPING
from app.services.metrics import Metrics

logger = logging.getLogger("errorbar.requests")

_GIVEN_ID = re.compile(rb"[\w.:-]{1,64}")
_PROBES = ("/health", "/ready", "/metrics")
_CLIENT_LEFT = ClientLeftError.status


class RequestLog:
    """ASGI middleware. It records a route's template, never the path or query that was sent."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app = app
        self.metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started, status, request_id = time.perf_counter(), 0, _request_id(scope)

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message.get("headers", ()),
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        token = logs.request_id.set(request_id)
        try:
            await self.app(scope, receive, send_marked)
        except ClientDisconnect:
            status = _CLIENT_LEFT
        except asyncio.CancelledError:  # The server is stopping, and has waited long enough.
            if not status:
                await respond(UnavailableError(STOPPING))(scope, receive, send_marked)
        except Exception as error:
            logger.error("request failed", exc_info=error)
            if not status:
                detail = f"The fault is the service's. Its log has it under the id {request_id}."
                await respond(ProblemError(detail))(scope, receive, send_marked)
        finally:
            self._record(scope, status or _CLIENT_LEFT, time.perf_counter() - started)
            logs.request_id.reset(token)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self.metrics.requests.labels(method, route, status).inc()
        self.metrics.request_seconds.labels(method, route).observe(seconds)
        fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1e3, 1)}
        logger.log(logging.DEBUG if route in _PROBES else logging.INFO, "request", extra=fields)


def _request_id(scope: Scope) -> str:
    """The caller's id, so that logs can be joined, if it is safe to log; else a new one."""
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _GIVEN_ID.fullmatch(value):
            return str(value.decode())
    return secrets.token_hex(8)
