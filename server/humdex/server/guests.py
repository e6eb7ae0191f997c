"""The address at which guests' phones reach this machine."""

import socket
from ipaddress import IPv4Address, IPv4Network, ip_address

import psutil

from humdex.server.errors import ServeError

# The likeliest for a home first. VPNs and containers mostly take the other two.
_PRIVATE_NETWORKS = [IPv4Network(network) for network in ("192.168.0.0/16", "10.0.0.0/8", "172.16.0.0/12")]


def guest_host(named: str | None) -> str:
    """Only an address that the operator names can be a public one."""
    if named is None:
        if not (addresses := private_addresses()):
            raise ServeError("this machine is on no private network: join the guests' Wi-Fi, or use --guest-host")
        return addresses[0]
    try:
        if not (address := ip_address(named)).is_unspecified:
            return str(address)
    except ValueError:
        pass
    raise ServeError(f"--guest-host must be the one address that phones will open, such as 192.168.1.20, not {named!r}")


def private_addresses() -> list[str]:
    """The likeliest to be on the guests' network first."""
    connected = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = [
        (IPv4Address(each.address), each.ptp is not None)
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in connected and each.family == socket.AF_INET
    ]
    ranked = [
        # An address that ends in 1 is a router's, so this machine has probably made that network for its containers.
        (is_tunnel, address.packed[-1] == 1, rank, str(address))
        for address, is_tunnel in found
        for rank, network in enumerate(_PRIVATE_NETWORKS)
        if address in network
    ]
    return [address for *_, address in sorted(ranked)]
