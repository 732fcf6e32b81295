"""The HTTP server: uvicorn, with a bound on a request's URL and headers."""

from http import HTTPStatus
from types import FrameType

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from labkin.api.app import create_app
from labkin.api.observer import Observer
from labkin.api.problems import problem
from labkin.service.server import Server

_MAX_URL_BYTES = 65_535  # httptools parses no more
_MAX_HEAD_BYTES = 1 << 20


class HttpServer(uvicorn.Server):
    def __init__(self, server: Server) -> None:
        config = uvicorn.Config(
            Observer(create_app(server), server.traffic),
            http=_Protocol,
            access_log=False,  # URLs hold sample values
            log_config=None,
            lifespan="off",
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=20,
        )
        super().__init__(config)
        self._server = server

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A first signal lets the requests in flight finish; a second does not."""
        self._server.stopping = True
        self.force_exit, self.should_exit = self.should_exit, True


class _Protocol(HttpToolsProtocol):
    """uvicorn would buffer headers without end, before any key is checked."""

    _head_bytes: int | None = 0  # None while a body arrives

    def data_received(self, data: bytes | memoryview) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > _MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The headers are longer than the limit of 1 MiB.")

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        status = HTTPStatus.BAD_REQUEST
        if len(getattr(self, "url", b"")) > _MAX_URL_BYTES:
            status = HTTPStatus.REQUEST_URI_TOO_LONG
            msg = "The URL is longer than the limit of 64 KiB. POST the same parameters as JSON."
        reply = problem(status, msg, {"Connection": "close"})
        head = [f"HTTP/1.1 {status} {status.phrase}".encode(), *map(b": ".join, reply.raw_headers)]
        self.transport.write(b"\r\n".join([*head, b"", reply.body]))
        self.transport.close()
