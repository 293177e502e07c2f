"""Checks that a backup's ballots and sessions are ones that the service could have stored."""

import re
from collections.abc import Sequence

import numpy as np

from askless.v1 import elicitation_pb2 as pb
from askless.v1.prior_pb2 import Prior
from askless_service.app.ballots.conversion import extra_values, ids_of, members_of
from askless_service.app.ballots.tags import checked_tags, unpacked
from askless_service.app.polls.roster import Roster
from askless_service.app.polls.settings import MOST_SHOWN, check_settings
from askless_service.app.priors import conversion
from askless_service.app.records import digest, session_ids, times
from askless_service.app.records.records_pb2 import (
    CaseAim,
    Entry,
    StoredBallot,
    StoredInsertion,
    StoredSession,
)
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError
from askless_service.app.sessions.turns import SALT_BYTES
from askless_service.app.voter_models.asking import MOST_ALTERNATIVES
from askless_service.app.voter_models.stated import checked
from askless_service.engine import statements as say

# The grammar of engine/statements.py, with each token as the digit of its link.
_RANKING = f"{say.RANKING}[{say.BELOW}{say.TIED}{say.BESIDE}]*(?:{say.ABSENT}*{say.REST})?"
_CHOICE = f"{say.CHOICE}{say.BESIDE}*(?:{say.BELOW}{say.BESIDE}*)?"
_SKIP = f"{say.SKIP}{say.BESIDE}*"
_STATEMENTS = re.compile(f"(?:{_RANKING}|{_CHOICE}|{_SKIP})*+")
# Renumbered statements may also skip a whole REST.
_RENUMBERED = re.compile(f"(?:{_RANKING}|{_CHOICE}|{say.SKIP}{say.REST}|{_SKIP})*+")
_ONE_RANKING = re.compile(f"(?:{_RANKING})?")


def require(holds: object, field: str) -> None:
    if not holds:
        raise InvalidError(field, "does not fit the rest of the poll")


def check_entry(key: bytes, entry: Entry, roster: Roster, stated: Prior | None) -> None:
    """`stated` is the prior that the page holds for the entry's session."""
    alone = entry.HasField("session") or any(b.voter_id or b.erased_voter_id for b in entry.ballots)
    require(len(entry.ballots) == 1 or not alone, "entry.ballots")
    require(len(entry.salt) in (0, SALT_BYTES), "entry.salt")
    require(entry.create_time < times.LONGEST, "entry.create_time")
    for ballot in entry.ballots:
        _check_ballot(ballot, roster)
    if entry.HasField("stated"):
        word = checked(entry.stated.effects, entry.stated.limits, roster.attributes)
        word.voter_id = entry.stated.voter_id
        require(word.voter_id and entry == Entry(stated=word), "entry.stated")
    require(len(entry.receipt) in (0, len(digest())), "entry.receipt")
    if entry.HasField("deleted_turn"):
        limits.check_id("entry.deleted_turn", entry.deleted_turn.voter_id)
        require(not entry.ballots, "entry.deleted_turn")
    if entry.HasField("session"):
        session, ballot = entry.session, entry.ballots[0]
        require(key == session_ids.entry_key(session.secret), "session.secret")
        require(not ballot.unfinished, "ballot.unfinished")
        check_settings("session.settings", session.settings, attributes=bool(roster.attributes))
        _check_session(session, ballot)
        if session.stated_prior:
            require(stated, "session.stated_prior")
            conversion.stated_prior(stated or Prior(), ids_of(ballot, roster))


def _size(ballot: StoredBallot) -> int:
    return len(members_of(ballot)) + len(ballot.extras)


