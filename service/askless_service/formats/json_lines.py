"""JSON Lines: a poll's title and alternatives, then a ballot a line, in protobuf's JSON."""

import json
from collections.abc import Iterable, Sequence, Set
from itertools import chain
from typing import Any, TextIO

from google.protobuf import json_format
from google.protobuf.message import Message

from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN, UNRANKED_WORSE, Ballot, Ranking
from askless.v1.poll_pb2 import Poll
from askless_service.formats.ballot_box import LEFT_OUT_UNSAID, BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.json_text import parse_json
from askless_service.formats.options import LeftOut
from askless_service.formats.source import Source

_LEFT_OUT: dict[str, LeftOut] = {"UNRANKED_WORSE": "worse", "UNRANKED_UNKNOWN": "unknown"}


def write(file: TextIO, poll: Poll, ballots: Iterable[Ballot]) -> None:
    messages: Iterable[Message] = chain([poll], ballots)
    for message in messages:
        file.write(json.dumps(json_format.MessageToDict(message), ensure_ascii=False) + "\n")


def read(source: Source, box: BallotBox) -> None:
    objects = map(_object, source.filled_lines())
    poll = Poll()
    head = next(objects, {})
    if "alternatives" not in head and "attributes" not in head:
        raise ValueError('the first line must list the alternatives: {"alternatives": [{"id": ...')
    _parse(head, poll)
    box.title, box.attributes = poll.title, list(poll.attributes)
    codes = {alternative.id: box.declare(alternative) for alternative in poll.alternatives}
    if len(codes) < len(poll.alternatives) or "" in codes:
        raise ValueError("each alternative needs an id of its own")
    known = codes.keys()
    for fields in objects:
        if not _add_plain_ranking(fields, codes, box):
            _add_message(fields, known, source.options.unranked, box)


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


def _add_plain_ranking(fields: dict[str, Any], codes: dict[str, str], box: BallotBox) -> bool:
    """Add the commonest kind of ballot without protobuf's slow parser, if this is one."""
    match fields:
        case {"rankings": [{"alternativeIds": list(ids), **ranking}], **rest}:
            count, voter = str(rest.pop("count", 0)), rest.pop("voterId", "")
            unranked = _LEFT_OUT.get(str(ranking.get("unranked")))
            if rest or len(ranking) != bool(unranked) or bool(unranked) != (len(ids) < len(codes)):
                return False
            if not (count.isdecimal() and isinstance(voter, str)):
                return False
            try:
                order = "".join([codes[id_] for id_ in ids])
            except (KeyError, TypeError):
                return False
            box.add(order, int(count) or 1, unranked, voter)
            return True
    return False


def _add_message(
    fields: dict[str, Any], ids: Set[str], left_out: LeftOut | None, box: BallotBox
) -> None:
    ballot = Ballot()
    _parse(fields, ballot)
    extras = {alternative.id for alternative in ballot.extra_alternatives}
    rankings = list(ballot.rankings)
    if ballot.HasField("reviewed_ranking"):
        rankings.append(ballot.reviewed_ranking)
    for ranking in rankings:
        _complete_ranking(ranking, ids, extras, left_out)
    for choice in ballot.choices:
        _check_among(choice.offered_ids, ids, extras)
        _check_among(choice.chosen_ids, set(choice.offered_ids))
    count, voter = ballot.count or 1, ballot.voter_id
    ballot.count, ballot.voter_id = 0, ""
    blank = not ballot.choices and not any(ranking.alternative_ids for ranking in rankings)
    box.add_record(b"" if blank else ballot.SerializeToString(deterministic=True), count, voter)


def _complete_ranking(
    ranking: Ranking, ids: Set[str], extras: Set[str], left_out: LeftOut | None
) -> None:
    """Check a ranking, and say what it means by leaving alternatives out if it does not."""
    _check_among(ranking.offered_ids, ids, extras)
    offered = set(ranking.offered_ids) or ids
    _check_among(ranking.alternative_ids, offered, extras)
    if ranking.ranks and len(ranking.ranks) != len(ranking.alternative_ids):
        raise ValueError("a ranking needs one rank for each of its alternatives, or none")
    if 0 < len(ranking.alternative_ids) < len(offered) and not ranking.unranked:
        if not left_out:
            raise ValueError(LEFT_OUT_UNSAID)
        ranking.unranked = UNRANKED_WORSE if left_out == "worse" else UNRANKED_UNKNOWN


def _check_among(listed: Sequence[str], allowed: Set[str], extras: Set[str] = frozenset()) -> None:
    if strangers := [id_ for id_ in listed if id_ not in allowed and id_ not in extras]:
        raise ValueError(f"{quoted(*strangers)} is not among the alternatives on offer")
    if len(set(listed)) < len(listed):
        raise ValueError(f"an alternative is listed twice in {quoted(*listed)}")
