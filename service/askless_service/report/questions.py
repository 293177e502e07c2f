"""The report's chart of questions per voter."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from askless import Poll
from askless_service.engine.arrays import Ints
from askless_service.engine.priors.uniform import log2_factorial
from askless_service.report.markup import Html, chart, section, tag

_MOST_POINTS = 30


def _sorting_bound(poll: Poll) -> float:
    """log₂ m!, where sessions sort the whole list by pairs. Elsewhere it is no yardstick, so 0."""
    settings = poll.settings
    sorts = not (settings.goal.ListFields() or settings.subset_size or poll.attributes)
    if not sorts or poll.HasField("target") or settings.choices_per_question > 2:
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
    left, right, top, bottom = 36, 396, 12, 170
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
    return chart(description, 400, 200, shapes)
