"""What HTTP asks of every route, and FastAPI leaves out: HEAD, a whole `Allow`, and a sub-path."""

from starlette.datastructures import MutableHeaders
from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

IS_HEAD = "errorbar.head"
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


class Standard:
    """ASGI middleware. A proxy that serves us under `root_path` may pass that on or strip it."""

    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self.app = app
        self.root = root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or (scope["method"] != "HEAD" and not self.root):
            await self.app(scope, receive, send)
            return
        # A copy: the server reads the method from its own, to leave out the body.
        inner = {**scope, "root_path": self.root}
        if scope["method"] == "HEAD":
            inner |= {"method": "GET", IS_HEAD: True}
        if not f"{scope['path']}/".startswith(f"{self.root}/"):
            inner["path"] = self.root + scope["path"]

        async def send_rooted(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("location", "").startswith("/v1/"):
                    headers["location"] = self.root + headers["location"]
            await send(message)

        try:
            await self.app(inner, receive, send_rooted)
        finally:
            scope["route"] = inner.get("route")


def allowed_methods(scope: Scope) -> str:
    """The `Allow` of a path, whose methods may belong to several routes."""
    plain = {name: scope[name] for name in ("type", "path", "headers", "app")}
    plain["root_path"] = scope.get("app_root_path", scope.get("root_path", ""))
    if plain["root_path"] != scope.get("root_path", ""):  # A folder of files.
        return "GET, HEAD"
    routes = scope["app"].routes
    found = [
        method
        for method in _METHODS
        if any(route.matches(plain | {"method": method})[0] == Match.FULL for route in routes)
    ]
    return ", ".join(found).replace("GET", "GET, HEAD")
