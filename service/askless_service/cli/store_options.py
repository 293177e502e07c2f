"""The flags of every command that opens the store itself."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import platformdirs

from askless_service.cli.flags import Result
from askless_service.store.location import Location

# Each flag of such a command is also an ASKLESS_ variable.
FROM_ENVIRONMENT = {"auto_envvar_prefix": "ASKLESS", "show_default": True}
option = functools.partial(click.option, show_envvar=True)


def with_store(command: Callable[..., Result]) -> Callable[..., Result]:
    """Adds the flags to a command, which gets them as `location` and `json_logs`."""

    @option("--redis-url", metavar="URL", help="Keep all state in this Redis.")
    @option(
        "--data-dir",
        type=click.Path(file_okay=False, path_type=Path),
        show_default="the user's data folder",
        help="Keep all state in SQLite, in this folder.",
    )
    @option("--log-format", type=click.Choice(["text", "json"]), default="text")
    @functools.wraps(command)
    def located(
        redis_url: str | None, data_dir: Path | None, log_format: str, **values: Any
    ) -> Result:
        if redis_url and data_dir:
            raise click.UsageError("Give --redis-url or --data-dir, not both.")
        address = redis_url or (data_dir or platformdirs.user_data_path("askless")).absolute()
        return command(location=Location(address), json_logs=log_format == "json", **values)

    return located
