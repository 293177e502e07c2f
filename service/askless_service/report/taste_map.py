"""The report's map of which alternatives go together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, islice
from statistics import NormalDist

import numpy as np

from askless import Ballot, Prior
from askless.names import places
from askless.text import counted
from askless.v1.elicitation_pb2 import FitPriorResponse
from askless_service.engine.arrays import Bools, Floats
from askless_service.report.markup import (
    Html,
    Names,
    chart,
    fill,
    numbered,
    paragraph,
    section,
    tag,
)

_MOST_SHOWN, _PAIRS_NAMED = 20, 5
# A correlation under this is of no interest, however sure.
_WEAK = 0.15
# The chance of finding any pair that goes together where none does.
_FALSE_ALARMS = 0.01
# Further ballots are not read for the test, which errs towards no map.
_MOST_READ = 20_000
_WIDTH, _HEIGHT, _MARGIN = 360, 300, 28
# Half the size of a dot, and of a number of two digits.
_DOT, _NUMBER = np.array([4.0, 4.0]), np.array([9.0, 7.0])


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


def _effective_voters(ballots: Iterable[Ballot], ids: Sequence[str]) -> Floats:
    """[a, b]: how many voters with known utilities would tell as much of the pair's correlation.

    Comparing an alternative with k others explains about k / (k + 2) of the variance of a voter's
    utility for it. A voter counts as the product of those two shares, as in Spearman's attenuation.
    """
    comparisons: dict[str | int, Counter[str]] = defaultdict(Counter)
    counts: dict[str | int, int] = {}
    for at, ballot in enumerate(islice(ballots, _MOST_READ)):
        voter = ballot.voter_id or at
        own, counts[voter] = comparisons[voter], ballot.count or 1
        for ranking in ballot.rankings:
            ranks = places(ranking)
            tied = Counter(ranks)
            for id_, rank in zip(ranking.alternative_ids, ranks, strict=True):
                own[id_] += len(ranks) - tied[rank]
        for choice in ballot.choices:
            own.update(choice.offered_ids)
    others = np.array([[own[id_] for id_ in ids] for own in comparisons.values()])
    shares = (others / (others + 2)).reshape(-1, len(ids))
    return np.asarray(shares.T * list(counts.values()) @ shares)


def _beyond_chance(correlations: Floats, voters: Floats) -> Bools:
    """By Fisher's z test, with Bonferroni's correction for the number of pairs.

    Taking out each voter's average leaves independent utilities correlated by -1 / (size - 1).
    """
    size = len(correlations)
    z = NormalDist().inv_cdf(1 - _FALSE_ALARMS / (size * (size - 1) / 2))
    least = np.tanh(np.arctanh(-1 / (size - 1)) + z / np.sqrt(np.maximum(voters - 3, 1e-9)))
    return np.asarray(correlations > np.maximum(least, _WEAK))


def _shapes(points: Floats) -> list[Html]:
    """Each dot's number takes the nearest place that covers no dot and no earlier number."""
    # Boxes, as their centres and half sizes.
    taken = [(point, _DOT) for point in points]
    sides = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
    lines, texts = [], []
    for number, point in enumerate(points, 1):
        spots = (
            np.clip(point + side * (_NUMBER + gap), _NUMBER, np.array([_WIDTH, _HEIGHT]) - _NUMBER)
            for gap in range(5, _WIDTH, 8)
            for side in sides
        )
        x, y = spot = next(
            one
            for one in spots
            if all((abs(one - at) >= _NUMBER + size).any() for at, size in taken)
        )
        taken.append((spot, _NUMBER))
        edge = np.clip(point, spot - _NUMBER, spot + _NUMBER)
        lines.append(tag("line", x1=point[0], y1=point[1], x2=edge[0], y2=edge[1], class_="leader"))
        texts.append(tag("text", str(number), x=x, y=y + 4, text_anchor="middle", class_="name"))
    return [*lines, *(tag("circle", cx=x, cy=y, r=_DOT[0]) for x, y in points), *texts]


def taste_map(fit: FitPriorResponse, ballots: Iterable[Ballot], ranked: Names) -> Html:
    """`fit` is a Thurstone prior's to the `ballots`, or is empty."""
    title, known = "What goes together", set(fit.prior.alternative_ids)
    ids = [id_ for id_ in ranked if id_ in known][:_MOST_SHOWN]
    if not fit.prior.thurstone.components or len(ids) < 3:
        return section(title, "There are too few ballots to tell.")
    correlations = _correlations(fit.prior, ids)
    clear = _beyond_chance(correlations, _effective_voters(ballots, ids))
    pairs = [pair for pair in combinations(range(len(ids)), 2) if clear[pair]]
    source = f"This is estimated from the ballots of {counted(fit.ballots_used, 'voter')}"
    source += f", for the leading {len(ids)}." if len(ids) < len(ranked) else "."
    if not pairs:
        verdict = "No two alternatives are liked by the same voters more than chance would explain."
        return section(title, f"{verdict} {source}")
    pairs.sort(key=lambda pair: -correlations[pair])
    points, share = _positions(correlations)
    explanation = (
        f"Alternatives that lie close are liked by the same voters. {source} The map holds"
        f" {share:.0%} of how voters differ."
    )
    names = [ranked[id_] for id_ in ids]
    key = tag("ul", *(tag("li", numbered(at, name)) for at, name in enumerate(names, 1)))
    drawing = chart("A map of the alternatives, by number.", _WIDTH, _HEIGHT, _shapes(points))
    closest = [
        tag("li", fill("{} with {} ({})", names[a], names[b], f"{correlations[a, b]:.2f}"))
        for a, b in pairs[:_PAIRS_NAMED]
    ]
    return section(
        title,
        explanation,
        tag("div", drawing, key, class_="map"),
        paragraph("The strongest correlations that chance would not explain:"),
        tag("ul", *closest, class_="pairs"),
    )
