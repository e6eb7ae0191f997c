"""Keeps other sites from using this server through a visitor's browser."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from humdex.errors.refusal import Reason, Refusal, quoted
from humdex.server.service import Service
from humdex.server.settings import Settings
from humdex.server.web.messages import caller_of, refusal_response

_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # Each load checks the page's files again, so that an upgrade never mixes old modules with new.
    "Cache-Control": "no-cache",
}


class OwnOriginOnly:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, service: Service, settings: Settings, interface: str) -> None:
        self._app, self._service = app, service
        self._has_token = service.token_for(interface) is not None
        self._names = {_host_name(name) for name in ("localhost", settings.host, *settings.http_names)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (complaint := self._complaint(Headers(scope=scope))):
            refusal = Refusal(Reason.FORBIDDEN_ORIGIN, complaint)
            self._service.note_refusal(caller_of(HTTPConnection(scope)), refusal)
            app = refusal_response(refusal)
        await app(scope, receive, send_with_headers)

    def _complaint(self, headers: Headers) -> str:
        host = headers.get("host", "").lower()
        # In DNS rebinding, a site points its own name at this server. It cannot do that with an address, and it
        # gains nothing where there is a token, which it does not have.
        name = _host_name(host)
        if not (self._has_token or name in self._names or _is_address(name)):
            return f"this server does not answer to the name {quoted(name)}: add it with --http-name, or set a token"
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return f"pages from {quoted(origin)} cannot use the server at {quoted(host)}"
        # Images and scripts are fetched with no Origin. Following a link here is harmless.
        if headers.get("sec-fetch-site") in ("cross-site", "same-site") and headers.get("sec-fetch-dest") != "document":
            return "pages from other origins cannot use this server"
        return ""


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
