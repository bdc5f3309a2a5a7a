"""HTTP to one server: credentials, time-outs, retries, and errors that never show a secret."""

import os
import random
import re
import ssl
import time
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar

import httpx

from sosynth.errors import UsageError
from sosynth.store.remote.dialect import Dialect
from sosynth.store.remote.endpoint import DIALECTS, Endpoint
from sosynth.store.remote.errors import RefusedError, ServerError, UnreachableError

Result = TypeVar("Result")

RETRY_DELAYS = (0.1, 0.3, 1, 2, 4, 8)
"""Seconds before each further try."""
_MAX_RETRY_AFTER = 120
"""The most seconds to wait when a server's `Retry-After` asks for it. A longer wait is reported at once."""


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than most requests."""
    return httpx.create_ssl_context()


def _retry_after(headers: httpx.Headers) -> float:
    """Seconds that the server asks us to wait, as a number or as a date on its own clock (RFC 9110, 10.2.3)."""
    asked = headers.get("retry-after", "").strip()
    if asked.isdecimal():
        return float(asked)
    try:
        now = parsedate_to_datetime(headers["date"]) if "date" in headers else datetime.now(UTC)
        then = parsedate_to_datetime(asked)
    except (ValueError, OverflowError):
        return 0
    return (then.replace(tzinfo=then.tzinfo or UTC) - now.replace(tzinfo=now.tzinfo or UTC)).total_seconds()


class Connection:
    """Sends only requests that do no harm when they arrive twice."""

    def __init__(self, server: Endpoint, has_answered: bool = False) -> None:
        self._server, self._product, self._has_answered = server, server.product, has_answered
        self._user, self._password = os.environ.get("SOSYNTH_USER", ""), os.environ.get("SOSYNTH_PASSWORD", "")
        self._token = os.environ.get("SOSYNTH_BEARER_TOKEN", "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise UsageError("SOSYNTH_BEARER_TOKEN holds a space or a character that no token has; set it again")
        timeout = os.environ.get("SOSYNTH_TIMEOUT") or "900"
        if not re.fullmatch(r"\d{1,7}(\.\d+)?", timeout) or not float(timeout):
            raise UsageError(f"SOSYNTH_TIMEOUT={timeout}: give a number of seconds above 0")
        self._timeout = float(timeout)
        url = httpx.URL(server.endpoint)
        is_local = url.host in ("localhost", "127.0.0.1", "::1")
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        self._client = httpx.Client(
            verify=_certificates(),
            headers=headers | ({"Accept-Encoding": "identity"} if is_local else {}),
            mounts={"all://localhost": None, "all://127.0.0.1": None, "all://[::1]": None},  # Never through a proxy.
        )

    @property
    def signed_in(self) -> bool:
        return bool(self._user or self._token)

    @property
    def expects_challenge(self) -> bool:
        return bool(self._user and not self._client.auth)

    @property
    def dialect(self) -> Dialect:
        """Unless the user named the product, the headers of any response tell it."""
        if not self._product:
            headers = self.send("GET", self._server.endpoint, lambda response: response.headers, refusals=False)
            signs = " ".join([headers.get("server", "").lower(), *headers])
            self._product = next((name for name in DIALECTS if name in signs), "other")
        return DIALECTS[self._product]

    def send(
        self,
        method: str,
        url: str,
        read: Callable[[httpx.Response], Result],
        seconds: float | None = None,
        refusals: bool = True,
        **request: Any,
    ) -> Result:
        """Tries again after a broken connection or a busy server. One that was never there is reported at once."""
        seconds = seconds or self._timeout
        timeout, delays = httpx.Timeout(seconds, connect=min(seconds, 10)), iter(RETRY_DELAYS)
        while True:
            least_delay = 0.0
            try:
                with self._client.stream(method, url, timeout=timeout, **request) as response:
                    self._has_answered = True
                    if self._takes_challenge(response):
                        continue
                    if response.is_success or (response.status_code != 401 and not refusals):
                        return read(response)
                    error, is_transient = self._refusal(response)
                    least_delay = _retry_after(response.headers)
            except httpx.ReadTimeout:
                error, is_transient = (
                    self._unreachable(f"no answer for {seconds:g} seconds", "raise SOSYNTH_TIMEOUT"),
                    False,
                )
            except httpx.HTTPError as cause:
                error, is_transient = self._unreachable(f"no connection ({cause})", "check the URL"), self._has_answered
            if not is_transient or (delay := next(delays, None)) is None:
                self._has_answered = False
                raise error
            time.sleep(max(least_delay, delay * random.SystemRandom().uniform(0.7, 1.3)))

    def close(self) -> None:
        self._client.close()

    def _takes_challenge(self, response: httpx.Response) -> bool:
        """A password is sent only when asked for, and as a digest where the server takes one."""
        if response.status_code != 401 or not self.expects_challenge:
            return False
        offered = response.headers.get("www-authenticate", "").lower()
        self._client.auth = (httpx.DigestAuth if "digest " in offered else httpx.BasicAuth)(self._user, self._password)
        return True

    def _refusal(self, response: httpx.Response) -> tuple[ServerError, bool]:
        status, place = response.status_code, str(response.url).partition("?")[0]
        text = next(response.iter_bytes(2**16), b"").decode(errors="replace")
        sent = response.request.headers.get("authorization", "").partition(" ")[2]
        dialect = DIALECTS[self._product or "other"]
        message = "" if "html" in response.headers.get("content-type", "") else dialect.error_message(text)
        message = " ".join(self._redacted(message, sent).split())[:300] or response.reason_phrase
        if status in (401, 403) or re.search(r"(?i)access denied|no permission", message):
            remedy = "set SOSYNTH_USER and SOSYNTH_PASSWORD, or SOSYNTH_BEARER_TOKEN, for an account that may do this"
        elif status in (404, 405) or response.is_redirect:
            remedy = "check the URL and --server, and that the server takes updates"
        else:
            remedy = "see the server's log and limits"
        kind = UnreachableError if status in (502, 504) else RefusedError
        is_transient = dialect.is_transient(text) or (status in (429, 502, 503) and "timed out" not in message)
        if is_transient and (wait := _retry_after(response.headers)) > _MAX_RETRY_AFTER:
            remedy, is_transient = f"it asks for a pause of {wait:,.0f} seconds, so try again after that", False
        return kind(f"{place}: the server answered {status} ({message}); {remedy}"), is_transient

    def _unreachable(self, cause: str, remedy: str) -> ServerError:
        return UnreachableError(f"{self._server}: {self._redacted(cause)}; see that the server is up, or {remedy}")

    def _redacted(self, text: str, *more: str) -> str:
        for secret in filter(None, (*more, self._token, self._password)):
            text = text.replace(secret, "***")
        return text
