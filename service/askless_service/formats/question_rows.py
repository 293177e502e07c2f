"""Ballots as a tidy table, with one row for each question."""

from collections.abc import Iterable, Iterator, Sequence

from askless.names import places
from askless.v1.ballot_pb2 import UNRANKED_WORSE, AnsweredQuery, Ballot, Ranking
from askless.v1.poll_pb2 import BALLOT_MODE_ACCUMULATE, Poll
from askless_service.app.ballots.checking import tiers_of
from askless_service.engine import statements as say
from askless_service.engine.elicitation import answer as picked
from askless_service.engine.evidence import Evidence
from askless_service.formats.errors import FileError, quoted
from askless_service.formats.table_writing import Record, tag_cells, yes
from askless_service.formats.tables.cells import guarded

COLUMNS = (
    *("voter_id", "ballot", "question", "shown_1", "shown_2", "shown_*", "best", "worst", "answer"),
    *("ranks", "time", "count", "elicited", "fallible", "amends", "sequence", "withdrawn", "tag *"),
)


def question_rows(poll: Poll, ballots: Iterable[Ballot]) -> Iterator[Record]:
    """A ballot that has no `answers` gets a row for each of its rankings, choices and skips."""
    withdrawn = {alternative.id for alternative in poll.withdrawn_alternatives}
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
            "amends": yes(ballot.amends or poll.ballot_mode == BALLOT_MODE_ACCUMULATE),
            "sequence": ballot.sequence or None,
            **tag_cells(ballot.tags),
        }
        for shown, cells in _rows(poll, ballot):
            gone = " ".join(str(at) for at, id_ in enumerate(shown, 1) if id_ in withdrawn)
            listed = {f"shown_{at}": guarded(id_) for at, id_ in enumerate(shown, 1)}
            yield common | listed | cells | {"withdrawn": gone}


_Row = tuple[Sequence[str], Record]


def _rows(poll: Poll, ballot: Ballot) -> Iterator[_Row]:
    rows = [] if ballot.answers else [_ranking(poll, one, "ranking") for one in ballot.rankings]
    answers = ballot.answers or [
        *(AnsweredQuery(shown_ids=c.offered_ids, best_id=c.chosen_ids[0]) for c in ballot.choices),
        *(AnsweredQuery(shown_ids=skip.offered_ids, skip=True) for skip in ballot.skips),
    ]
    for number, (shown, cells) in enumerate([*rows, *map(_answer, answers)], 1):
        yield shown, cells | {"question": number}
    if ballot.answers and not _says_only_its_answers(ballot):
        yield _ranking(poll, ballot.rankings[0], "result")
    if ballot.HasField("reviewed_ranking"):
        yield _ranking(poll, ballot.reviewed_ranking, "reviewed")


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


def _says_only_its_answers(ballot: Ballot) -> bool:
    """Not so for a session that found its top k, or whose ranking rests on kept answers too."""
    if len(ballot.rankings) != 1 or ballot.choices or ballot.skips or ballot.fallible:
        return True
    ranking, tokens = ballot.rankings[0], list[int]()
    numbers = {id_: at for at, id_ in enumerate(ranking.alternative_ids)}
    for answer in ballot.answers:
        if ranking.unranked == UNRANKED_WORSE or not numbers.keys() >= set(answer.shown_ids):
            return False
        shown = [numbers[id_] for id_ in answer.shown_ids]
        if answer.best_id:
            tokens += picked(shown, numbers[answer.best_id], numbers.get(answer.worst_id))
        elif answer.tie:
            tokens += say.tiers([shown])
    return Evidence(len(numbers), tokens).tiers() == tiers_of(
        list(numbers.values()), places(ranking)
    )
