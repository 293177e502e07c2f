"""Services whose random choices a test can repeat."""

import socket
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from askless.testing import local_service

SEEDED = {"PYTHONPATH": str(Path(__file__).parent / "seeded")}

_sockets = {}


@contextmanager
def seeded_service(*flags):
    """Yields the address of a `local_service` that `reseed` can set back."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in (SEEDED | {"RESEED_SOCKET": f"{folder}/reseed"}).items():
                patch.setenv(name, value)
            address = stack.enter_context(local_service(*flags))
        _sockets[address] = f"{folder}/reseed"
        yield address


def reseed(address):
    """From now on, calls made one at a time get the choices that they always get."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(_sockets[address])
        connection.recv(1)  # It hangs up once it is done.
