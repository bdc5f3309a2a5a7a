"""Who may make requests, and what a browser may do with the responses."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that an SSH tunnel works. Checking the name stops DNS rebinding.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_PUBLIC_PATH = re.compile(r"/|/static/(\w+/)?[\w-]+\.\w+")
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# The nonce admits the editor's style sheet and a kept report's, whose frame inherits this policy.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'nonce-{nonce}'; "
    "img-src data:; frame-src blob:; frame-ancestors 'self'; base-uri 'none'; form-action 'none'"
)


class AccessMiddleware:
    """Checks Host, Origin and the token before the application sees a request, and adds the security headers."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        nonce = scope.setdefault("state", {})["style_nonce"] = secrets.token_urlsafe(16)
        headers = _SECURITY_HEADERS | {"Content-Security-Policy": _CONTENT_SECURITY_POLICY.format(nonce=nonce)}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        handler = self._refusal(scope["path"], Headers(scope=scope)) or self._app
        await handler(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        if not _OWN_HOST.fullmatch(host):
            return PlainTextResponse("this server answers only as 127.0.0.1 or localhost; use that name\n", 403)
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return PlainTextResponse("other web sites may not use this server; use its own page\n", 403)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        is_authorised = secrets.compare_digest(token.strip().encode(), self._token) and scheme.lower() == "bearer"
        if is_authorised or _PUBLIC_PATH.fullmatch(path):
            return None
        return PlainTextResponse(
            "the token is missing or wrong; send the one of `sosynth serve` as `Authorization: Bearer TOKEN`\n",
            401,
            {"WWW-Authenticate": 'Bearer realm="sosynth"'},
        )
