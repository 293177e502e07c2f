"""Read a ballot file of any shape."""

from pathlib import Path

from askless_service.formats import preflib
from askless_service.formats.ballot_box import BallotBox, BallotFile
from askless_service.formats.options import Options
from askless_service.formats.source import Progress, Source

__all__ = ["BallotFile", "Options", "read_ballots"]

_NO_OPTIONS = Options()


def read_ballots(
    path: Path, options: Options = _NO_OPTIONS, progress: Progress | None = None
) -> BallotFile:
    """Check the whole file and return what it holds, or raise a FileError.

    `progress` is called now and then with the number of bytes read since its last call.
    """
    source = Source(path, options, progress)
    box = BallotBox(source)
    with source.locating_errors():
        preflib.read(source, box)
        source.report(path.stat().st_size)
    return box.close()
