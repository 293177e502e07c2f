"""JSON Lines: a poll with its alternatives, then a ballot a line, in protobuf's JSON."""

import json
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import chain
from typing import Any, TextIO

from google.protobuf import json_format
from google.protobuf.message import Message

from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN, UNRANKED_WORSE, Ballot
from askless.v1.poll_pb2 import Poll
from askless_service.app.runtime.errors import InvalidError
from askless_service.formats.ballot_box import LEFT_OUT_UNSAID, BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.file_ballots import parts_record
from askless_service.formats.json_ballots import QuickBallots
from askless_service.formats.json_text import parse_json
from askless_service.formats.options import LeftOut
from askless_service.formats.source import Source


def write(file: TextIO, poll: Poll, ballots: Iterable[Ballot]) -> None:
    head = Poll(
        title=poll.title,
        alternatives=poll.alternatives,
        attributes=poll.attributes,
        ballot_mode=poll.ballot_mode,
        withdrawn_alternatives=poll.withdrawn_alternatives,
    )
    messages: Iterable[Message] = chain([head], ballots)
    for message in messages:
        file.write(json.dumps(json_format.MessageToDict(message), ensure_ascii=False) + "\n")


def read(source: Source, box: BallotBox) -> None:
    objects = map(_object, source.filled_lines())
    poll = Poll()
    head = next(objects, {})
    if "alternatives" not in head and "attributes" not in head:
        raise ValueError('the first line must list the alternatives: {"alternatives": [{"id": ...')
    _parse(head, poll)
    box.title, box.attributes, box.ballot_mode = poll.title, poll.attributes[:], poll.ballot_mode
    box.withdrawn = poll.withdrawn_alternatives[:]
    codes = {alternative.id: box.declare(alternative) for alternative in poll.alternatives}
    ids = [*codes, *(alternative.id for alternative in box.withdrawn)]
    if len(set(ids) - {""}) < len(poll.alternatives) + len(box.withdrawn):
        raise ValueError("each alternative needs an id of its own")
    check, quick = cache(lambda: _checker(poll)), QuickBallots(codes, box)
    for fields in objects:
        if not quick.add(fields):
            _add_message(fields, check(), source.options.unranked, box)


def _checker(poll: Poll) -> Callable[[Ballot], object]:
    """The check that the poll would make of a ballot."""
    # A file of plain ballots should not wait for the engine to load.
    from askless_service.app.ballots.checking import checked
    from askless_service.app.polls.roster import Roster

    roster = Roster.as_listed(poll.alternatives, poll.withdrawn_alternatives, poll.attributes)
    return partial(checked, roster=roster, may_conflict=True)


def _object(line: str) -> dict[str, Any]:
    try:
        fields = parse_json(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not one JSON object: {error.msg} at column {error.colno}") from None
    if not isinstance(fields, dict):
        raise ValueError(f"expected a JSON object, not {quoted(line)}")
    return fields


def _parse(fields: dict[str, Any], message: Message) -> None:
    try:
        json_format.ParseDict(fields, message)
    except json_format.ParseError as error:
        raise ValueError(" ".join(str(error).split())) from None


def _add_message(
    fields: dict[str, Any],
    check: Callable[[Ballot], object],
    left_out: LeftOut | None,
    box: BallotBox,
) -> None:
    ballot = Ballot()
    _parse(fields, ballot)
    reviewed = [ballot.reviewed_ranking] if ballot.HasField("reviewed_ranking") else []
    rankings, count, voter = [*ballot.rankings, *reviewed], ballot.count or 1, ballot.voter_id
    ballot.count, ballot.voter_id = 0, ""
    asked = ballot.choices or ballot.skips or ballot.elicited or ballot.session_id
    if not asked and not any(ranking.alternative_ids for ranking in rankings):
        box.add_record("", count, voter)
        return
    for ranking in rankings if left_out else ():
        if len(ranking.alternative_ids) < len(ranking.offered_ids or box.alternatives):
            meaning = UNRANKED_WORSE if left_out == "worse" else UNRANKED_UNKNOWN
            ranking.unranked = ranking.unranked or meaning
    try:
        check(ballot)
    except InvalidError as error:
        raise ValueError(LEFT_OUT_UNSAID if error.field.endswith("unranked") else error) from None
    box.add_record(parts_record("", ballot), count, voter)
