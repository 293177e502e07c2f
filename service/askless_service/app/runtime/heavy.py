"""How a call says that it is too heavy for the process that serves voters.

A thread is no refuge for such work, because protobuf keeps the interpreter's lock while it parses,
copies or serialises. So the call ends with TooHeavyError, and is made again in a worker process.
It must not yet have written anything that a repeat would write twice.
"""

from contextvars import ContextVar

from askless_service.app.runtime.context import Context

# Either takes a few milliseconds to handle.
MOST_BYTES, MOST_RECORDS = 128 * 2**10, 250
# For sessions, tallies and decisions, which gain by the serving process's caches and do their work
# in threads. Protobuf takes a few milliseconds for this much.
MOST_BYTES_IN_A_THREAD = 512 * 2**10

# Whether the running call is in a serving process, and loses nothing by moving to a worker.
MOVABLE = ContextVar("movable", default=False)


class TooHeavyError(Exception):
    pass


def check(*, size: int = 0, records: int = 0) -> None:
    """Moves the call to a worker, if it is MOVABLE and is to handle so many bytes or records."""
    if (size > MOST_BYTES or records > MOST_RECORDS) and MOVABLE.get():
        raise TooHeavyError


def check_for_thread(context: Context, size: int) -> None:
    """Moves any call with a key to a worker, if it is to handle a message of so many bytes."""
    if size > MOST_BYTES_IN_A_THREAD and context.heavy_calls:
        raise TooHeavyError
