"""The flags of every command that calls a running service."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import click

from askless import Client
from askless.client import DEFAULT_ADDRESS

_Result = TypeVar("_Result")


def with_client(command: Callable[..., _Result]) -> Callable[..., _Result]:
    """Adds the flags to a command, which gets them as one argument, `client: Client`."""

    @click.option(
        "--server",
        metavar="HOST:PORT",
        default=DEFAULT_ADDRESS,
        envvar="ASKLESS_SERVER",
        show_default=True,
        show_envvar=True,
        help="Where the service listens.",
    )
    @functools.wraps(command)
    def connected(*args: Any, server: str, **values: Any) -> _Result:
        with Client(server) as client:
            return command(*args, client=client, **values)

    return connected
