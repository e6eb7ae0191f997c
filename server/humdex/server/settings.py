"""Where a server listens, and who may call it."""

import ipaddress
import socket
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from humdex.server.errors import ServeError
from humdex.server.limits import Limits

LAST_ANSWER_SECONDS = 1  # after the grace period, for the calls that are still open to be told


@dataclass(frozen=True)
class Settings:
    """A port of 0 means any free one, and None means that the listener is off."""

    host: str = "127.0.0.1"
    port: int = 50051
    http_port: int | None = None
    metrics_port: int | None = None
    token: str | None = field(default=None, repr=False)
    allow_no_token: bool = False
    tls_cert: Path | None = None
    tls_key: Path | None = None
    http_names: tuple[str, ...] = ()  # further host names that the page answers to
    guests: bool = False  # the page again, for phones: on a port, with a certificate and behind a token of its own
    guest_host: str | None = None  # None is this machine's address on a private network
    guest_port: int = 8443
    recordings: Path | None = None  # the folder of songs, if its recordings may be played
    grace_seconds: int = 20  # how long running calls may take to finish when the server stops
    shared: bool = False  # other programs call it, so stopping takes a moment longer in order to lose no call
    processes: bool = False  # workers are processes where the system allows it, and not threads of this one
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        if self.token:  # A secret that was kept in a file ends with a line break.
            object.__setattr__(self, "token", self.token.strip())

    @property
    def ports(self) -> dict[str, int]:
        """Those that are on, by their options."""
        ports = {"--port": self.port, "--http-port": self.http_port, "--metrics-port": self.metrics_port}
        ports["--guest-port"] = self.guest_port if self.guests else None
        return {option: port for option, port in ports.items() if port is not None}

    def host_of(self, port_option: str) -> str:
        return (port_option == "--guest-port" and self.guest_host) or self.host

    def check(self) -> None:
        """Raises ServeError for settings that are unsafe or cannot work."""
        if self.token is not None and not (self.token and all("!" <= letter <= "~" for letter in self.token)):
            raise ServeError("the token must be printable ASCII with no spaces, since it travels in a header")
        if not self.is_loopback() and self.token is None and not self.allow_no_token:
            raise ServeError(
                f"other machines can reach {self.host}: set HUMDEX_TOKEN, or pass --allow-no-token to let anyone search"
            )
        fixed_ports = {option: port for option, port in self.ports.items() if port}
        if len(set(fixed_ports.values())) < len(fixed_ports):
            raise ServeError(f"{' and '.join(fixed_ports)} must differ")
        if self.guest_host is not None and not self.guests:
            raise ServeError("--guest-host needs --guests")
        if self.recordings is not None and self.http_port is None and not self.guests:
            raise ServeError("recordings are played on the page, so --recordings needs --http-port or --guests")
        self._check_tls()

    def is_loopback(self) -> bool:
        try:
            found = socket.getaddrinfo(self.host, None)
        except (OSError, UnicodeError) as error:
            raise ServeError(f"--host {self.host!r} is not an address or a known name: try 127.0.0.1") from error
        return all(ipaddress.ip_address(address[0]).is_loopback for *_, address in found)

    def _check_tls(self) -> None:
        if self.tls_cert is None and self.tls_key is None:
            return
        if self.tls_cert is None or self.tls_key is None:
            raise ServeError("TLS needs both --tls-cert and --tls-key")
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.tls_cert, self.tls_key, password="")
        except ssl.SSLError as error:
            raise ServeError(
                f"{self.tls_cert} and {self.tls_key} must be a PEM certificate and its own key, with no passphrase"
            ) from error
        except OSError as error:
            raise ServeError(f"cannot read {self.tls_cert} and {self.tls_key}: {error.strerror}") from error
