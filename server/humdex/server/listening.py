"""Sockets to listen on, with errors that say what to change."""

import errno
import socket

from humdex.server.errors import ServeError
from humdex.server.settings import Settings


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def listen(settings: Settings, option: str) -> socket.socket:
    """`option` is the command-line option that chooses the port."""
    host, port = settings.host_of(option), settings.ports[option]
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048, dualstack_ipv6=host == "::")
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"port {port} is already in use: stop what is listening there, or choose another with {option}"
        elif error.errno == errno.EADDRNOTAVAIL:
            host_option = "--host" if host == settings.host else "--guest-host"
            message = f"{host} is not an address of this machine: choose another with {host_option}"
        else:
            message = f"cannot listen on {joined(host, port)}: {error.strerror}"
        raise ServeError(message) from error
