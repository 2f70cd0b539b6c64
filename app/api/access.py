"""Who may call: holders of a key or, if no keys are set, anyone but another site's web page."""

import hashlib
import hmac
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import ForbiddenError, UnauthorizedError, respond
from app.errors import ProblemError
from core.values import Action, Note

PUBLIC_PATHS = frozenset({"/", "/health", "/ready", "/docs", "/openapi.json", "/favicon.ico"})
PUBLIC_FOLDERS = ("/static/", "/static-offline-docs/")


class Access:
    """ASGI middleware that guards every path that is not listed as public."""

    def __init__(self, app: ASGIApp, keys: Iterable[str], hosts: Iterable[str]) -> None:
        self.app = app
        self.digests = [hashlib.sha256(key.encode()).digest() for key in keys]
        self.listed = {host.lower() for host in hosts}
        self.hosts = {"localhost", *(host.partition(":")[0] for host in self.listed)}
        self._is_ours = lru_cache(maxsize=32)(self._is_safe)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (self.app if refusal is None else respond(refusal))(scope, receive, send)

    def _refusal(self, scope: Scope) -> ProblemError | None:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if path in PUBLIC_PATHS or path.startswith(PUBLIC_FOLDERS):
            return None
        headers = dict(scope["headers"])
        return self._check_key(headers) if self.digests else self._check_origin(headers)

    def _check_key(self, headers: dict[bytes, bytes]) -> ProblemError | None:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            return _unauthorized("This service needs a key.")
        # Digests have one length, and all are compared, so the time taken tells nothing of a key.
        digest = hashlib.sha256(key.strip()).digest()
        if not sum(hmac.compare_digest(digest, known) for known in self.digests):
            return _unauthorized("The key is not one of this service's.")
        return None

    def _check_origin(self, headers: dict[bytes, bytes]) -> ProblemError | None:
        host = headers.get(b"host", b"localhost").decode("latin-1").lower()
        if not self._is_ours(host):
            return ForbiddenError(
                "Without keys this service answers only to localhost and to IP addresses. "
                "Add this host name to ERRORBAR_ALLOWED_HOSTS, or set ERRORBAR_API_KEYS."
            )
        origin = headers.get(b"origin")
        # Browsers send no Origin for an image or a link, but do say where it came from.
        site = headers.get(b"sec-fetch-site", b"none")
        page = host if origin is None else origin.decode("latin-1").lower().partition("://")[2]
        # Behind a proxy that rewrites Host, the page's address differs from it. Browsers vouch for
        # such a page only over HTTPS and on localhost; elsewhere it has to be listed.
        own = (
            page == host or page in self.listed or (site == b"same-origin" and self._is_ours(page))
        )
        if site not in (b"none", b"same-origin") or not own:
            return ForbiddenError(
                "Without keys this service refuses requests from the pages of other sites. "
                "Use its own page, or a client other than a browser. Behind a proxy, add the "
                "page's host and port to ERRORBAR_ALLOWED_HOSTS."
            )
        return None

    def _is_safe(self, host: str) -> bool:
        """Whether `host` is safe from DNS rebinding: an allowed name, or an IP address."""
        try:
            name = urlsplit("//" + host).hostname or ""
            if name not in self.hosts and "*" not in self.hosts:
                ip_address(name)
        except ValueError:
            return False
        return True


def _unauthorized(statement: str) -> UnauthorizedError:
    instruction = "send one of ERRORBAR_API_KEYS in the header `Authorization: Bearer KEY`"
    remedy = Action("send_key", instruction, "to use it")
    return UnauthorizedError(Note("unauthorized", statement, {}, (remedy,)))
