"""What `Client` and `AsyncClient` share: how to reach a server, when to try again, and what a failure means."""

import json
import os
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, get_args

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from humdex.client.calls import Rpc
from humdex.client.clip_file import MAX_CLIP_BYTES
from humdex.client.errors import ClientError, SearchError, explaining_file_errors

DEFAULT_ADDRESS = "127.0.0.1:50051"

# Calls change nothing, so one that meets a stopping replica can simply be sent again. gRPC may call that CANCELLED.
_SERVER_GONE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_RETRIES = {
    "name": [{"service": "humdex.v1.SearchService", "method": method} for method in get_args(Rpc)],
    "retryPolicy": {
        "maxAttempts": 3,
        "initialBackoff": "0.02s",
        "maxBackoff": "0.1s",
        "backoffMultiplier": 2,
        "retryableStatusCodes": [code.name for code in _SERVER_GONE],
    },
}
_MOST_RECONNECT_MS = 1000  # gRPC's own pause grows to two minutes, for which it fails every call without trying
_BUSY_PAUSE_SECONDS = (0.05, 0.25)


class Remedies(NamedTuple):
    """What an error tells its reader to do, in the terms of the program that they use."""

    trust: str = "tls_ca=FILE"
    use_tls: str = "pass tls=True"
    drop_tls: str = "leave out tls and tls_ca"
    no_server: str = "use humdex.library.Library(INDEX_DIR)"


class Connection:
    remedies: ClassVar = Remedies()

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        tls: bool = False,
        tls_ca: str | os.PathLike[str] | None = None,
        timeout_seconds: float = 30,
        max_calls: int = 16,
    ) -> None:
        if address.lower().startswith(("http://", "https://", "grpc://", "grpcs://")):
            raise ClientError(f"Give the server as HOST:PORT with its gRPC port, such as {DEFAULT_ADDRESS}, not a URL.")
        if max_calls < 1:
            raise ClientError(f"max_calls must be 1 or more, not {max_calls}.")
        self.address = address
        self._max_calls = max_calls
        self._open_calls: set[object] = set()
        self._timeout_seconds = timeout_seconds
        self._metadata = _authorization(os.environ.get("HUMDEX_TOKEN", "") if token is None else token)
        self._credentials = _credentials(tls_ca) if tls or tls_ca is not None else None
        # gRPC would send even a call to this machine, with its audio and token, through $https_proxy.
        is_local = address.startswith(("127.", "localhost:", "[::1]"))
        self._options = [
            ("grpc.enable_http_proxy", int(not is_local)),
            ("grpc.max_receive_message_length", MAX_CLIP_BYTES),
            ("grpc.per_rpc_retry_buffer_size", MAX_CLIP_BYTES + 2**20),
            ("grpc.service_config", json.dumps({"methodConfig": [_RETRIES]})),
            ("grpc.max_reconnect_backoff_ms", _MOST_RECONNECT_MS),
            ("grpc.dns_min_time_between_resolutions_ms", _MOST_RECONNECT_MS),  # a server may return at a new address
        ]
        self._prepare()

    def _prepare(self) -> None:
        """Makes what a subclass needs, so that the arguments are listed only here."""

    def _open_channel(self, api: ModuleType) -> Any:
        """`api` is `grpc` or `grpc.aio`."""
        if self._credentials:
            return api.secure_channel(self.address, self._credentials, self._options)
        return api.insecure_channel(self.address, self._options)

    @contextmanager
    def _retry_rule(self, deadline: float) -> Iterator[Callable[[grpc.RpcError], float]]:
        """Gives a function that says how long to pause before a failed call is sent again, or raises its error.

        A busy server is waited for only when this client's other calls may be what fills it.
        """
        self._open_calls.add(call := object())
        had_company = len(self._open_calls) > 1

        def pause_seconds(error: grpc.RpcError) -> float:
            nonlocal had_company
            pause, has_company = random.SystemRandom().uniform(*_BUSY_PAUSE_SECONDS), len(self._open_calls) > 1
            may_wait = (had_company or has_company) and time.monotonic() + 2 * pause < deadline
            had_company = has_company
            if may_wait and _reason(error) == "OVERLOADED":
                return pause
            raise self._explained(error) from error

        try:
            yield pause_seconds
        finally:
            self._open_calls.remove(call)

    def _explained(self, error: grpc.RpcError) -> SearchError:
        reason = _reason(error)
        return SearchError(self._message(error, reason), error.code(), reason)

    def _message(self, error: grpc.RpcError, reason: str) -> str:
        code, details = error.code(), error.details() or ""
        if code is grpc.StatusCode.UNAUTHENTICATED:
            problem = "refused the token" if self._metadata else "needs a token"
            return f"The server at {self.address} {problem}. Set HUMDEX_TOKEN to the one that it was started with."
        if reason:
            return details
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            return f"The server at {self.address} did not answer within {self._timeout_seconds:g} s."
        if code not in _SERVER_GONE:
            return f"The server at {self.address} failed with {code.name}: {details}"
        # gRPC reports every failure to connect as UNAVAILABLE, so only its wording tells them apart.
        if re.search("errors resolving|DNS resolution", details):
            return f"The host of {self.address} cannot be found. Check its spelling, and give it as HOST:PORT."
        if re.search("certificate|hostname|peer name", details, re.IGNORECASE):
            return (
                f"The certificate of {self.address} is not trusted for that name. "
                f"Give its authority with {self.remedies.trust}, and use a name that the certificate lists."
            )
        if re.search("handshake|socket closed|connection reset|end of tcp", details, re.IGNORECASE):
            hint = (
                f"does not use TLS, {self.remedies.drop_tls}"
                if self._credentials
                else f"uses TLS, {self.remedies.use_tls}"
            )
            return f"The server at {self.address} closed the connection. If it {hint}."
        return (
            f"No humdex server answers at {self.address}. "
            f"Start one with `humdex serve INDEX_DIR`, or {self.remedies.no_server} to do without."
        )


def _credentials(tls_ca: str | os.PathLike[str] | None) -> grpc.ChannelCredentials:
    if tls_ca is None:
        return grpc.ssl_channel_credentials()
    with explaining_file_errors(os.fspath(tls_ca)):
        authority = Path(tls_ca).read_bytes()
    if b"BEGIN CERTIFICATE" not in authority:
        raise ClientError(f"{tls_ca} holds no certificate in PEM form.")
    return grpc.ssl_channel_credentials(authority)


def _authorization(token: str) -> tuple[tuple[str, str], ...]:
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise ClientError("The token may hold only printable ASCII characters.")
    return (("authorization", f"Bearer {token}"),) if token else ()


def _reason(error: grpc.RpcError) -> str:
    status, info = rpc_status.from_call(error), ErrorInfo()
    return info.reason if status and any(detail.Unpack(info) for detail in status.details) else ""
