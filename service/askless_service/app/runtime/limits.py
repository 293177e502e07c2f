"""The limits on what a caller may send."""

from askless_service.app.runtime.errors import InvalidError

SESSION_ALTERNATIVES = 500
POLL_ALTERNATIVES = 5_000
QUESTIONS_IN_A_VISIT = 2_000
PARALLEL_SESSIONS = 32
LUCE_ALTERNATIVES = 100_000
MALLOWS_ALTERNATIVES = 500
COMPONENTS = 16
ID_BYTES = 256
TEXT_BYTES = 4096
REQUEST_BYTES = 32 * 2**20
# A page of a listing stays within the 4 MiB that gRPC clients accept by default.
PAGE_BYTES = 3 * 2**20
# The items of metadata in all the alternatives of a session or a decision, which each reply or
# answer may copy.
CARRIED_ITEMS = 10_000
ELECTORATE = 1_000_000
TOKEN_REQUEST_BYTES = 512 * 2**10
BALLOTS_IN_A_BATCH = 10_000
BATCHES_IN_AN_IMPORT = 10_000
NAMED_VOTERS_IN_AN_IMPORT = 100_000
BALLOT_COUNT = 10**10
# ListEvents calls that wait at once in one process, and for how long each may.
WAITING_CALLS, WAIT_SECONDS = 1_000, 60
# The tags of a voter and of a whole poll, the values of one tag, and the size of a name or value.
TAG_NAMES, TAG_VALUES, TAG_BYTES = 16, 1_000, 128


def check_size(field: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InvalidError(field, f"{size:,} {unit} is past the limit of {limit:,}")


def check_id(field: str, text: str, *, optional: bool = False) -> None:
    if not text and not optional:
        raise InvalidError(field, "is required")
    check_size(field, len(text.encode()), ID_BYTES, "bytes")


def page_size(asked: int, most: int) -> int:
    if asked < 0:
        raise InvalidError("page_size", "must not be negative")
    return min(asked or 100, most)
