"""Reads a Redis URL. No error here quotes it, as any part of a mistyped one may be a password."""

import re
import ssl
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote

from askless_service.store.base import StoreError

# A host and a port, or the path of a Unix socket and zero.
Address = tuple[str, int]

_HOST = r"(?:\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::\d{1,5})?"
_URL = re.compile(
    r"(?:(?:redis|valkey)(?P<tls>s)?(?:\+(?P<kind>cluster|sentinel))?|(?P<unix>unix))://"
    r"(?:(?P<user>[^:/?#]*)(?::(?P<password>[^/?#]*))?@)?"
    rf"(?(unix)(?P<socket>/[^?#]+)|(?P<hosts>{_HOST}(?:,{_HOST})*)(?P<path>/[^?#@]*)?)"
    r"(?:\?(?P<options>[^#]*))?"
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
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_check_hostname")
_OPTIONS = ("db", "replicas", "sentinel_username", "sentinel_password", *_TLS_OPTIONS)


@dataclass(frozen=True, repr=False)
class Login:
    """How to open a connection."""

    tls: ssl.SSLContext | None
    user: str
    password: str
    database: int = 0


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


def parse(text: str) -> Url:
    if not (url := _URL.fullmatch(text.strip())):
        raise StoreError(_FORMS)
    kind = url["kind"] or "standalone"
    hosts = url["hosts"].split(",") if url["hosts"] else []
    addresses = [_address(host, 26379 if kind == "sentinel" else 6379) for host in hosts]
    path = re.fullmatch(_PATHS[kind], url["path"] or "")
    if not path or (kind == "standalone" and len(hosts) > 1):
        raise StoreError(_FORMS)
    options = dict(parse_qsl((url["options"] or "").replace("+", "%2B"), keep_blank_values=True))
    if not set(options) <= set(_OPTIONS):
        raise StoreError(f"The Redis URL takes only the options {', '.join(_OPTIONS)}.")
    if not url["tls"] and set(options) & set(_TLS_OPTIONS):
        raise StoreError("The Redis URL has ssl_ options, so it must start with rediss.")
    tls = _tls(options) if url["tls"] else None
    user, password = (unquote(url[part] or "") for part in ("user", "password"))
    return Url(
        kind,
        addresses or [(unquote(url["socket"]), 0)],
        Login(tls, user, password, _number(options, "db") or int(path["db"] or 0)),
        Login(tls, options.get("sentinel_username", ""), options.get("sentinel_password", "")),
        unquote(path.groupdict().get("name", "")),
        _number(options, "replicas"),
    )


def _address(text: str, usual_port: int) -> Address:
    host, _, port = text.rpartition(":")
    if not (host and port.isdecimal()):
        host, port = text, str(usual_port)
    if not 0 < int(port) < 2**16:
        raise StoreError(_FORMS)
    return host.strip("[]"), int(port)


def _number(options: dict[str, str], name: str) -> int | None:
    if name in options and not options[name].isdecimal():
        raise StoreError(f"The Redis URL's option {name} must be a whole number.")
    return int(options[name]) if name in options else None


def _tls(options: dict[str, str]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=options.get("ssl_ca_certs"))
        if "ssl_certfile" in options:
            context.load_cert_chain(options["ssl_certfile"], options.get("ssl_keyfile"))
    except OSError as error:
        raise StoreError(f"Cannot load the Redis URL's ssl_ files: {error.strerror}.") from None
    context.check_hostname = options.get("ssl_check_hostname", "").lower() != "false"
    return context
