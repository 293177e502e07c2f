"""The `askless` command. Each subcommand's module is imported only when it is run."""

import os
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from askless import AsklessError
from askless_service.app.runtime.errors import RefusalError
from askless_service.formats.errors import FileError
from askless_service.store.base import StoreError

# Each command's module and function.
_COMMANDS = {
    "serve": "serve",
    "demo": "demo",
    "ask": "ask",
    "polls": "polls",
    "import": "import_file",
    "export": "export",
    "tally": "tally",
    "decide": "decide",
    "model": "model",
    "report": "report",
    "sessions": "sessions",
    "events": "events",
    "refit": "refit",
    "worker": "worker",
    "health": "health",
    "fit": "fit",
    "simulate": "simulate",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if not (name := _COMMANDS.get(cmd_name)):
            return None
        command: click.Command = getattr(import_module(f"askless_service.cli.{name}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AsklessError as error:
            hint = "" if error.reason else "\nIs `askless serve` running there? See --server."
            raise click.ClickException(error.message + hint) from None
        except (RefusalError, FileError, StoreError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands)
@click.version_option(package_name="askless")
def askless() -> None:
    """Learn rankings from as few "which is better?" questions as possible."""


def main() -> None:
    # The matrices are small and the processes many, so BLAS threads would only get in the way.
    # This must be set before numpy loads, and worker processes inherit it.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # What libraries warn of is for developers, who ask for it with -W or PYTHONWARNINGS.
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    askless(prog_name="askless")
