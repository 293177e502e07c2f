"""How a call says that it is too heavy for the process that serves voters.

A thread is no refuge for such work, because protobuf keeps the interpreter's lock while it parses,
copies or serialises. So the call ends with TooHeavyError, and is made again in a worker process.
It must not yet have written anything that a repeat would write twice.
"""

from contextvars import ContextVar

# Either takes a few milliseconds to handle.
MOST_BYTES, MOST_RECORDS = 128 * 2**10, 250

# Whether the running call is in a serving process, and can be made in a worker instead.
MOVABLE = ContextVar("movable", default=False)


class TooHeavyError(Exception):
    pass


def check(*, size: int = 0, records: int = 0) -> None:
    """Moves the call to a worker, if it can move and is to handle so many bytes or records."""
    if (size > MOST_BYTES or records > MOST_RECORDS) and MOVABLE.get():
        raise TooHeavyError
