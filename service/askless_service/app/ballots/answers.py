"""A session's questions as they were answered, which its ballot may only sum up."""

from collections.abc import Iterator

from askless.v1.ballot_pb2 import AnsweredQuery
from askless_service.app.ballots.conversion import ids_of
from askless_service.app.polls.roster import Roster
from askless_service.app.records import times
from askless_service.app.records.records_pb2 import Entry
from askless_service.engine import statements as say


def answers_in(entry: Entry, roster: Roster) -> Iterator[AnsweredQuery]:
    """Those of the entry's session, in order."""
    ids, said = ids_of(entry.ballots[0], roster), entry.ballots[0].statements[:]
    for statement, time in zip(say.split(said), times.answer_times(entry), strict=True):
        groups, kind = say.groups(statement), statement[0] & say.LINK_MASK
        shown = sorted(token >> say.LINK_BITS for token in statement)
        answer = AnsweredQuery(shown_ids=[ids[number] for number in shown])
        if kind == say.SKIP:
            answer.skip = True
        elif len(groups) == 1:
            answer.tie = True
        else:
            answer.best_id = ids[groups[0][0]]
            answer.worst_id = ids[groups[2][0]] if len(groups) > 2 else ""
        times.set_time(answer.time, time)
        yield answer
