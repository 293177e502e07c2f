"""How a server is set up."""

import ipaddress
import socket
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from askless_service.app.runtime.roles import Role
from askless_service.store.location import Location

# After SIGTERM, calls under way have this long to finish.
DRAIN_SECONDS = 10


class StartError(Exception):
    """The server cannot start as configured."""


class Key(NamedTuple):
    """With a `prefix`, it is only for the polls whose ids start with that."""

    secret: str
    role: Role
    prefix: str = ""


@dataclass(frozen=True)
class Config:
    """A port of zero is picked by the system, and one of None is not opened.

    Keys with a prefix are written PREFIX=KEY.
    """

    location: Location
    host: str = "127.0.0.1"
    port: int = 50051
    http_port: int | None = None
    cors_origins: tuple[str, ...] = ()
    metrics_port: int | None = None
    api_keys: tuple[str, ...] = field(default=(), repr=False)
    session_keys: tuple[str, ...] = field(default=(), repr=False)
    prefix_keys: tuple[str, ...] = field(default=(), repr=False)
    prefix_session_keys: tuple[str, ...] = field(default=(), repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    workers: int = 1
    max_calls: int = 1000
    # Seconds after which a client is asked to connect anew, and so may find a newer replica.
    connection_age: int = 300
    refits: bool = True
    json_logs: bool = False

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    def all_keys(self) -> list[Key]:
        return [
            *(Key(secret, Role.API_KEY) for secret in self.api_keys),
            *(Key(secret, Role.SESSION_KEY) for secret in self.session_keys),
            *(_with_prefix(text, Role.API_KEY) for text in self.prefix_keys),
            *(_with_prefix(text, Role.SESSION_KEY) for text in self.prefix_session_keys),
        ]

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
        if not self.api_keys and self.all_keys():
            raise StartError("A key with a prefix limits nothing without an --api-key.")
        _check_keys(self.all_keys())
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


def _with_prefix(text: str, role: Role) -> Key:
    prefix, _, secret = text.partition("=")
    if not (prefix and prefix.isprintable() and secret.strip("=")):
        raise StartError("A key with a prefix is written PREFIX=KEY, as in acme/=1f6c09e2.")
    return Key(secret, role, prefix)


def _check_keys(keys: list[Key]) -> None:
    if not all(key.secret.isascii() and key.secret.isprintable() for key in keys):
        raise StartError("A key must be printable ASCII, as it travels in a header.")
    last = {key.secret: key for key in keys}
    if any(key != last[key.secret] and last[key.secret].prefix for key in keys):
        raise StartError("A key with a prefix is given twice, with different rights.")
    for prefix, following in pairwise(sorted({key.prefix for key in keys})):
        if following.startswith(prefix) and prefix[-1:].isalnum():
            raise StartError(
                f"The prefix {prefix!r} also covers {following!r}. End it with a mark such as /."
            )
