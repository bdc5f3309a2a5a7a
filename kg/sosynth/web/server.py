"""Listens on loopback, in a thread of its own."""

import os
import re
import secrets
import socket
import threading
from dataclasses import replace
from typing import Self

import uvicorn

from sosynth.errors import SosynthError, UsageError
from sosynth.progress import Progress
from sosynth.repository.backend import Backend
from sosynth.web.access import AccessMiddleware
from sosynth.web.app import application
from sosynth.web.protocol import MAX_REQUEST_BYTES

_LOOPBACK = "127.0.0.1"
_MAX_SECONDS = 86_400


class WebServer:
    """Serves from when it is made until `stop`, or the end of a `with` block."""

    def __init__(self, backend: Backend, port: int, seconds: float, token: str | None) -> None:
        if not 0 <= port < 2**16:
            raise UsageError(f"--port {port}: not a port; give one up to 65535, or 0 for any that is free")
        if not 0 < seconds <= _MAX_SECONDS:
            raise UsageError(f"--time-limit {seconds:g}: give a number of seconds above 0 and up to {_MAX_SECONDS}")
        given = (token or os.environ.get("SOSYNTH_TOKEN", "")).strip()
        if not re.fullmatch("[!-~]*", given):
            raise UsageError("SOSYNTH_TOKEN cannot be sent in a header; use ASCII letters, digits and punctuation")
        self.token, self.token_is_new = given or secrets.token_urlsafe(), not given
        backend.catalog()  # A workspace that cannot be read fails now, and not at the first request.
        config = uvicorn.Config(
            AccessMiddleware(application(replace(backend, progress=Progress()), seconds), self.token),
            http="h11",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            access_log=False,  # A query can name people.
            log_config=None,
            log_level="error" if os.environ.get("SOSYNTH_DEBUG") else "critical",
            h11_max_incomplete_event_size=MAX_REQUEST_BYTES,
            timeout_graceful_shutdown=1,
        )
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise SosynthError(f"--port {port}: cannot listen there ({cause}); choose another, or 0") from error
        # Accepted sockets inherit this. Without it, a short body waits some 40 ms for the headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        self.endpoint = f"{self.address}sparql"
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    @property
    def link(self) -> str:
        """Opens the page. A browser never sends the part after `#`, and a token of the user's own is not repeated."""
        return f"{self.address}#token={self.token}" if self.token_is_new else self.address

    def wait(self) -> None:
        """Until it is stopped."""
        self._thread.join()

    def stop(self) -> None:
        self._server.should_exit = True
        self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.stop()
