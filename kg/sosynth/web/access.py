"""Who may ask, and what a browser may do with the answer."""

import base64
import hashlib
import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sosynth.report.page import style_sheet

# Any port, so that an SSH tunnel works. It is the name that gives away a site which points its own at this machine.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HOLDS_NO_DATA = re.compile(r"/|/static/\w+\.\w+")


class Gate:
    """Checks Host, Origin and the token before the application sees a request."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()
        self._headers = {
            "Content-Security-Policy": _policy(),
            "Cache-Control": "no-store",
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        answer = self._refusal(scope["path"], Headers(scope=scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        if not _OWN_HOST.fullmatch(host):
            return PlainTextResponse("this server answers only as 127.0.0.1 or localhost; use that name\n", 403)
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return PlainTextResponse("other web sites may not use this server; use its own page\n", 403)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_right = secrets.compare_digest(token.strip().encode(), self._token) and scheme.lower() == "bearer"
        if is_right or _HOLDS_NO_DATA.fullmatch(path):
            return None
        return PlainTextResponse(
            "the token is missing or wrong; send the one of `sosynth serve` as `Authorization: Bearer TOKEN`\n",
            401,
            {"WWW-Authenticate": 'Bearer realm="sosynth"'},
        )


def _policy() -> str:
    """A report is shown in a frame, which inherits this policy, so the report's own styles are allowed too."""
    report_style = base64.b64encode(hashlib.sha256(style_sheet().encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'sha256-{report_style}'; "
        "img-src data:; frame-src blob:; frame-ancestors 'self'; base-uri 'none'; form-action 'none'"
    )
