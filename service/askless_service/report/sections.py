"""The report's tables and its chart of questions. `ranked` maps ids to labels, best first."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, pairwise

import numpy as np

from askless import Poll
from askless.names import places
from askless.v1.decision_pb2 import COUNTING_ESTIMATED, TallyResponse
from askless.v1.poll_pb2 import Effect, VoterModel
from askless_service.engine.arrays import Ints
from askless_service.engine.fitting.schedule import FEWEST_BALLOTS
from askless_service.engine.priors.uniform import log2_factorial
from askless_service.report.markup import (
    Html,
    chart,
    section,
    shorten,
    span_bar,
    table,
    tag,
    track,
)

_ROWS_IN_VIEW, _MATRIX_SIZE, _WINNERS_NAMED, _MOST_POINTS = 25, 20, 5, 30


def _numbered(number: int, label: str) -> Html:
    return tag("span", tag("small", str(number)), tag("bdi", label))


def _shares(tally: TallyResponse) -> dict[tuple[str, str], float]:
    """Of all voters, the share that prefers the first of a pair to the second."""
    forward = {(pair.first_id, pair.second_id): pair.share for pair in tally.shares}
    return forward | {(pair.second_id, pair.first_id): pair.reverse_share for pair in tally.shares}


def _lead(ahead: float, behind: float, voters: int) -> str:
    """The difference of two shares, with a 95% interval for a random sample of voters.

    Half a voter more on each side and one who abstains keep a unanimous few from seeming certain.
    """
    size = voters + 2
    p, q = (ahead * voters + 0.5) / size, (behind * voters + 0.5) / size
    error = 1.96 * math.sqrt((p + q - (p - q) ** 2) / size)
    return f"{round(100 * (ahead - behind)):+} ± {100 * error:.0f}"


def _verdict(tally: TallyResponse, ranked: Mapping[str, str]) -> str:
    winners = [ranked[id_] for id_ in tally.outcome.winner_ids]
    if not winners:
        return "No ballot compares any alternatives, so none wins."
    if (seats := tally.outcome.seats) > 1:
        named = (
            ", ".join(winners) if len(winners) <= _WINNERS_NAMED else f"the first {len(winners):,}"
        )
        if len(winners) > seats:
            return f"A lot decides which {seats:,} of these are elected: {named}."
        return f"Elected: {named}."
    if len(winners) > _WINNERS_NAMED:
        return f"{len(winners):,} alternatives tie for first place."
    if len(winners) > 1:
        return f"{', '.join(winners[:-1])} and {winners[-1]} tie for first place."
    condorcet = tally.condorcet_winner_id
    if not condorcet or len(ranked) == 1:
        return f"{winners[0]} wins."
    who = "and" if condorcet in tally.outcome.winner_ids else f"but {ranked[condorcet]}"
    return f"{winners[0]} wins, {who} beats every other head to head."


def _uncertainty(tally: TallyResponse) -> tuple[str, dict[str, str], str]:
    """A column's heading, its cells by id, and what it means."""
    outcome, shares = tally.outcome, _shares(tally)
    if tally.counting == COUNTING_ESTIMATED:
        chances = {id_: f"{chance:.0%}" for id_, chance in outcome.win_probabilities.items()}
        heading = "Chance of a seat" if outcome.seats > 1 else "Chance to win"
        meaning = (
            f"{tally.estimated_share:.0%} of voters' pairwise preferences were never asked and are"
            f" estimated. The {heading.lower()} is that of winning had they all been asked."
        )
        return heading, chances, meaning
    leads = {
        a: _lead(shares[a, b], shares[b, a], outcome.voter_count)
        for a, b in pairwise(outcome.ranking.alternative_ids)
        if (a, b) in shares
    }
    meaning = (
        "Only what voters said is counted. A lead is the head-to-head margin in percentage points."
        " Its ± is a 95% interval for the wider population, if these voters are a random sample."
    )
    return "Lead over the next", leads, meaning


def result(tally: TallyResponse, ranked: Mapping[str, str], rule: str) -> Html:
    outcome, (heading, cells, meaning) = tally.outcome, _uncertainty(tally)
    least = min(0, *outcome.scores.values())
    spread = max(0, *outcome.scores.values()) - least or 1
    header = ["Alternative", "", "Score", heading]
    rows = [
        [
            _numbered(place, label),
            track(span_bar(-least / spread, (outcome.scores[id_] - least) / spread)),
            f"{outcome.scores[id_]:,.1f}",
            cells.get(id_, ""),
        ]
        for place, (id_, label) in zip(places(outcome.ranking), ranked.items(), strict=True)
    ]
    name = "the single transferable vote" if rule == "stv" else rule.replace("-", " ").capitalize()
    notes = [f"The rule is {name}.", meaning]
    if tally.unfinished_sessions:
        notes.append(f"Unfinished sessions counted: {tally.unfinished_sessions:,}.")
    if tally.uncompared_ids:
        notes.append(f"No ballot compares the last {len(tally.uncompared_ids):,} with any other.")
    if outcome.approximate:
        notes.append("The search was cut short, so a better ranking may exist.")
    content = [table(header, rows[:_ROWS_IN_VIEW], "result"), tag("p", " ".join(notes))]
    if rest := rows[_ROWS_IN_VIEW:]:
        summary = tag("summary", f"The other {len(rest):,}")
        content.insert(1, tag("details", summary, table(header, rest, "result")))
    verdict = tag("p", _verdict(tally, ranked), class_="verdict")
    return tag("section", tag("h2", "Result"), verdict, *content)


