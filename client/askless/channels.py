"""How a channel to the service retries, keeps its connection alive, and treats proxies."""

import ipaddress
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import grpc

# gRPC's channel arguments, by name or as the pairs that gRPC itself takes.
Options = Mapping[str, int | str] | Iterable[tuple[str, int | str]]

# A silent connection is pinged well before any NAT forgets it. One that is dead all the same is
# given up soon enough for a call that met it to be repeated within the usual deadline of 30 s.
PING_SECONDS, PONG_SECONDS = 10, 10

# Every call is safe to repeat: those that make something carry a request id.
_RETRIES = {
    "maxAttempts": 5,
    "initialBackoff": "0.25s",
    "maxBackoff": "3s",
    "backoffMultiplier": 2.5,
    "retryableStatusCodes": ["UNAVAILABLE", "RESOURCE_EXHAUSTED"],
}
_TARGET = re.compile(r"(?:dns:(?://[^/]*/)?|ipv[46]:)?(?:\[(.*)\]|([^:]*)|(.*))(?::\d+)?")


def open_channel(
    api: Any, address: str, credentials: grpc.ChannelCredentials | None, options: Options = ()
) -> Any:
    """A channel of `api`, which is `grpc` or `grpc.aio`. Credentials turn TLS on."""
    arguments = channel_options(address, options)
    if credentials:
        return api.secure_channel(address, credentials, arguments)
    return api.insecure_channel(address, arguments)


def channel_options(address: str, options: Options = ()) -> list[tuple[str, int | str]]:
    """The client's channel arguments, of which `options` replace those with the same name."""
    usual: dict[str, int | str] = {
        "grpc.service_config": json.dumps(
            {"methodConfig": [{"name": [{}], "retryPolicy": _RETRIES}]}
        ),
        "grpc.per_rpc_retry_buffer_size": 64 * 2**20,
        "grpc.initial_reconnect_backoff_ms": 100,
        "grpc.max_reconnect_backoff_ms": 2000,
        "grpc.max_receive_message_length": -1,
        "grpc.keepalive_time_ms": round(PING_SECONDS * 1000),
        "grpc.keepalive_timeout_ms": round(PONG_SECONDS * 1000),
        # Some releases of gRPC time a keepalive ping by this one instead.
        "grpc.http2.ping_timeout_ms": round(PONG_SECONDS * 1000),
        "grpc.keepalive_permit_without_calls": 1,
        "grpc.http2.max_pings_without_data": 0,
        # gRPC would ask the proxy in `https_proxy` even for this machine, which it cannot reach.
        "grpc.enable_http_proxy": int(not is_this_machine(address)),
    }
    return list((usual | dict(options)).items())


def is_this_machine(address: str) -> bool:
    """Whether a host, with or without a port, or a gRPC target is a loopback one."""
    found = _TARGET.fullmatch(address.lower())
    host = "".join(found.groups("")) if found else ""
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return ip.is_loopback or ip.is_unspecified
