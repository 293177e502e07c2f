"""The flags of every command that calls a running service."""

import functools
from collections.abc import Callable
from typing import Any

import click
import grpc

from askless import Client
from askless.client import DEFAULT_ADDRESS
from askless_service.cli.flags import FILE, Result, words


def _option(flag: str, **details: Any) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    variable = "ASKLESS" + flag[1:].upper().replace("-", "_")
    return click.option(flag, envvar=variable, show_envvar=True, show_default=True, **details)


def with_server(command: Callable[..., Result]) -> Callable[..., Result]:
    """Adds the flags to a command, which gets them as `server` and `credentials`."""

    @_option("--server", metavar="HOST:PORT", default=DEFAULT_ADDRESS, help="The service.")
    @_option("--tls", is_flag=True, help="Use TLS, trusting the usual authorities.")
    @_option("--server-ca", type=FILE, help="Use TLS, trusting this authority.")
    @_option("--client-cert", type=FILE, help="For mutual TLS.")
    @_option("--client-key", type=FILE, help="For mutual TLS.")
    @functools.wraps(command)
    def addressed(tls: bool, **values: Any) -> Result:
        files = [values.pop(name) for name in ("server_ca", "client_key", "client_cert")]
        if bool(files[1]) != bool(files[2]):
            raise click.UsageError("Mutual TLS needs both --client-cert and --client-key.")
        pems = [file and file.read_bytes() for file in files]
        credentials = grpc.ssl_channel_credentials(*pems) if tls or any(files) else None
        return command(credentials=credentials, **values)

    return addressed


def with_client(command: Callable[..., Result]) -> Callable[..., Result]:
    """Adds those flags and a key to a command, which gets them as one argument, `client`."""

    @with_server
    @_option("--api-key", metavar="KEY", default="", help="If the service has keys.")
    @functools.wraps(command)
    def connected(
        server: str, credentials: grpc.ChannelCredentials | None, api_key: str, **values: Any
    ) -> Result:
        # The service's own variable may list several keys, of which any will do.
        key = next(iter(words([api_key])), "")
        with Client(server, key=key, credentials=credentials) as client:
            return command(client=client, **values)

    return connected
