"""Ballots as a tidy table, with one row for each question."""

from collections.abc import Iterable, Iterator, Sequence

from askless.names import places
from askless.v1.ballot_pb2 import UNRANKED_WORSE, AnsweredQuery, Ballot, Ranking
from askless.v1.poll_pb2 import BALLOT_MODE_ACCUMULATE, Poll
from askless_service.app.ballots.checking import read_statements
from askless_service.app.polls.roster import Roster
from askless_service.engine.canonical import normal_form
from askless_service.formats.errors import FileError, quoted
from askless_service.formats.table_writing import Record, tag_cells, yes
from askless_service.formats.tables.cells import guarded
from askless_service.formats.tables.exported import ALWAYS, add_answer

COLUMNS = (
    *("voter_id", "ballot", "question", "shown_1", "shown_2", "shown_*", "best", "worst", "answer"),
    *("ranks", "time", "count", "elicited", "fallible", "amends", "unfinished", "sequence"),
    *("withdrawn", "tag *"),
)


def question_rows(poll: Poll, ballots: Iterable[Ballot]) -> Iterator[Record]:
    """A ballot that has no `answers` gets a row for each of its rankings, choices and skips."""
    withdrawn = {alternative.id for alternative in poll.withdrawn_alternatives}
    roster = Roster.as_listed(poll.alternatives, poll.withdrawn_alternatives, poll.attributes)
    for number, ballot in enumerate(ballots, 1):
        if ballot.extra_alternatives or any(len(one.chosen_ids) > 1 for one in ballot.choices):
            whose = f"the ballot of {quoted(ballot.voter_id)}" if ballot.voter_id else "a ballot"
            raise FileError(
                f"{whose} has alternatives from outside the poll, or a choice of several. "
                "Only JSON Lines (jsonl) can hold it"
            )
        common: Record = {
            "voter_id": guarded(ballot.voter_id),
            "ballot": number,
            "count": ballot.count or 1,
            "elicited": yes(ballot.elicited or ballot.choices or ballot.skips),
            "fallible": yes(ballot.fallible),
            "amends": ALWAYS if poll.ballot_mode == BALLOT_MODE_ACCUMULATE else yes(ballot.amends),
            "unfinished": yes(ballot.unfinished),
            "sequence": ballot.sequence or None,
            **tag_cells(ballot.tags),
        }
        for shown, cells in _rows(poll, roster, ballot):
            gone = " ".join(str(at) for at, id_ in enumerate(shown, 1) if id_ in withdrawn)
            listed = {f"shown_{at}": guarded(id_) for at, id_ in enumerate(shown, 1)}
            yield common | listed | cells | {"withdrawn": gone}


_Row = tuple[Sequence[str], Record]


def _rows(poll: Poll, roster: Roster, ballot: Ballot) -> Iterator[_Row]:
    """Rows without a number follow where the ballot is not just what its questions say."""
    for number, (shown, cells) in enumerate(
        map(_answer, ballot.answers) if ballot.answers else _statements(poll, ballot), 1
    ):
        yield shown, cells | {"question": number}
    if ballot.answers and not _says_only_its_answers(ballot, roster):
        yield from _statements(poll, ballot)
    if ballot.HasField("reviewed_ranking"):
        yield _ranking(poll, ballot.reviewed_ranking, "reviewed")


def _statements(poll: Poll, ballot: Ballot) -> Iterator[_Row]:
    for ranking in ballot.rankings:
        yield _ranking(poll, ranking, "ranking")
    for choice in ballot.choices:
        yield _answer(AnsweredQuery(shown_ids=choice.offered_ids, best_id=choice.chosen_ids[0]))
    for skip in ballot.skips:
        yield _answer(AnsweredQuery(shown_ids=skip.offered_ids, skip=True))


def _answer(answer: AnsweredQuery) -> _Row:
    shown, best, worst = answer.shown_ids, answer.best_id, answer.worst_id
    kind = "pick" if best else "tie" if answer.tie else "skip"
    cells: Record = {"answer": kind, "best": guarded(best), "worst": guarded(worst)}
    if answer.HasField("time"):
        # Always to the millisecond, as pandas takes the form of a column from its first cell.
        cells["time"] = answer.time.ToDatetime().isoformat(timespec="milliseconds") + "Z"
    return shown, cells


def _ranking(poll: Poll, ranking: Ranking, kind: str) -> _Row:
    """Those that a truncated ranking leaves out are shown last, and have no rank."""
    shown = dict.fromkeys(ranking.alternative_ids)
    if ranking.unranked == UNRANKED_WORSE:
        offered = list(ranking.offered_ids) or [one.id for one in poll.alternatives]
        if ranking.HasField("offered_all_but"):
            known, absent = (
                [*poll.alternatives, *poll.withdrawn_alternatives],
                ranking.offered_all_but,
            )
            offered = sorted({one.id for one in known}.difference(absent.ids))
        shown |= dict.fromkeys(offered)
    return list(shown), {"answer": kind, "ranks": " ".join(map(str, places(ranking)))}


def _says_only_its_answers(ballot: Ballot, roster: Roster) -> bool:
    """Not so if a session found its top k, rests on kept answers too, or contradicted itself."""
    if ballot.fallible:
        return True
    answered = Ballot()
    for answer in ballot.answers:
        add_answer(answered, answer)
    tokens, conflicts, _ = read_statements(answered, roster, may_conflict=True)
    forms = [
        normal_form(said, len(roster), False)
        for said in (tokens, read_statements(ballot, roster)[0])
    ]
    return not conflicts and forms[0] == forms[1]
