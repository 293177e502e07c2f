"""The rows of plain entries, read straight from their bytes at a tenth of the usual cost.

A ballot is plain if it is cast, is not reviewed, and numbers the alternatives as the poll does.
That is nearly every ballot of a large poll. `cast_ballots` and a Collector read all the others, and
would read these the same.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from askless.v1.elicitation_pb2 import SESSION_STATE_DONE, Settings
from askless_service.app.ballots.groups import TagColumn
from askless_service.app.ballots.profiles import Profiles, without_absent
from askless_service.app.polls.roster import Roster
from askless_service.app.records import FORMAT
from askless_service.app.records.records_pb2 import Entry, StoredBallot, StoredSession
from askless_service.app.records.wire import Spans
from askless_service.engine.arrays import Bools, Ints
from askless_service.engine.profile import Profile

# Unknown to callers, so that they cannot choose voter ids that collide.
_SEED = secrets.randbits(62)


class Plain(NamedTuple):
    """The `profiles` of the plain entries, each as though it were its voter's only one.

    For each entry, plain or not: its number of `rows` among those, whether it is one of the
    `others` that may count, and its `owner`, an odd 32-bit hash of its voter or else zero.
    """

    profiles: Profiles
    rows: Ints
    others: Bools
    owners: Ints


def hashes(texts: Spans) -> Ints:
    """Odd, and of 32 bits."""
    return texts.hashes(_SEED) & 2**32 - 1 | 1


def read_plain(raws: Sequence[bytes], roster: Roster) -> Plain:
    """Reads stored entries."""
    data, starts, ends = Spans.of(raws)
    others = data[starts] != FORMAT[0]
    entries = Spans(data, starts + 1, ends * ~others)
    whose, ballots = entries.repeated(Entry.BALLOTS_FIELD_NUMBER)
    sessions = entries.fields(Entry, "session")[0].take(whose)
    state, blank, exact, result, settings = sessions.fields(
        StoredSession, "state", "blank", "exact", "result", "settings"
    )
    (ask_worst,) = settings.fields(Settings, "ask_worst")
    named, erased, count, said, fallible, elicited, offered, tags, *unusual = ballots.fields(
        StoredBallot,
        *("voter_id", "erased_voter_id", "count", "statements", "fallible", "elicited", "offered"),
        *("tags", "reviewed", "members", "extras", "unfinished"),
    )
    done = (state.starts == SESSION_STATE_DONE) & ~blank.present
    plain = np.where(sessions.present, done & (exact.present | (ask_worst.starts == 0)), True)
    plain &= (sessions.present | elicited.present) & (offered.starts <= len(roster))
    plain &= ~np.any([field.present for field in unusual], axis=0) & (not roster.withdrawn)
    others[whose[~plain]] = True
    plain, voters = ~others[whose], named.unless(~named.present, erased)
    owners = np.zeros(len(raws), np.int64)
    owners[whose] = hashes(voters) * voters.present
    profile = Profile(
        len(roster.offered),
        *said.unless(exact.present, result).take(plain).numbers(),
        np.maximum(count.starts[plain], 1.0),
        fallible.present[plain],
        (sessions.present | (elicited.starts > 0))[plain],
    )
    profile, rows = without_absent(profile), np.bincount(whose[plain], minlength=len(raws))
    profiles = Profiles(roster.offered_ids, profile, profile, _column(tags.take(plain)))
    return Plain(profiles, rows, others, owners)


def _column(tags: Spans) -> TagColumn:
    _, firsts, numbers = np.unique(tags.hashes(_SEED), return_index=True, return_inverse=True)
    return TagColumn(tags.take(firsts).texts(), numbers)
