"""The report's account of what each attribute is worth to the average voter."""

from collections.abc import Sequence

from askless import Poll
from askless.text import counted
from askless.v1.poll_pb2 import Effect, Interaction, VoterModel
from askless_service.engine.fitting.schedule import FEWEST_BALLOTS
from askless_service.report.markup import (
    Html,
    bar,
    fill,
    joined,
    paragraph,
    quoted,
    section,
    stacked,
    table,
    tag,
)
from askless_service.report.wording import interval, listed, quantities

# An attribute is named with the most important one if it has this share of its importance.
_ABOUT_AS_MUCH = 0.8
# From a 90% interval to a 99% one. A sentence states a finding, and there are many levels to try.
_WIDENING = 1.57


def effects(voter: VoterModel, voters: int, poll: Poll) -> Html:
    """`voter` is the average of so many `voters`."""
    title = "What matters to the average voter"
    levels = [level for effect in voter.effects for level in effect.levels]
    if not levels:
        return section(title, f"There is no model yet. It needs {FEWEST_BALLOTS} voters.")
    reach = max(max(-level.low, level.high) for level in levels)
    by_importance = sorted(voter.effects, key=lambda effect: -effect.importance)
    explanation = (
        f"This is estimated from the answers of {counted(voters, 'voter')}. 100 points lie between"
        " the best and the worst alternative that the attributes allow. Categories are measured"
        " against the average one, and numbers against the least. Where voters disagree, their"
        " likes cancel out in the average."
    )
    numeric = {one.name for one in poll.attributes if not one.categories}
    return tag(
        "section",
        tag("h2", title),
        paragraph(_most_important(by_importance), kind="verdict"),
        paragraph(explanation),
        *(_described(effect, reach) for effect in by_importance if effect.levels),
        *(paragraph(_interaction(one, numeric), kind="group") for one in voter.interactions),
    )


def _is_clear(effect: Effect) -> bool:
    """Whether two of its levels' 99% intervals lie apart."""
    lows = [one.points + _WIDENING * (one.low - one.points) for one in effect.levels]
    highs = [one.points + _WIDENING * (one.high - one.points) for one in effect.levels]
    return bool(lows) and max(lows) > min(highs)


def _most_important(by_importance: Sequence[Effect]) -> str:
    if not (clear := list(filter(_is_clear, by_importance))):
        return "The answers so far show no attribute that clearly matters to the average voter."
    most = [one for one in clear if one.importance >= _ABOUT_AS_MUCH * clear[0].importance]
    return fill(
        "{} {} most, with about {} of the 100 points{}.",
        listed([quoted(one.attribute) for one in most]),
        "matters" if len(most) == 1 else "matter",
        f"{sum(one.importance for one in most):.0f}",
        " between them" * (len(most) > 1),
    )


def _signed(points: float) -> str:
    return f"{round(points):+}" if round(points) else "0"


def _described(effect: Effect, reach: float) -> Html:
    levels = effect.levels
    texts = [level.category for level in levels]
    names = list(map(quoted, texts if any(texts) else quantities([one.number for one in levels])))
    rows = [
        [
            joined("", [name, bar(level.points, (level.low, level.high), (-reach, reach))]),
            stacked(_signed(level.points), interval(level.low, level.high, _signed)),
        ]
        for name, level in zip(names, levels, strict=True)
    ]
    points = [level.points for level in levels]
    sentence = "The answers show no clear preference."
    if _is_clear(effect):
        sentence = fill(
            "Voters like {} best and {} least, which is a difference of about {}.",
            names[points.index(max(points))],
            names[points.index(min(points))],
            counted(round(max(points) - min(points)), "point"),
        )
    return tag(
        "article",
        tag("h3", quoted(effect.attribute)),
        paragraph(sentence, kind="group"),
        table(["", stacked("Points", "90% interval")], rows, "effects"),
    )


def _interaction(interaction: Interaction, numeric: set[str]) -> Html:
    parts = []
    for name, at in zip(interaction.attributes, (0, 2), strict=True):
        values = interaction.values[at : at + 2]
        parts += [name, *(quantities(list(map(float, values))) if name in numeric else values)]
    return fill(
        "Going from {1} to {2} in {0} is worth about {6} {7} when {3} is {5} than when it is {4}.",
        *map(quoted, parts),
        counted(round(abs(interaction.points)), "point"),
        "more" if interaction.points > 0 else "less",
    )
