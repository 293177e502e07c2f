"""The voters of a table as they face one case, and what is predicted of each."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from askless.v1 import decision_pb2 as pb
from askless.v1.ballot_pb2 import Alternative, Ranking
from askless_service.app.ballots.conversion import to_ranking
from askless_service.app.polls.attributes import values_of
from askless_service.app.polls.roster import Roster, check_carried
from askless_service.app.runtime.errors import InvalidError
from askless_service.app.voter_models.table import VoterTable
from askless_service.engine import statements as say
from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.voters.answers import Answered
from askless_service.engine.voters.blocs import Bloc, Known, Modelled, Voters
from askless_service.engine.voters.stated import Stated, without


class Case(NamedTuple):
    """The alternatives to decide among, and their attribute values."""

    alternatives: list[Alternative]
    ids: list[str]
    values: Floats

    @classmethod
    def of(cls, given: Sequence[Alternative], roster: Roster, *, kept: bool = False) -> "Case":
        """One that was `kept` may lack the attributes that were added since."""
        check_carried("alternatives", given, in_poll=True)
        if not (alternatives := roster.resolve(given)):
            raise InvalidError("alternatives", "needs at least one")
        required = roster.first_attributes if kept else None
        values = values_of("alternatives", roster.attributes, alternatives, required)
        return cls(alternatives, [alternative.id for alternative in alternatives], values)


def blocs_of(table: VoterTable, weights: Floats, values: Floats) -> list[Bloc]:
    """The table's voters of positive weight, by which of their attributes have stated points."""
    plain, by_attributes = weights > 0, dict[tuple[int, ...], list[int]]()
    everything = tuple(range(values.shape[1]))
    for row in table.stated_rows[plain[table.stated_rows]].tolist():
        if word := table.words[row]:
            plain[row], own = False, word.attributes if table.places[row] >= 0 else everything
            by_attributes.setdefault(own, []).append(row)
    blocs = []
    if len(rows := np.flatnonzero(plain)):
        blocs.append(Bloc(partial(_modelled, table, values), rows, weights[rows]))
    for attributes, stating in sorted(by_attributes.items()):
        source, rows = partial(_stated, table, values, attributes), np.array(stating)
        blocs.append(Bloc(source, rows, weights[rows], certain=attributes == everything))
    each = table.models.nbytes // len(table.models) if len(table.models) else 1
    return [bloc._replace(voter_bytes=each).sorted_by(table.keys) for bloc in blocs]


def _modelled(table: VoterTable, values: Floats, rows: Ints) -> Voters:
    places = table.places[rows]
    refitted = table.refitted.take(places) if len(table.refitted) else None
    return Modelled(table.models.take(places), values, refitted)


def _stated(table: VoterTable, values: Floats, attributes: tuple[int, ...], rows: Ints) -> Voters:
    learnt: Voters = Known(np.zeros((len(rows), len(values))), values.shape[1])
    if len(attributes) < values.shape[1]:
        learnt = _modelled(table, without(values, attributes), rows)
    return Stated([word for row in rows.tolist() if (word := table.words[row])], values, learnt)


def predictions(
    table: VoterTable, blocs: Sequence[Bloc], case: Case, roster: Roster, *, reasons: bool
) -> list[pb.Prediction]:
    """Each voter's predicted ranking and, with `reasons`, what each attribute contributes to it."""
    # The last term, which only voters who answered about the case have, is of no attribute.
    names, found = [*(attribute.name for attribute in roster.attributes), ""], []
    for bloc in blocs:
        for some, voters in bloc.chunks(case.values.size + len(case.ids) ** 2):
            utilities, accuracies = voters.utilities().tolist(), voters.accuracies().tolist()
            terms = voters.contributions().transpose(0, 2, 1).tolist() if reasons else []
            broken, weights = voters.broken(), bloc.weights[some].tolist()
            for at, row in enumerate(bloc.rows[some].tolist()):
                line = pb.Prediction(
                    voter_id=table.ids[row],
                    ranking=_ranking(utilities[at], case.ids),
                    accuracy=accuracies[at],
                    weight=weights[at],
                    source=pb.SOURCE_ANSWERS if isinstance(voters, Answered) else pb.SOURCE_MODEL,
                )
                if reasons:
                    line.utilities.extend(utilities[at])
                    for name, part in zip(names, terms[at], strict=False):
                        line.contributions.add(attribute=name, utilities=part)
                if word := table.words[row]:
                    line.stated = True
                    line.refused_ids.extend(case.ids[a] for a in np.flatnonzero(broken[at]))
                    for j in word.attributes if reasons else ():
                        line.contributions[j].stated = True
                found.append(line)
    return found


def _ranking(utilities: list[float], ids: list[str]) -> Ranking:
    ordered = sorted(range(len(ids)), key=utilities.__getitem__, reverse=True)
    tiers = [list(tier) for _, tier in groupby(ordered, utilities.__getitem__)]
    return to_ranking(say.tiers(tiers), ids, ids)
