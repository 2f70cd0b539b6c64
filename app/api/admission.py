"""A request's life at the gate: a ticket from its first byte to its last, or until it is left."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager

from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from app.api.standard import IS_HEAD
from app.errors import ClientLeftError, UnavailableError
from app.services.gate import Gate, Ticket, current_ticket

# Most requests are over before this, and are spared a task that watches their connection.
_UNWATCHED_SECONDS = 0.05


@asynccontextmanager
async def admitted(gate: Gate, receive: Receive) -> AsyncIterator[Callable[[], None]]:
    """Yield a function to call once the body is read. From then on, a disconnect ends the block."""
    loop, ticket = asyncio.get_running_loop(), Ticket(gate)
    watching: list[asyncio.TimerHandle | asyncio.Task[None]] = []

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        ticket.close()
        until_left.reschedule(0)

    def start() -> None:
        watching.append(loop.create_task(watch()))

    token = current_ticket.set(ticket)
    try:
        async with asyncio.timeout(None) as until_left:
            try:
                yield lambda: watching.append(loop.call_later(_UNWATCHED_SECONDS, start))
            finally:
                for each in watching:
                    each.cancel()
    except TimeoutError:
        if not until_left.expired():
            raise
        raise ClientDisconnect from None
    finally:
        current_ticket.reset(token)
        ticket.close()


class Stream(StreamingResponse):
    """An answer whose next piece is made, through the gate, once the client has taken the last."""

    def __init__(
        self, chunks: Iterator[bytes], media_type: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__((), headers=headers, media_type=media_type)
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        ticket = current_ticket.get()
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        try:
            while not scope.get(IS_HEAD) and (body := await ticket.run(self._next, streaming=True)):
                await send({"type": "http.response.body", "body": body, "more_body": True})
        except (ClientLeftError, UnavailableError):  # It is too late to answer with a problem.
            raise ClientDisconnect from None
        await send({"type": "http.response.body"})

    def _next(self) -> bytes:
        pieces, size = [], 0
        for piece in self._chunks:
            pieces.append(piece)
            if (size := size + len(piece)) > 1 << 17:
                break
        return b"".join(pieces)
