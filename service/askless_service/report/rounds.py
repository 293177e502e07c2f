"""The report's rounds of an instant runoff or a single transferable vote."""

from collections.abc import Callable, Sequence
from itertools import islice

from askless.text import counted
from askless.v1.decision_pb2 import Round, TallyResponse
from askless_service.report.markup import (
    Html,
    Names,
    fill,
    joined,
    section,
    stacked,
    table,
    tag,
)
from askless_service.report.wording import amounts, listed

_MOST_ROWS = 25
# So many rounds fit side by side on paper.
_SIDE_BY_SIDE = 6
# Of more rounds than this, the first and the last ones are shown.
_MOST_ROUNDS = 30


def rounds(tally: TallyResponse, ranked: Names) -> Html:
    outcome = tally.outcome
    every = list(enumerate(outcome.rounds, 1))
    shown = every[:1] + every[1:][1 - _MOST_ROUNDS :]
    explanation = (
        f"The {'estimated ' * (tally.estimated_share > 0)}votes in each round, and under them what"
        " each then gains from votes that move on. Exhausted votes prefer none of those left."
    )
    if outcome.seats:
        quota = counted(outcome.quota, "vote")
        explanation += f" A seat takes {quota}, or being among the last that are left."
    if len(shown) < len(every):
        last = shown[1][0] - 1
        explanation += (
            " Round 2 is left out." if last == 2 else f" Rounds 2 to {last:,} are left out."
        )
    content = []
    for start in range(0, len(shown), _SIDE_BY_SIDE):
        some = shown[start : start + _SIDE_BY_SIDE]
        votes = [number for _, one in some for number in one.votes.values()]
        written = amounts(votes, rough=tally.estimated_share > 0)
        events = [tag("li", _events(one, ranked), value=str(number)) for number, one in some]
        content += [_votes(some, ranked, written), tag("ol", *events)]
    return section("Rounds", explanation, *content)


def _votes(
    some: Sequence[tuple[int, Round]], ranked: Names, written: Callable[[float], str]
) -> Html:
    def cell(one: Round, id_: str) -> str:
        if id_ not in one.votes:
            return ""
        gain = one.transfers.get(id_, 0)
        note = f"+{written(gain)}" if gain > 0 else "out" * (id_ in one.excluded_ids)
        return stacked(written(one.votes[id_]), "elected" if id_ in one.elected_ids else note)

    ids = list(islice((id_ for id_ in ranked if id_ in some[0][1].votes), _MOST_ROWS))
    rows = [[ranked[id_], *(cell(one, id_) for _, one in some)] for id_ in ids]
    others = [sum(votes for id_, votes in one.votes.items() if id_ not in ids) for _, one in some]
    for name, votes in ("All others", others), ("Exhausted", [one.exhausted for _, one in some]):
        if round(max(votes), 1):
            rows.append([tag("i", name), *map(written, votes)])
    header = ["Round", *(f"{number:,}" for number, _ in some)]
    return table(header, rows, "rounds", wide=len(some) > 4)


def _events(one: Round, ranked: Names) -> Html:
    events = [
        fill(template, listed([ranked[id_] for id_ in ids]))
        for template, ids in (
            ("Elected: {}.", one.elected_ids),
            ("Out: {}.", one.excluded_ids),
            ("The surplus of {} moves on.", [one.surplus_id] * bool(one.surplus_id)),
        )
        if ids
    ]
    return joined(
        " ", [*events, "This was a tie, which a lot could settle otherwise." * one.by_lot]
    )
