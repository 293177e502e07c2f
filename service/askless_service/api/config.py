"""How a server is set up."""

import ipaddress
import socket
from dataclasses import dataclass, field
from pathlib import Path

from askless_service.store.location import Location

# After SIGTERM, calls under way have this long to finish.
DRAIN_SECONDS = 10


class StartError(Exception):
    """The server cannot start as configured."""


@dataclass(frozen=True)
class Config:
    """A port of zero is picked by the system, and one of None is not opened."""

    location: Location
    host: str = "127.0.0.1"
    port: int = 50051
    http_port: int | None = None
    cors_origins: tuple[str, ...] = ()
    metrics_port: int | None = None
    api_keys: tuple[str, ...] = field(default=(), repr=False)
    session_keys: tuple[str, ...] = field(default=(), repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    workers: int = 1
    max_calls: int = 1000
    refits: bool = True
    json_logs: bool = False

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    def check(self) -> None:
        try:
            addresses = [found[4][0] for found in socket.getaddrinfo(self.host, None)]
        except (socket.gaierror, UnicodeError):
            raise StartError(f"Cannot find the host {self.host!r}.") from None
        local = all(ipaddress.ip_address(address).is_loopback for address in addresses)
        if not self.api_keys and not local:
            raise StartError(f"Listening on {self.host} needs an --api-key.")
        if not self.api_keys and self.session_keys:
            raise StartError("A --session-key limits nothing without an --api-key.")
        if not all(
            key.isascii() and key.isprintable() for key in self.api_keys + self.session_keys
        ):
            raise StartError("A key must be printable ASCII, as it travels in a header.")
        if bool(self.tls_cert) != bool(self.tls_key) or (self.tls_client_ca and not self.tls_cert):
            raise StartError("TLS needs both --tls-cert and --tls-key.")
        if self.cors_origins and self.http_port is None:
            raise StartError("--cors-origin needs an --http-port.")

    def bind(self, port: int, *, shared: bool = False) -> socket.socket:
        """A socket that is bound but not listening. Only `shared` ones can have the same port."""
        family, _, _, _, address = socket.getaddrinfo(self.host, port, type=socket.SOCK_STREAM)[0]
        bound = socket.socket(family)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, shared)
        try:
            bound.bind(address)
        except OSError as error:
            bound.close()
            raise StartError(f"Cannot listen on {self.address(port)}: {error.strerror}.") from None
        return bound
