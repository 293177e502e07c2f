"""A whole poll in one file: a marker, then gzip of the poll's id and the pages of its export."""

import gzip
import io
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import click

from askless import Client
from askless.v1.poll_pb2 import ExportPollRequest, RestorePollRequest

_MARKER = b"askless backup\n"


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MARKER)) == _MARKER


def write_backup(client: Client, poll_id: str, file: BinaryIO) -> None:
    file.write(_MARKER)
    with gzip.GzipFile("", "wb", 1, file) as packed:
        packed.write(_framed(poll_id.encode()))
        request = ExportPollRequest(poll_id=poll_id)
        while True:
            page = client.call(request)
            packed.write(_framed(page.data))
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


def restore_backup(client: Client, path: Path, poll_id: str | None) -> str:
    """Returns the poll's id, which is the old one unless another is given."""
    try:
        # The checksum is at the end, and nothing is sent before it has been seen.
        for _ in _frames(path):
            pass
    except (OSError, EOFError, zlib.error):
        raise click.ClickException(f"{path} is damaged or cut short.") from None
    frames = _frames(path)
    old_id = next(frames, b"").decode()
    request = RestorePollRequest(poll_id=poll_id or old_id, request_id=uuid.uuid4().hex)
    for number, data in enumerate(frames):
        request.page, request.data = number, data
        if client.call(request).done:
            return request.poll_id
    raise click.ClickException(f"{path} lacks its last page.")


def _framed(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data


def _frames(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(len(_MARKER), io.SEEK_SET)
        with gzip.GzipFile(fileobj=file) as packed:
            while size := packed.read(4):
                yield packed.read(int.from_bytes(size))
