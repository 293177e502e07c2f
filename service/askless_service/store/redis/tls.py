"""TLS as redis-py's options describe it, but trusting only the authorities that they name.

redis-py adds those to the system's. With `ssl_check_hostname=false`, any public certificate would
then pass for the server's.
"""

import ssl
from typing import Any

from redis.asyncio import SSLConnection

_VERIFY_MODES = {
    "none": ssl.CERT_NONE,
    "optional": ssl.CERT_OPTIONAL,
    "required": ssl.CERT_REQUIRED,
}


def tls_context(
    ssl_ca_certs: str | None = None,
    ssl_ca_path: str | None = None,
    ssl_ca_data: str | None = None,
    ssl_certfile: str | None = None,
    ssl_keyfile: str | None = None,
    ssl_password: str = "",
    ssl_cert_reqs: str = "required",
    ssl_check_hostname: bool = True,
    ssl_min_version: int | None = None,
    ssl_ciphers: str | None = None,
    ssl_include_verify_flags: tuple[ssl.VerifyFlags, ...] = (),
    ssl_exclude_verify_flags: tuple[ssl.VerifyFlags, ...] = (),
) -> ssl.SSLContext:
    context = ssl.create_default_context(
        cafile=ssl_ca_certs, capath=ssl_ca_path, cadata=ssl_ca_data
    )
    context.check_hostname = ssl_check_hostname and ssl_cert_reqs != "none"
    context.verify_mode = _VERIFY_MODES[ssl_cert_reqs]
    # Python 3.13 turned this on, and it refuses Google's certificates for a missing extension.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    for flag in ssl_include_verify_flags:
        context.verify_flags |= flag
    for flag in ssl_exclude_verify_flags:
        context.verify_flags &= ~flag
    if ssl_certfile:
        context.load_cert_chain(ssl_certfile, ssl_keyfile, ssl_password)
    if ssl_min_version:
        context.minimum_version = ssl.TLSVersion(ssl_min_version)
    if ssl_ciphers:
        context.set_ciphers(ssl_ciphers)
    return context


class TlsConnection(SSLConnection):
    def __init__(self, context: ssl.SSLContext, **options: Any) -> None:
        super().__init__(**options)
        self.ssl_context.context = context
