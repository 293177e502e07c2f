"""Voters' answers about a kept decision's own alternatives, and whom to ask for more."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from askless.v1.elicitation_pb2 import SESSION_STATE_DONE
from askless_service.app.ballots.conversion import ids_of
from askless_service.app.polls.state import PollState
from askless_service.app.records import decoded_aside
from askless_service.app.records.records_pb2 import Entry
from askless_service.app.runtime.context import Context
from askless_service.app.voter_models import kept
from askless_service.app.voter_models.decisions import blocs_of
from askless_service.app.voter_models.table import VoterTable
from askless_service.engine import statements as say
from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.evidence import translate
from askless_service.engine.voters.answers import Answered, Answers, CaseBelief
from askless_service.engine.voters.asking import Doubt, resolvable, sureness, whom_to_ask
from askless_service.engine.voters.blocs import Bloc, Moments, Voters
from askless_service.engine.voters.draws import Elections
from askless_service.engine.voting.rules import Rule

# A belief holds four matrices over the alternatives, and a count holds one for each who answered.
MOST_ALTERNATIVES, MOST_SESSIONS = 100, 500


@dataclass
class Said:
    """All that one voter has said of a case, oldest first.

    They have `declined` if their last session ended without a preference, and have `reviewed` if
    they approved a whole ranking.
    """

    tokens: list[int] = field(default_factory=list)
    declined: bool = False
    reviewed: bool = False


async def session_keys(context: Context, space: str, stamp: bytes) -> list[bytes]:
    """The entries of the sessions that were started for a decision or its recounts."""
    prefix = kept.SESSION + stamp
    # Sessions that start at the same time may pass the limit together.
    keys = await context.store.range(space, prefix, prefix + b"\xff", 2 * MOST_SESSIONS)
    return [key.removeprefix(prefix) for key in keys]


async def read_said(
    context: Context, poll: PollState, stamp: bytes, ids: Sequence[str]
) -> dict[str, Said]:
    """By voter, in the numbers of `ids`. Answers count at once, unless they wait for a review."""
    keys = await session_keys(context, poll.space, stamp)
    entries = await decoded_aside(Entry, await context.store.get(poll.space, keys))
    return await asyncio.to_thread(_said_in, entries, poll, ids) if entries else {}


def _said_in(entries: list[Entry], poll: PollState, ids: Sequence[str]) -> dict[str, Said]:
    numbers, found = {id_: at for at, id_ in enumerate(ids)}, dict[str, Said]()
    for entry in sorted(entries, key=lambda entry: entry.create_time):
        done = entry.session.state == SESSION_STATE_DONE
        if not entry.HasField("session") or (entry.session.settings.require_review and not done):
            continue
        ballot = entry.ballots[0]
        own = np.array([numbers.get(id_, -1) for id_ in ids_of(ballot, poll.roster)], np.int64)
        tokens = translate(np.array((ballot.reviewed or ballot.statements)[:], np.int64), own, True)
        said = found.setdefault(ballot.voter_id, Said())
        said.tokens += say.spell_out(tokens).tolist()
        said.declined, said.reviewed = done and entry.session.blank, bool(ballot.reviewed)
    return found


class Canvass(NamedTuple):
    """`least_worth` is that of a question that is still worth asking. See `whom_to_ask`."""

    doubt: Doubt
    voter_ids: list[str]
    least_worth: float


class CaseVoters:
    """A table's voters facing one case, with what they have `said` of it."""

    def __init__(
        self, table: VoterTable, weights: Floats, values: Floats, said: Mapping[str, Said]
    ) -> None:
        self._table, self._size = table, len(values)
        self._said = {table.rows[id_]: own for id_, own in said.items() if id_ in table.rows}
        self._beliefs: dict[int, CaseBelief] = {}
        answered = [row for row, own in self._said.items() if own.tokens]
        self.blocs: list[Bloc] = []
        # For each bloc, the same voters by their models alone.
        self._modelled: list[Bloc] = []
        for bloc in blocs_of(table, weights, values):
            marks = np.isin(bloc.rows, answered) & (not bloc.certain)
            for some, corrected in ((~marks, False), (marks, True)):
                if some.any():
                    part = bloc._replace(rows=bloc.rows[some], weights=bloc.weights[some])
                    self._modelled.append(part)
                    source = partial(self._answered, bloc) if corrected else bloc.source
                    self.blocs.append(part._replace(source=source))

    def _answered(self, bloc: Bloc, rows: Ints) -> Voters:
        modelled = bloc.source(rows)
        if not self._beliefs.keys() >= set(rows.tolist()):
            for row, moments in zip(rows.tolist(), modelled.moments(), strict=True):
                self._beliefs[row] = self._belief(row, moments)
        return Answered(modelled, [self._beliefs[row] for row in rows.tolist()])

    def _belief(self, row: int, moments: Moments) -> CaseBelief:
        said = self._said.get(row, Said())
        steadiness = 1.0 if said.reviewed else self._table.steadiness[row]
        return self._beliefs.get(row) or CaseBelief(moments, Answers(said.tokens, steadiness))

    def canvass(
        self, winners: list[int], drawn: Elections, rule: Rule, confidence: float
    ) -> Canvass:
        """Whom to ask among the panel of elections in which `blocs` came first."""
        rows, beliefs = zip(*self._panel(drawn.members), strict=True)
        passing = np.array([belief.passing for belief in beliefs])
        drawn, ids = resolvable(drawn, passing, rule), self._table.ids
        doubt = Doubt.of(winners[0], drawn, rule)
        if 0 < confidence <= sureness(winners, drawn):
            return Canvass(doubt, [], 0.0)
        stakes = doubt.stakes(self._size)
        values = {
            member: beliefs[member].best_question(stakes)[1]
            for member, row in enumerate(rows)
            if ids[row]
            and beliefs[member].worth_asking
            and not self._said.get(row, Said()).declined
        }
        members, least = whom_to_ask(doubt, drawn, values, passing)
        return Canvass(doubt, [ids[rows[member]] for member in members], least)

    def _panel(self, members: Ints) -> Iterator[tuple[int, CaseBelief]]:
        """Each member's row and belief."""
        first = 0
        for bloc in self._modelled:
            own = members[(first <= members) & (members < first + len(bloc.rows))]
            rows, first = bloc.rows[own - first], first + len(bloc.rows)
            if len(rows):
                for row, moments in zip(rows.tolist(), bloc.source(rows).moments(), strict=True):
                    yield row, self._belief(row, moments)
