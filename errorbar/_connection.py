"""Requests to a service: where it is, what a failure means, and waiting while it is busy."""

import json
import logging
import os
import random
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from time import sleep
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from errorbar._errors import Json, UnreachableError, refusal
from errorbar._private import PrivateService

if TYPE_CHECKING:
    import httpx

JSON = "application/json"
_PROBLEM = "application/problem+json"
# A service that is starting has its port some seconds before it answers.
_PROBE_SECONDS = 10.0

logger = logging.getLogger("errorbar.client")


def route(collection: str, identifier: str, rest: str = "") -> str:
    return f"/v1/{collection}/{quote(identifier, safe='')}{rest}"


def default_url() -> str:
    return f"http://127.0.0.1:{os.environ.get('ERRORBAR_PORT') or 8000}"


class Connection:
    """The part of `Client` that knows HTTP, and nothing of tables or models."""

    _address_option = "ERRORBAR_URL"

    def __init__(self, url: str | None, key: str | None, patience: float) -> None:
        self.patience = patience
        self._given_url, self._given_key = url, key
        self._key = key or os.environ.get("ERRORBAR_API_KEY")
        url = url or os.environ.get("ERRORBAR_URL")
        self._url = _checked(url) if url else None
        self._private: PrivateService | None = None
        self._pool: tuple[tuple[str, int], httpx.Client] | None = None

    @property
    def url(self) -> str:
        """The service's address. If none was given, this finds a service or starts one."""
        if self._private is None and self._url is None:
            if _is_errorbar(url := _checked(default_url())):
                self._url = url
            else:
                self._private = PrivateService()
        return self._private.address() if self._private else str(self._url)

    def request(
        self,
        method: str,
        path: str,
        *,
        json: Any = None,
        content: bytes | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> Json:
        """The reply of any route as it is, with its warnings left in it."""
        with self.stream(method, path, JSON, json=json, content=content, params=params) as response:
            return dict(_loads(response.read() or b"{}"))

    @contextmanager
    def stream(
        self,
        method: str,
        path: str,
        accept: str,
        *,
        json: Any = None,
        content: bytes | None = None,
        params: Mapping[str, Any] | None = None,
    ) -> Iterator["httpx.Response"]:
        """The response of any route in the media type `accept`, with its body yet to be read."""
        import httpx

        url, headers = self.url, {"Accept": accept}
        if json is not None:
            content, headers["Content-Type"] = _dumps(json), JSON
        query = {name: value for name, value in (params or {}).items() if value is not None}
        http, waited = self._http(url), 0.0
        try:
            while True:
                with http.stream(
                    method, path, headers=headers, content=content, params=query
                ) as response:
                    pause = _retry_after(response)
                    if pause is None or waited + pause > self.patience:
                        self._check(response, accept, url)
                        yield response
                        return
                if not waited:
                    logger.warning("The service is busy. Waiting up to %g s.", self.patience)
                # Clients that were refused together should not all come back together.
                pause = min(pause * random.uniform(1, 1.25), self.patience - waited)
                sleep(pause)
                waited += pause
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.UnsupportedProtocol) as error:
            raise UnreachableError(
                f"No service answers at {_shown(url)} ({error}). Start one with `errorbar serve`, "
                f"or give its address with {self._address_option}."
            ) from None
        except httpx.TransportError as error:
            raise UnreachableError(
                f"The connection to {_shown(url)} broke. Run this again: a fit is not lost."
            ) from error

    def _http(self, url: str) -> "httpx.Client":
        # A fork must not share its parent's sockets.
        place, pool = (url, os.getpid()), self._pool
        if pool is None or pool[0] != place:
            http = _open(url, self._private.key if self._private else self._key)
            if not _is_local(url):
                weakref.finalize(self, http.close)
            pool = self._pool = place, http
        return pool[1]

    def _check(self, response: "httpx.Response", accept: str, url: str) -> None:
        status = response.status_code
        if status == 204 or (response.is_success and _media_type(response) in accept.split(", ")):
            return
        if (problem := _problem(response)) is None:
            raise UnreachableError(
                f"What answers at {_shown(url)} is not Errorbar (status {status}). "
                f"Start it with `errorbar serve`, or give its address with {self._address_option}."
            )
        error = refusal(problem)
        if status == 404 and self._private and not self._private.data_dir:
            error.add_note("This is a private service, which starts empty in each program.")
        raise error

    def _place(self) -> str:
        """Where requests go, as far as that is known without asking."""
        if self._private:
            return f"a private service{f' in {d}' if (d := self._private.data_dir) else ''}"
        return _shown(self._url) if self._url else "not yet connected"


def _open(url: str, key: str | None) -> "httpx.Client":
    import httpx

    local = _is_local(url)
    return httpx.Client(
        base_url=url,
        headers={b"Authorization": f"Bearer {key.strip()}".encode()} if key else {},
        timeout=httpx.Timeout(None, connect=10),
        # Loopback is quick to connect to, so nothing stays open. Elsewhere, a connection is
        # dropped before the service would drop it, at 5 s, under a request.
        limits=httpx.Limits(max_keepalive_connections=0 if local else 20, keepalive_expiry=3),
        trust_env=not local,  # a proxy cannot reach this machine's loopback
        verify=not (local and url.startswith("http://")),  # spares loading the certificates
    )


def _is_errorbar(url: str) -> bool:
    """Many programs use the default port. Only Errorbar is sent a key or a table."""
    import httpx

    with suppress(httpx.HTTPError), _open(url, None) as http:
        problem = _problem(http.get("/v1/jobs/none", timeout=_PROBE_SECONDS)) or {}
        return str(problem.get("type")).startswith("urn:errorbar:")
    return False


def _checked(url: str) -> str:
    import httpx

    whole = (url if "://" in url else f"http://{url}").rstrip("/")
    try:
        httpx.URL(whole)
    except httpx.InvalidURL:
        raise ValueError(f"{url} is no address. Give one like http://127.0.0.1:8000.") from None
    return whole


def _is_local(url: str) -> bool:
    import httpx

    return httpx.URL(url).host in ("127.0.0.1", "localhost", "::1")


def _shown(url: str) -> str:
    """Without any password."""
    import httpx

    return str(parsed.copy_with(userinfo=b"")) if (parsed := httpx.URL(url)).userinfo else url


def _media_type(response: "httpx.Response") -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0]


def _problem(response: "httpx.Response") -> Json | None:
    with suppress(ValueError):
        problem = _loads(response.read()) if _media_type(response) == _PROBLEM else None
        if isinstance(problem, dict) and "detail" in problem:
            return problem | {"status": response.status_code}
    return None


def _retry_after(response: "httpx.Response") -> float | None:
    """The seconds that a busy service asks for. A request that it refused has changed nothing."""
    from email.utils import parsedate_to_datetime

    text = response.headers.get("retry-after", "")
    if response.status_code not in (429, 503):
        return None
    try:
        moment = None if text.isdecimal() else parsedate_to_datetime(text)
        seconds = (moment - datetime.now(UTC)).total_seconds() if moment else float(text)
    except (ValueError, TypeError):
        return None
    return max(seconds, 0.5)


def _dumps(value: Any) -> bytes:
    return json.dumps(value, allow_nan=False, separators=(",", ":")).encode()


_loads = json.loads
