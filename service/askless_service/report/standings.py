"""The report's first section: the headline, and each alternative's score, place and chance."""

from askless.names import places, short_name
from askless.text import counted
from askless.v1.decision_pb2 import Standing, TallyResponse
from askless.v1.target_pb2 import SCOPE_POPULATION, Rule
from askless_service.report.headline import chances_of, headline, in_doubt
from askless_service.report.markup import (
    Html,
    Names,
    bar,
    fill,
    joined,
    numbered,
    paragraph,
    stacked,
    table,
    tag,
)
from askless_service.report.wording import amounts, chance, interval

# As in report.css, which folds the rest away on a screen.
_ROWS_IN_VIEW = 25
_BY_ORDER = "A score only counts the alternatives ranked lower, and says nothing of by how much."
# For each rule, the heading of its scores and what they mean.
_SCORES = {
    "borda": (
        "Points",
        "The rule is Borda: each voter gives an alternative one point for every other that they"
        " rank lower, and half a point for every one that they rank neither lower nor higher.",
    ),
    "plurality": (
        "Votes",
        "The rule is plurality: each voter's vote goes to their first choice, or is split among"
        " several.",
    ),
    "copeland": (
        "Net wins",
        "The rule is Copeland: a score is the head-to-head contests won, less those lost.",
    ),
    "schulze": (
        "Ranked above",
        f"The rule is Schulze, which follows the strongest chains of head-to-head wins."
        f" {_BY_ORDER}",
    ),
    "kemeny": (
        "Ranked above",
        f"The rule is Kemeny: the ranking that agrees with the most preferences. {_BY_ORDER}",
    ),
    "instant-runoff": (
        "Ranked above",
        "The rule is instant runoff: the one with the fewest first choices goes out, round by"
        f" round. {_BY_ORDER}",
    ),
    "stv": (
        "Votes",
        "The rule is the single transferable vote. A score is the votes held when elected or"
        " excluded, so scores come from different rounds.",
    ),
}


def place_range(standing: Standing) -> str:
    return "–".join(
        f"{end:,}" for end in dict.fromkeys((standing.best_place, standing.worst_place))
    )


def result(tally: TallyResponse, wider: TallyResponse | None, ranked: Names) -> Html:
    """`wider` is the same count for a population, which gives a certain one its intervals."""
    doubts = wider or tally
    if not (doubts.outcome.win_probabilities and in_doubt(doubts, doubts)):
        doubts = TallyResponse()
    title = [tag("h2", "Result"), tag("mark", "Estimated") if in_doubt(tally, tally) else ""]
    heading, meaning = _SCORES[short_name(Rule, tally.rule)]
    fold = []
    if len(ranked) > _ROWS_IN_VIEW:
        fold = [tag("input", type="checkbox", id="all")]
        fold.append(tag("label", f"Show all {len(ranked):,}", for_="all"))
    return tag(
        "section",
        tag("header", *title),
        paragraph(headline(tally, ranked), kind="verdict"),
        paragraph(_condorcet(tally, ranked), _meaning_of_doubt(tally, doubts)),
        _table(tally, doubts, ranked, heading),
        *fold,
        paragraph(meaning, *_notes(tally)),
    )


def _table(tally: TallyResponse, doubts: TallyResponse, ranked: Names, heading: str) -> Html:
    scores, standings = tally.outcome.scores, {one.alternative_id: one for one in doubts.standings}
    prize, chances = chances_of(doubts.outcome, doubts, doubts.top_k)
    ends = [
        0,
        *scores.values(),
        *(end for one in standings.values() for end in (one.low, one.high)),
    ]
    scale = min(ends), max(ends)
    written = amounts(scores.values(), rough=tally.estimated_share > 0)
    roughly = amounts(ends, rough=True)
    rows: list[list[str]] = []
    for place, (id_, name) in zip(places(tally.outcome.ranking), ranked.items(), strict=True):
        one, score = standings.get(id_, Standing()), scores[id_]
        figure = "≈" * (tally.estimated_share > 0) + written(score)
        first = joined("", [numbered(place, name), bar(score, (one.low, one.high), scale)])
        rows.append([first, stacked(figure, interval(one.low, one.high, roughly))])
        if standings:
            rows[-1] += [place_range(one), chance(chances.get(id_, 0))]
    header = ["Alternative", heading]
    if standings:
        header = [
            "Alternative",
            stacked(heading, "90% interval"),
            "Likely place",
            f"Chance {prize}",
        ]
    return table(header, rows, "result")


def _condorcet(tally: TallyResponse, ranked: Names) -> str:
    if not (winner := tally.condorcet_winner_id) or len(ranked) == 1:
        return ""
    beats = "beats every other head to head"
    if tally.estimated_share:
        beats = "is estimated to beat every other head to head"
    elif in_doubt(tally, tally) or not tally.outcome.win_probabilities:
        beats += " in these ballots"
    return fill("{} {}.", ranked[winner], beats)


def _meaning_of_doubt(tally: TallyResponse, doubts: TallyResponse) -> str:
    counting = "Only what voters said is counted."
    if share := tally.estimated_share:
        counting = (
            f"Of voters' preferences between pairs, {chance(share)} were never asked and are"
            " estimated."
        )
    if not doubts.standings:
        return counting
    if doubts.scope == SCOPE_POPULATION:
        return (
            f"{counting} The intervals, likely places and chances are for a wider population, if"
            " these voters are a random sample of it."
        )
    return (
        f"{counting} The intervals, likely places and chances are for these voters, had they been"
        " asked everything."
    )


def _notes(tally: TallyResponse) -> list[str]:
    notes = []
    if count := tally.unfinished_sessions:
        notes.append(f"The count includes {counted(count, 'unfinished session')}.")
    if count := len(tally.uncompared_ids):
        last = "one" if count == 1 else f"{count:,}"
        notes.append(f"No ballot compares the last {last} with any other.")
    if tally.outcome.approximate:
        notes.append("The search was cut short, so a better ranking may exist.")
    return notes
