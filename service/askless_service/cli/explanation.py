"""A decision in words, from nothing but its record."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from askless import Alternative
from askless.names import places, short_name
from askless.text import counted, printable, table
from askless.v1 import decision_pb2 as pb

# Voters are named up to this many, and then counted.
_MOST_NAMED = 10
_SOURCES = {pb.SOURCE_SESSION: "own ranking", pb.SOURCE_ANSWERS: "model and answers"}


def explained(decision: pb.DecideResponse, *, votes: bool) -> str:
    """The outcome, why the winner leads the next, what to beware of, and perhaps each vote."""
    outcome = decision.outcome
    labels = {one.id: one.label or one.id for one in decision.alternatives}
    opening = f"{counted(outcome.voter_count, 'voter')}, {short_name(pb.Rule, decision.rule)}."
    if decision.recount_of:
        opening += f" A recount of {decision.recount_of}."
    if decision.decision_id not in ("", decision.recount_of):
        opening += f" Kept as {decision.decision_id}, {made_at(decision)}."
    rows = [
        (
            f"{place}.",
            labels[id_],
            f"{outcome.scores[id_]:,.1f}",
            f"{outcome.win_probabilities[id_]:.1%}",
        )
        for place, id_ in zip(places(outcome.ranking), outcome.ranking.alternative_ids, strict=True)
    ]
    winners = ", ".join(labels[id_] for id_ in outcome.winner_ids)
    paragraphs = [
        printable(opening),
        table(("", "alternative", "score", "chance to win"), rows, left=2),
        printable(f"{'Tied winners' if len(outcome.winner_ids) > 1 else 'Winner'}: {winners}"),
        *_reasons(decision, labels),
        "\n".join(map(printable, _notes(decision, labels))),
        _votes(decision, labels) if votes and decision.predictions else "",
    ]
    return "\n\n".join(filter(None, paragraphs))


def made_at(decision: pb.DecideResponse) -> str:
    return f"{decision.time.ToDatetime():%Y-%m-%d %H:%M:%S} UTC"


def _reasons(decision: pb.DecideResponse, labels: dict[str, str]) -> Iterator[str]:
    """How the vote splits between the first two, and what each attribute does to that.

    An attribute's pull on a voter is its share of all that tells the two apart for them.
    """
    if len(labels) < 2 or not (total := sum(vote.weight for vote in decision.predictions)):
        return
    first, second = decision.outcome.ranking.alternative_ids[:2]
    a, b = (list(labels).index(id_) for id_ in (first, second))
    ahead, behind, pulls = 0.0, 0.0, defaultdict[str, float](float)
    for vote in decision.predictions:
        own = dict(zip(vote.ranking.alternative_ids, places(vote.ranking), strict=True))
        lead = own.get(second, len(labels)) - own.get(first, len(labels))
        ahead, behind = ahead + vote.weight * (lead > 0), behind + vote.weight * (lead < 0)
        gaps = {one.attribute: one.utilities[a] - one.utilities[b] for one in vote.contributions}
        whole = sum(map(abs, gaps.values())) or 1.0
        for name, gap in gaps.items():
            pulls[name] += vote.weight / total * gap / whole
    yield printable(
        f"{ahead / total:.0%} of the vote puts {labels[first]} above {labels[second]}, "
        f"and {behind / total:.0%} below."
    )
    pair = decision.alternatives[a], decision.alternatives[b]
    rows = [
        (name or "their own answers", *(_value(one, name) for one in pair), f"{pull:+.0%}")
        for name, pull in sorted(pulls.items(), key=lambda item: -item[1])
    ]
    if rows:
        header = ("because of", labels[first], labels[second], "pull to the first")
        yield table([printable(heading) for heading in header], rows)


def _value(alternative: Alternative, name: str) -> str:
    if name in alternative.numbers:
        return f"{alternative.numbers[name]:.12g}"
    return alternative.categories.get(name, "")


def _notes(decision: pb.DecideResponse, labels: dict[str, str]) -> Iterator[str]:
    votes = decision.predictions
    if stated := [vote.voter_id for vote in votes if vote.stated]:
        yield f"By points or limits that they stated: {_named(stated)}"
    for id_, label in labels.items():
        if refusing := [vote.voter_id for vote in votes if id_ in vote.refused_ids]:
            yield f"{label} breaks the stated limits of: {_named(refusing)}"
    if own := [vote.voter_id for vote in votes if vote.source in _SOURCES]:
        yield f"Answered about this very case: {_named(own)}"
    if decision.absent_voter_ids:
        yield f"Without a model, and so without a vote: {_named(decision.absent_voter_ids)}"
    if far := [labels[id_] for id_ in decision.out_of_range_ids]:
        yield f"Far from anything that voters were asked about: {', '.join(far)}"
    if decision.outcome.approximate:
        yield "The search was cut short, so a better ranking may exist."
    if decision.voters_to_ask:
        yield f"Not yet {decision.confidence:.1%} sure. Ask: {', '.join(decision.voters_to_ask)}"
    elif decision.confidence and not decision.settled:
        yield f"Not {decision.confidence:.1%} sure, and no voter's answers would make it so."


def _named(voter_ids: Sequence[str]) -> str:
    shown = [voter_id for voter_id in voter_ids if voter_id][:_MOST_NAMED]
    more = len(voter_ids) - len(shown)
    return ", ".join(shown + [f"{more:,} {'more' if shown else 'anonymous'}"] * (more > 0))


def _votes(decision: pb.DecideResponse, labels: dict[str, str]) -> str:
    rows = []
    for vote in decision.predictions:
        placed = zip(places(vote.ranking), vote.ranking.alternative_ids, strict=True)
        tiers = groupby(placed, lambda pair: pair[0])
        ranking = " > ".join(" = ".join(labels[id_] for _, id_ in tier) for _, tier in tiers)
        source = _SOURCES.get(vote.source, "model") + ", as stated" * vote.stated
        name = vote.voter_id or "(anonymous)"
        rows.append((name, source, ranking, f"{vote.weight:g}", f"{vote.accuracy:.0%}"))
    return table(("voter", "by", "ranking", "weight", "accuracy"), rows, left=3)