def matrix(tally: TallyResponse, ranked: Mapping[str, str]) -> Html:
    shares, shown = _shares(tally), list(islice(ranked, _MATRIX_SIZE))

    def cell(a: str, b: str) -> str:
        if a == b:
            return ""
        margin = shares[a, b] - shares[b, a]
        colour = f"rgb(var({'--wins' if margin > 0 else '--loses'})/{0.7 * abs(margin) ** 0.7:.2f})"
        return tag("span", f"{100 * shares[a, b]:.0f}", style=f"background:{colour}")

    rows = [
        [_numbered(at, shorten(ranked[a], 28)), *(cell(a, b) for b in shown)]
        for at, a in enumerate(shown, 1)
    ]
    explanation = (
        "The percentage of voters who prefer the row to the column: blue where it wins, and orange"
        " where it loses. Opposite cells add up to under 100 where voters tie them or do not say."
    )
    if len(shown) < len(ranked):
        explanation += f" These are the leading {len(shown)}."
    header = ["", *(str(at) for at in range(1, len(shown) + 1))]
    return section("Head to head", explanation, table(header, rows, "matrix"))


def effects(voter: VoterModel) -> Html:
    title = "What matters to the average voter"
    levels = [level for effect in voter.effects for level in effect.levels]
    if not levels:
        return section(
            title, f"There is no model yet. It needs {FEWEST_BALLOTS} voters, and a refit."
        )
    reach = 2 * max(max(-level.low, level.high) for level in levels) or 1

    def describe(effect: Effect) -> Html:
        rows = [
            [
                level.category or f"{level.number:,.6g}",
                track(
                    span_bar(0.5, 0.5 + level.points / reach),
                    span_bar(0.5 + level.low / reach, 0.5 + level.high / reach, "interval"),
                ),
                f"{round(level.points):+}",
                f"{round(level.low):+} to {round(level.high):+}",
            ]
            for level in effect.levels
        ]
        name = f"{effect.attribute} (importance {effect.importance:.0f})"
        return table([name, "", "Points", "90% interval"], rows, "effects")

    explanation = (
        "100 points lie between the best and the worst alternative that the attributes allow."
        " Categories are measured against the average one, and numbers against the least."
    )
    by_importance = sorted(voter.effects, key=lambda effect: -effect.importance)
    return section(title, explanation, *map(describe, by_importance))


def _sorting_bound(poll: Poll) -> float:
    """log₂ m!, where sessions sort the whole list by pairs. Elsewhere it is no yardstick, so 0."""
    settings = poll.settings
    sorts = not (settings.goal.ListFields() or settings.subset_size or poll.attributes)
    if not sorts or settings.choices_per_question > 2:
        return 0
    return log2_factorial(len(poll.alternatives))


def questions(counts: Sequence[int], poll: Poll) -> Html:
    title = "Questions per voter"
    if not counts:
        return section(title, "No ballot came from a session, so there are no questions to count.")
    explanation = f"Sessions took {np.mean(counts):.1f} questions on average."
    if bound := _sorting_bound(poll):
        explanation += f" A sort that learns nothing from voters averages at least {bound:.1f}."
    if len(counts) == 1:
        return section(title, explanation)
    groups = np.array_split(np.array(counts), min(_MOST_POINTS, max(2, len(counts) // 5)))
    explanation += " The line follows the average, and the band holds the middle 80%."
    return section(title, explanation, _trend(groups, bound))


def _trend(groups: Sequence[Ints], bound: float) -> Html:
    """Each group of consecutive sessions is one point."""
    left, right, top, bottom = 44, 750, 12, 230
    sizes = np.array([len(group) for group in groups])
    xs = left + (right - left) * (sizes.cumsum() - sizes / 2) / sizes.sum()
    lows, highs = np.transpose([np.percentile(group, [10, 90]) for group in groups])
    means = [group.mean() for group in groups]
    step = math.ceil(max(*highs, *means, bound, 1) * 1.05 / 4)

    def y(count: float) -> float:
        return bottom - (bottom - top) * count / (4 * step)

    def points(counts: Iterable[float]) -> list[str]:
        return [f"{x:.1f},{y(count):.1f}" for x, count in zip(xs, counts, strict=True)]

    shapes = []
    for count in range(0, 5 * step, step):
        shapes.append(tag("line", x1=left, x2=right, y1=y(count), y2=y(count), class_="grid"))
        shapes.append(tag("text", f"{count:,}", x=left - 8, y=y(count) + 4, text_anchor="end"))
    shapes += [
        tag("polygon", points=" ".join(points(highs) + points(lows)[::-1]), class_="band"),
        tag("polyline", points=" ".join(points(means)), class_="trend"),
        tag("text", "First session", x=left, y=bottom + 20),
        tag("text", f"Session {sizes.sum():,}", x=right, y=bottom + 20, text_anchor="end"),
    ]
    if bound:
        shapes.append(tag("line", x1=left, x2=right, y1=y(bound), y2=y(bound), class_="bound"))
        shapes.append(tag("text", "Without learning", x=right, y=y(bound) - 6, text_anchor="end"))
    description = f"From {means[0]:.1f} questions at first to {means[-1]:.1f} lately."
    return chart(description, 760, 260, shapes)
