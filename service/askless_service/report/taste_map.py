"""The report's map of which alternatives go together."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from askless import Prior
from askless_service.engine.arrays import Floats
from askless_service.report.markup import Html, chart, section, shorten, tag

_MOST_SHOWN, _PAIRS_NAMED, _LABEL_LENGTH = 20, 3, 22
# With no correlation above this, a map would only magnify noise.
_WEAK = 0.15
_WIDTH, _HEIGHT, _MARGIN = 760, 440, np.array([90, 36])
_LETTER_WIDTH, _LINE_HEIGHT = 7.5, 16


def _correlations(prior: Prior, ids: Sequence[str]) -> Floats:
    """Across voters, of each utility less the voter's average over `ids`, as only gaps are known.

    A mixture's covariance is that within its components plus that between their means.
    """
    numbers = {id_: at for at, id_ in enumerate(prior.alternative_ids)}
    at, parts = [numbers[id_] for id_ in ids], prior.thurstone.components
    weights = np.array([part.weight for part in parts])
    weights /= weights.sum()
    means = np.array([part.means for part in parts])[:, at]
    covariance = np.zeros((len(at), len(at)))
    for weight, offset, part in zip(weights, means - weights @ means, parts, strict=True):
        rows = np.array([offset, *(np.array(factor.loadings)[at] for factor in part.factors)])
        covariance += weight * (rows.T @ rows + np.diag(np.array(part.variances)[at]))
    centring = np.eye(len(at)) - 1 / len(at)
    covariance = centring @ covariance @ centring
    deviations = np.sqrt(np.diag(covariance))
    return np.asarray(covariance / np.outer(deviations, deviations))


def _positions(correlations: Floats) -> tuple[Floats, float]:
    """The two principal components, on one scale in pixels, and their share of the variance."""
    values, vectors = np.linalg.eigh(correlations)
    points = vectors[:, :-3:-1] * np.sqrt(np.maximum(values[:-3:-1], 1e-12))
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    middle = np.array([_WIDTH, _HEIGHT]) / 2
    scale = np.min((middle - _MARGIN) / np.maximum(points.max(axis=0), 1e-9))
    return middle + scale * points, float(values[-2:].sum() / values.sum())


def _shapes(points: Floats, labels: Sequence[str]) -> list[Html]:
    """Each label takes the nearest place that covers no dot and no earlier label."""
    # Boxes, as their centres and half sizes.
    taken = [(point, np.array([5.0, 5.0])) for point in points]
    lines, texts = [], []
    for point, label in zip(points, labels, strict=True):
        text = shorten(label, _LABEL_LENGTH)
        half = np.array([_LETTER_WIDTH * len(text), _LINE_HEIGHT]) / 2
        spots = [
            np.clip(point + side * (half + gap), half, np.array([_WIDTH, _HEIGHT]) - half)
            for gap in range(8, _HEIGHT, _LINE_HEIGHT)
            for side in np.array([(1, 0), (-1, 0), (0, -1), (0, 1)])
        ]
        free = (s for s in spots if all((abs(s - at) >= half + size).any() for at, size in taken))
        x, y = spot = next(free, spots[0])
        taken.append((spot, half))
        edge = np.clip(point, spot - half, spot + half)
        lines.append(tag("line", x1=point[0], y1=point[1], x2=edge[0], y2=edge[1], class_="leader"))
        texts.append(tag("text", text, x=x, y=y + 4, text_anchor="middle", class_="name"))
    return [*lines, *(tag("circle", cx=x, cy=y, r=5) for x, y in points), *texts]


def taste_map(prior: Prior | None, ranked: Mapping[str, str]) -> Html:
    """`ranked` maps ids to labels, best first."""
    title = "What goes together"
    known = set(prior.alternative_ids if prior else ())
    ids = [id_ for id_ in ranked if id_ in known][:_MOST_SHOWN]
    if not prior or not prior.thurstone.components or len(ids) < 3:
        return section(title, "There are too few ballots to tell.")
    labels, correlations = [ranked[id_] for id_ in ids], _correlations(prior, ids)
    pairs = [pair for pair in combinations(range(len(ids)), 2) if correlations[pair] > _WEAK]
    scope = f" These are the leading {len(ids)}." if len(ids) < len(ranked) else ""
    if not pairs:
        return section(title, f"No two alternatives are clearly liked by the same voters.{scope}")
    pairs.sort(key=lambda pair: -correlations[pair])
    points, share = _positions(correlations)
    explanation = (
        "Alternatives that lie close are liked by the same voters. This is an estimate, from a"
        f" model of the ballots, and the map holds {share:.0%} of how that model's voters differ."
    )
    closest = "; ".join(
        f"{labels[a]} with {labels[b]} ({correlations[a, b]:.2f})" for a, b in pairs[:_PAIRS_NAMED]
    )
    drawing = chart("A map of the alternatives.", _WIDTH, _HEIGHT, _shapes(points, labels))
    return section(title, explanation + scope, drawing, tag("p", f"Most correlated: {closest}."))
