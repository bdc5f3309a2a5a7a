"""A busy server says how long to wait."""

import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sosynth import SosynthError
from sosynth.store.remote import connection
from sosynth.store.remote.endpoint import Endpoint

NOW = "Sun, 06 Nov 1994 08:49:37 GMT"


@contextmanager
def busy_once(status, retry_after):
    """Sends one request to a server on this machine that answers 200 the second time."""
    statuses = iter([status, 200])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(next(statuses))
            for name, value in {"Retry-After": retry_after, "Date": NOW, "Content-Length": "0"}.items():
                self.send_header(name, value)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/query"
        with closing(connection.Connection(Endpoint(url, product="other"))) as client:
            try:
                yield lambda: client.send("GET", url, lambda response: response.status_code)
            finally:
                server.shutdown()


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [(429, "30", 30), (503, "Sun, 06 Nov 1994 08:50:07 GMT", 30), (429, "soon", 0.1), (503, "-5", 0.1)],
)
def test_the_pause_that_a_server_asks_for_is_kept(monkeypatch, status, header, seconds):
    pauses = []
    monkeypatch.setattr(connection.time, "sleep", pauses.append)
    with busy_once(status, header) as send:
        assert send() == 200
    assert pauses == [pytest.approx(seconds, abs=0.031)]


def test_a_long_pause_is_reported_and_not_slept_through():
    with busy_once(429, "3600") as send, pytest.raises(SosynthError, match="pause of 3,600 seconds"):
        send()
