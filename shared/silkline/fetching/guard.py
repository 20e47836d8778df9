"""Keeps a crawled page from steering the crawler into a private network."""

import ipaddress
import socket
from collections.abc import Iterable

from silkline.util import urls

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Older Pythons call these global.
_ALSO_PRIVATE = tuple(map(ipaddress.ip_network, ("192.0.0.0/24", "64:ff9b:1::/48", "fec0::/10", "::/96")))


def is_public(address: Address) -> bool:
    if isinstance(address, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        inner = address.ipv4_mapped or address.sixtofour
        if address in _NAT64:
            inner = ipaddress.IPv4Address(address.packed[-4:])
        if inner is not None:
            return is_public(inner)
    return address.is_global and not address.is_multicast and not any(address in net for net in _ALSO_PRIVATE)


def endpoints_of(start_url: str) -> list[str]:
    """What an operator's start URL opens up: its host and port, and its https form."""
    host = urls.host(start_url)
    if ":" in host.rpartition("]")[2]:
        return [host]
    return [f"{host}:443"] if start_url.startswith("https:") else [f"{host}:80", f"{host}:443"]


class AddressRefusedError(Exception):
    """The host resolves only to addresses that the guard keeps closed."""


class Guard:
    """Decides which addresses may be connected to: the public ones, and those that it is told to allow."""

    def __init__(self, allowed: Iterable[str] = ()) -> None:
        """Each entry of `allowed` is a host, a host and port, or a network."""
        entries = set(allowed)
        self.saw_only_public = True
        self._networks = [ipaddress.ip_network(entry, strict=False) for entry in entries if "/" in entry]
        self._hosts = {entry for entry in entries if "/" not in entry}

    def addresses(self, name: str, port: int) -> list[str]:
        """Resolves the name once, so that DNS cannot give the guard one address and connect() another."""
        found = [str(entry[4][0]) for entry in socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)]
        permitted = [address for address in found if self.permits(name, port, address)]
        if not permitted:
            raise AddressRefusedError(found[0])
        return permitted

    def permits(self, name: str, port: int, resolved: str) -> bool:
        """Whether to connect to `resolved`, the address that DNS gave for `name` this time."""
        address = ipaddress.ip_address(resolved.partition("%")[0])
        if is_public(address):
            return True
        self.saw_only_public = False
        if any(address in network for network in self._networks):
            return True
        for host in (name, str(address)):
            bracketed = f"[{host}]" if ":" in host else host
            if self._hosts & {host, bracketed, f"{bracketed}:{port}"}:
                return True
        return False
