"""The page and the HTTP API, as one ASGI application."""

import mimetypes
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from humdex.errors.refusal import Reason, Refusal
from humdex.server.service import Service
from humdex.server.settings import Settings
from humdex.server.web import endpoints
from humdex.server.web.messages import refusal_response
from humdex.server.web.own_origin import OwnOriginOnly
from humdex.server.web.recording import get_recording
from humdex.server.web.web_socket import stream_search

_PAGE = Path(__file__).with_name("page")


def create_app(service: Service, settings: Settings, interface: str) -> ASGIApp:
    """`interface` is what the log calls its callers, and decides which token they need."""
    # Windows can have ".js" registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = Starlette(
        routes=[
            Route("/", _page),
            Mount("/page", StaticFiles(directory=_PAGE)),
            Route("/v1/search", endpoints.search, methods=["POST"]),
            Route("/v1/melody", endpoints.get_melody),
            Route("/v1/songs", endpoints.list_songs),
            Route("/v1/info", endpoints.get_info),
            Route("/v1/recording", get_recording),
            WebSocketRoute("/v1/stream", stream_search),
        ],
        middleware=[Middleware(OwnOriginOnly, service=service, settings=settings, interface=interface)],
        exception_handlers={HTTPException: _no_such_route},
    )
    app.state.service, app.state.interface = service, interface
    return app


async def _page(_: Request) -> Response:
    return FileResponse(_PAGE / "index.html")


async def _no_such_route(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    routes = (
        "POST /v1/search, GET /v1/songs, GET /v1/melody, GET /v1/info, GET /v1/recording, or a WebSocket to /v1/stream"
    )
    response = refusal_response(Refusal(Reason.BAD_FIELD, f"there is no such route: use {routes}"))
    response.status_code = error.status_code
    response.headers.update(error.headers or {})
    return response