def _check_ballot(ballot: StoredBallot, roster: Roster) -> None:
    require(ballot.offered <= len(roster), "ballot.offered")
    require(ballot.cast_time < times.LATEST, "ballot.cast_time")
    _check_distinct("ballot.members", ballot.members[:], len(roster))
    require(0 <= ballot.count <= (1 if ballot.voter_id else limits.BALLOT_COUNT), "ballot.count")
    try:
        require(
            not ballot.tags or checked_tags(unpacked(ballot.tags)) == ballot.tags, "ballot.tags"
        )
    except ValueError:
        raise InvalidError("ballot.tags", "are not pairs of texts") from None
    if ballot.extras or ballot.values:
        width, spare = divmod(len(ballot.values), 8 * len(ballot.extras) or 1)
        require(ballot.extras and width and not spare, "ballot.values")
        require(roster.first_attributes <= width <= len(roster.attributes), "ballot.values")
        require(
            not np.isnan(extra_values(ballot, roster)[:, : min(roster.first_attributes, 1)]).any(),
            "ballot.values",
        )
        for attribute, column in zip(
            roster.attributes, extra_values(ballot, roster).T, strict=True
        ):
            positions = range(len(attribute.categories))
            valid = np.isin(column, positions) if positions else np.isfinite(column)
            require((valid | np.isnan(column)).all(), "ballot.values")
    _check_tokens("ballot.statements", ballot.statements[:], _size(ballot), _STATEMENTS)
    _check_tokens("ballot.reviewed", ballot.reviewed[:], _size(ballot), _ONE_RANKING)


def _check_session(session: StoredSession, ballot: StoredBallot) -> None:
    size, pending = _size(ballot), session.pending[:]
    require(session.state and session.state in pb.SessionState.values(), "session.state")
    require(bool(pending) == (session.state == pb.SESSION_STATE_ASKING), "session.pending")
    require(len(pending) != 1 and len(pending) <= MOST_SHOWN, "session.pending")
    _check_distinct("session.pending", pending, size)
    answers = list(say.split(ballot.statements[:]))
    for answer in answers:
        whole = answer[-1] & say.LINK_MASK != say.REST
        require(whole and 2 <= len(answer) <= MOST_SHOWN, "ballot.statements")
    require(len(session.query_nonces) == len(answers) + bool(pending), "session.query_nonces")
    ticks = times.answer_ticks(session)
    require(len(ticks) <= len(answers), "session.answer_ticks")
    require(times.TICK * sum(ticks) <= session.age < times.LONGEST, "session.age")
    fits = session.aimed or size <= limits.SESSION_ALTERNATIVES
    require(session.aimed or not session.parallel, "session.parallel")
    require(fits and (size or session.made_up), "ballot.offered")
    if session.made_up:
        learns = session.settings.strategy == pb.STRATEGY_LEARN_VOTER_MODEL
        paired = len(ballot.extras) == size >= 2 * len(session.query_nonces)
        require(learns and paired, "session.made_up")
    require(session.result or not session.exact, "session.result")
    _check_tokens("session.result", session.result[:], size, _ONE_RANKING)
    _check_tokens("session.previous_ballot", session.previous_ballot[:], size, _RENUMBERED)
    _check_tokens("session.kept", session.kept[:], size, _STATEMENTS)
    _check_distinct("session.established", session.established[:], size)
    _check_insertion(session.insertion, size)
    if session.HasField("case"):
        require(ballot.voter_id and size <= MOST_ALTERNATIVES, "session.case")
        _check_aim(session.case, size)


def _check_aim(aim: CaseAim, size: int) -> None:
    columns = aim.firsts[:], aim.seconds[:], aim.leads[:], aim.deviations[:]
    even = len(aim.firsts) == len(aim.seconds) == len(aim.leads) == len(aim.deviations)
    require(even and np.isfinite(columns).all(), "session.case")
    require(max(columns[0] + columns[1], default=-1) < size, "session.case")
    _check_tokens("session.case.said", aim.said[:], size, _RENUMBERED)


def _check_insertion(insertion: StoredInsertion, size: int) -> None:
    length, odd = divmod(len(insertion.chain), 2)
    require(not odd and length <= insertion.taken <= size, "session.insertion")
    require(len(insertion.slots) in (0, 8 * (length + 1)), "session.insertion.slots")
    _check_distinct("session.insertion.chain", np.frombuffer(insertion.chain, "<u2").tolist(), size)


def _check_tokens(field: str, tokens: list[int], size: int, grammar: re.Pattern[str]) -> None:
    if not tokens:
        return
    require(grammar.fullmatch("".join([str(token & say.LINK_MASK) for token in tokens])), field)
    for statement in say.split(tokens):
        if statement[-1] & say.LINK_MASK == say.REST:
            require(statement.pop() >> say.LINK_BITS <= size, field)
        _check_distinct(field, [token >> say.LINK_BITS for token in statement], size)


def _check_distinct(field: str, numbers: Sequence[int], size: int) -> None:
    require(len(set(numbers)) == len(numbers) and max(numbers, default=-1) < size, field)
