"""Closes connections whose client has stalled, which Uvicorn would keep open for ever."""

import socket
import time
from collections.abc import Iterable
from typing import Any


def limit_unsent(listener: socket.socket) -> None:
    """Keep the kernel from buffering megabytes, behind which a slow reader would look stalled."""
    if hasattr(socket, "TCP_NOTSENT_LOWAT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 1 << 17)


class Connections:
    """A client stalls if it sends no whole header, or takes none of its answer, for `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._since: dict[Any, tuple[object, float]] = {}

    def close_stalled(self, connections: Iterable[Any]) -> None:
        """Call this now and then, with Uvicorn's protocol objects."""
        now, before = time.monotonic(), self._since
        self._since = {}
        for connection in list(connections):
            request, transport = connection.cycle, connection.transport
            unsent = transport.get_write_buffer_size()
            if unsent or request is None or request.response_complete:
                state, since = before.get(connection, (None, now))
                since = since if state == (request, unsent) else now
                self._since[connection] = (request, unsent), since
                if now - since > self._seconds:
                    transport.abort()
