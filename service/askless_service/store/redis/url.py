"""Reads a Redis URL. No error here quotes it, as any part of a mistyped one may be a password.

redis-py reads the URL of one server. Ours may list several, and name a primary.
"""

import inspect
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from redis.asyncio.connection import (
    AbstractConnection,
    Connection,
    UnixDomainSocketConnection,
    parse_url,
)
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from askless_service.store.base import StoreError
from askless_service.store.redis.tls import TlsConnection, tls_context

# A host and a port, or the path of a Unix socket and zero.
Address = tuple[str, int]

_HOST = r"(?:\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::\d{1,5})?"
_URL = re.compile(
    r"(?:(?:redis|valkey)(?P<tls>s)?(?:\+(?P<kind>cluster|sentinel))?|(?P<unix>unix))://"
    r"(?P<login>[^/?#]*@)?"
    rf"(?(unix)(?P<socket>/[^?#]+)|(?P<hosts>{_HOST}(?:,{_HOST})*)(?P<path>/[^?#@]*)?)"
    r"(?:\?(?P<query>[^#]*))?"
)
_PATHS = {
    "standalone": r"/?(?P<db>\d*)",
    "sentinel": r"/(?P<name>[^/]+)/?(?P<db>\d*)",
    "cluster": r"/?(?P<db>0?)",
}
_FORMS = (
    "The Redis URL must look like redis://USER:PASSWORD@HOST:PORT/DB, "
    "redis+sentinel://HOST:PORT,HOST:PORT/NAME/DB or redis+cluster://HOST:PORT,HOST:PORT, "
    "with rediss for TLS. Percent-encode any of / ? # in a password."
)
_TLS_OPTIONS = tuple(inspect.signature(tls_context).parameters)
_OPTIONS = (
    "db",
    "replicas",
    "check_eviction",
    "sentinel_username",
    "sentinel_password",
    *_TLS_OPTIONS,
)
_CONNECTION_OPTIONS = {
    # A write that is sent again could be applied twice.
    "retry": Retry(NoBackoff(), 0),
    # So that a login needs neither HELLO nor CLIENT.
    "protocol": 2,
    "driver_info": None,
    # One deadline for a pipeline costs less than one for each reply.
    "socket_timeout": None,
}


@dataclass(frozen=True, repr=False)
class Login:
    """redis-py's class and arguments for a connection, less the address."""

    connection_class: type[AbstractConnection]
    options: dict[str, Any]

    def connection(self, address: Address) -> AbstractConnection:
        host, port = address
        place: dict[str, Any] = {"host": host, "port": port} if port else {"path": host}
        return self.connection_class(**place, **self.options)


@dataclass(frozen=True, repr=False)
class Url:
    kind: str
    addresses: list[Address]
    login: Login
    sentinel_login: Login
    # What the sentinels call the primary.
    name: str
    # How many replicas must hold a write. None is one wherever one is connected.
    replicas: int | None
    checks_eviction: bool


def parse(text: str) -> Url:
    if not (url := _URL.fullmatch(text.strip())):
        raise StoreError(_FORMS)
    kind = url["kind"] or "standalone"
    path = re.fullmatch(_PATHS[kind], url["path"] or "")
    addresses = _addresses(url, 26379 if kind == "sentinel" else 6379)
    if not path or (kind == "standalone" and len(addresses) > 1):
        raise StoreError(_FORMS)
    options = _options(url["query"] or "")
    connection_class, shared = _transport(url, options)
    user = parse_url(f"redis://{quote(url['login'] or '', safe=':%@')}")
    sentinel_user = {part: options.get(f"sentinel_{part}") for part in ("username", "password")}
    database = _number(options, "db") or int(path["db"] or 0)
    return Url(
        kind,
        addresses,
        Login(connection_class, {**shared, **user, "db": database}),
        Login(connection_class, shared | sentinel_user),
        unquote(path.groupdict().get("name", "")),
        _number(options, "replicas"),
        _flag(options, "check_eviction"),
    )


def _addresses(url: re.Match[str], usual_port: int) -> list[Address]:
    if url["unix"]:
        return [(unquote(url["socket"]), 0)]
    try:
        servers = [parse_url(f"redis://{host}") for host in url["hosts"].split(",")]
    except ValueError:
        raise StoreError(_FORMS) from None
    if any(server.get("port") == 0 for server in servers):
        raise StoreError(_FORMS)
    return [(server["host"], server.get("port", usual_port)) for server in servers]


def _options(query: str) -> dict[str, Any]:
    if any(pair.partition("=")[0] not in _OPTIONS for pair in query.split("&") if pair):
        raise StoreError(f"The Redis URL takes only the options {', '.join(_OPTIONS)}.")
    try:
        return dict(parse_url(f"redis://?{query.replace('+', '%2B')}"))
    except ValueError as error:
        # redis-py names the option, and not its value.
        raise StoreError(f"The Redis URL is wrong. {error}") from None


def _transport(
    url: re.Match[str], options: dict[str, Any]
) -> tuple[type[AbstractConnection], dict[str, Any]]:
    tls = {name: options[name] for name in _TLS_OPTIONS if name in options}
    if not url["tls"]:
        if tls:
            raise StoreError("The Redis URL has ssl_ options, so it must start with rediss.")
        return UnixDomainSocketConnection if url["unix"] else Connection, _CONNECTION_OPTIONS
    try:
        return TlsConnection, _CONNECTION_OPTIONS | {"context": tls_context(**tls)}
    except OSError as error:
        reason = error.strerror or "one is not valid"
        raise StoreError(f"Cannot use the Redis URL's ssl_ options: {reason}.") from None
    except (KeyError, TypeError, ValueError):
        problem = "ssl_cert_reqs, ssl_min_version or ssl_ca_data"
        raise StoreError(f"The Redis URL's {problem} is not valid.") from None


def _flag(options: dict[str, Any], name: str) -> bool:
    """True unless the option says otherwise."""
    if (value := options.get(name, "true").lower()) not in ("true", "false"):
        raise StoreError(f"The Redis URL's option {name} must be true or false.")
    return bool(value == "true")


def _number(options: dict[str, Any], name: str) -> int | None:
    if name in options and not str(options[name]).isdecimal():
        raise StoreError(f"The Redis URL's option {name} must be a whole number.")
    return int(options[name]) if name in options else None
