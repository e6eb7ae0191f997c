"""The gRPC face of the service, with standard health checks and reflection."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from humdex.api.status import status_of
from humdex.errors.cancellation import CallerGone
from humdex.errors.refusal import Refusal
from humdex.server.call import Call
from humdex.server.encoding import from_binary, to_binary
from humdex.server.errors import ServeError
from humdex.server.grpc.answer_gate import AnswerGate
from humdex.server.limits import Limits
from humdex.server.listening import joined
from humdex.server.service import Caller, Service
from humdex.server.settings import LAST_ANSWER_SECONDS, Settings
from humdex.v1 import search_pb2 as pb

Context = grpc.aio.ServicerContext[bytes, bytes]

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["SearchService"].full_name


@asynccontextmanager
async def grpc_server(service: Service, settings: Settings) -> AsyncIterator[int]:
    """Serves until the block ends, then lets running calls finish. Gives the port."""
    server = grpc.aio.server(options=_options(service.limits))
    gate = AnswerGate()
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE_NAME, _handlers(service, gate))])
    health_service = health.aio.HealthServicer()
    await health_service.set(SERVICE_NAME, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(health_service, server)
    reflection.enable_server_reflection([SERVICE_NAME, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    port = _bind(server, settings)
    await server.start()
    try:
        yield port
    finally:
        await health_service.enter_graceful_shutdown()
        stop = server.stop(settings.grace_seconds + LAST_ANSWER_SECONDS)
        await (gate.stop_between_calls(stop) if settings.shared else stop)


def _options(limits: Limits) -> list[tuple[str, int]]:
    idle_ms = round(1000 * limits.idle_seconds)
    return [
        ("grpc.so_reuseport", 0),  # or a second server would silently share the port
        # gRPC's own refusal has no reason and looks like overload, so leave room for ours to come first.
        ("grpc.max_receive_message_length", 2 * limits.clip_bytes),
        # At this cap gRPC turns new connections away, so those that do nothing must not last.
        ("grpc.max_allowed_incoming_connections", limits.grpc_connections),
        ("grpc.server_handshake_timeout_ms", idle_ms // 3),
        ("grpc.max_connection_idle_ms", 2 * idle_ms),  # a channel reconnects by itself at its next call
        # gRPC shows nothing of a message until it is whole, so only a ping can find an upload whose sender is gone.
        ("grpc.keepalive_time_ms", idle_ms),
        ("grpc.keepalive_timeout_ms", idle_ms),
        ("grpc.http2.ping_timeout_ms", idle_ms),
    ]


def _bind(server: grpc.aio.Server, settings: Settings) -> int:
    address = joined(settings.host, settings.port)
    try:
        if settings.tls_cert and settings.tls_key:
            pair = settings.tls_key.read_bytes(), settings.tls_cert.read_bytes()
            return server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        return server.add_insecure_port(address)
    except RuntimeError as error:
        raise ServeError(f"cannot listen on {address}: choose another --port") from error


def _handlers(service: Service, gate: AnswerGate) -> "dict[str, grpc.RpcMethodHandler[Any, Any]]":
    """Every RPC is registered as a stream of requests, which looks the same on the wire.

    gRPC would otherwise take in a whole clip, with no time limit, before the token or the load could be checked.
    """

    def unary(rpc: str, answer: Callable[[Call, bytes], Awaitable[bytes]]) -> "grpc.RpcMethodHandler[Any, Any]":
        async def respond(call: Call, context: Context) -> bytes:
            data = await call.transfer(context.read())
            if not isinstance(data, bytes):
                raise CallerGone
            return await answer(call, data)

        async def handle(_: object, context: Context) -> bytes:
            async with _call(service, gate, rpc, context) as call:
                return await respond(call, context)  # gRPC holds on to this frame after an error, so no clip is in it
            return b""

        return grpc.stream_unary_rpc_method_handler(handle)

    async def stream_search(_: object, context: Context) -> None:
        async def read() -> pb.StreamSearchRequest | None:
            data = await context.read()
            return from_binary(data, pb.StreamSearchRequest) if isinstance(data, bytes) else None

        async def write(response: bytes) -> None:
            try:
                await context.write(response)
            except grpc.aio.BaseError as error:
                raise CallerGone from error

        async with _call(service, gate, "StreamSearch", context) as call:
            await call.stream_search(read, write)

    return {
        "Search": unary("Search", lambda call, data: call.search(partial(from_binary, data, pb.SearchRequest))),
        "GetMelody": unary("GetMelody", lambda call, data: call.get_melody(from_binary(data, pb.GetMelodyRequest))),
        "ListSongs": unary("ListSongs", lambda call, data: call.list_songs(from_binary(data, pb.ListSongsRequest))),
        "GetInfo": unary("GetInfo", lambda call, data: call.get_info(from_binary(data, pb.GetInfoRequest))),
        "StreamSearch": grpc.stream_stream_rpc_method_handler(stream_search),
    }


@asynccontextmanager
async def _call(service: Service, gate: AnswerGate, rpc: str, context: Context) -> AsyncIterator[Call]:
    metadata: dict[str, Any] = dict(context.invocation_metadata() or ())
    caller = Caller("grpc", metadata.get("authorization", ""), metadata.get("x-request-id", ""))
    gate.arrivals += 1
    try:
        async with service.call(rpc, caller, to_binary) as call:
            yield call
        await gate.open.wait()
    except Refusal as refusal:
        await gate.open.wait()
        details = ("grpc-status-details-bin", status_of(refusal).SerializeToString())
        await context.abort(grpc.StatusCode[refusal.reason.kind.name], str(refusal), (details,))
