"""What is believed of a poll's voters before any one of them answers."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.inference.sites import SLIP
from askless_service.engine.lazy import cached_property
from askless_service.engine.voters.attributes import Schema
from askless_service.engine.voters.inference import NOISE
from askless_service.engine.voters.model import Model
from askless_service.engine.voters.terms import features_with, terms_of

# The levels of a careful voter's noise in one comparison. With the default weights they get 98%,
# 92%, 82% and 69% of random pairs right. The last is sharp, but has slips of the finger.
LEVELS = np.array([0.25, 1.0, 2.5, 6.0, 0.5])
SLIPS = np.array([False, False, False, False, True])
# Before any ballot: the share of voters at each level and last of those who answer at random, and
# the share of voters with no term of their own, with one, and so on.
LEVEL_SHARES = np.array([0.25, 0.36, 0.15, 0.03, 0.12, 0.09])
TERM_COUNT_SHARES = np.array([0.65, 0.25, 0.075, 0.025])
# Before any ballot, a voter's own term has this deviation beside all the rest of their utility.
TERM_SIZE = 0.8
# Each camp costs every voter's model more runs of EP, and each common term one more column.
MOST_CAMPS, MOST_COMMON = 6, 8
# The share of loners, who are in no camp, where nothing is known of it.
LONERS = 0.05

# Before any ballot: the standard deviation, in units of a comparison's noise, of the utility that
# voters share and of a voter's own; and how large a bend is beside a straight effect in each.
_SHARED, _OWN = 2.0, 2.0
_SHARED_BEND, _OWN_BEND = 0.1, 0.07
# The same for a term that is common to all voters.
_SHARED_TERM, _OWN_TERM = 1.0, 0.2
# What other voters have is likelier, as though the default terms had been seen so many times. This
# share stays with the default, so that a term which nobody has had can still be found.
_TERM_PSEUDO_COUNTS, _UNPOOLED = 4.0, 0.2
# A newcomer's model and the average one have so many of the commonest own terms.
_USUAL_TERMS = 8


class Camps(NamedTuple):
    """The weights of a new voter: N(means[c], roots[c] roots[c]ᵀ) with the chance `shares[c]`."""

    shares: Floats
    means: Floats
    roots: Floats


class Slabs(NamedTuple):
    """A voter's own term is term k with the chance `shares[k]`, and then has this normal weight."""

    shares: Floats
    means: Floats
    deviations: Floats


@dataclass(frozen=True, eq=False)
class Population:
    """Weights on the schema's columns and the `common` terms, as fitted on so many `voters`.

    The share `shares[c]` of voters have N(μ, L Lᵀ), where L is `covariance_root` and μ is
    N(means[c], mean_covariances[c]). The rest are loners. `root_errors` holds a standard error for
    each entry of L, and `misfit` is the variance of utility that all share and no weights express.

    `term_sums` has three rows: how many voters have each term as their own, and the sums of its
    weights and of their squares. Any term's weight is about `term_size` times the `scale`.
    `asked` has the least and the greatest value that each of the schema's columns took in a pair.
    """

    schema: Schema
    common: Ints
    shares: Floats
    means: Floats
    mean_covariances: Floats
    covariance_root: Floats
    root_errors: Floats
    level_shares: Floats
    term_count_shares: Floats
    term_sums: Floats
    asked: Floats
    term_size: float = TERM_SIZE
    misfit: float = 0.0
    voters: float = 0.0

    @classmethod
    def default(cls, schema: Schema, common: Ints | None = None) -> Self:
        """For a poll with no ballots: no direction is favoured, and effects are nearly straight."""
        common = np.zeros(0, np.int64) if common is None else common
        varying = sum(each.is_scale or each.categories > 1 for each in schema.attributes)
        share, terms = 1 / np.sqrt(max(varying, 1)), np.ones(len(common))
        own = share * _OWN * np.r_[np.where(schema.bends, _OWN_BEND, 1), _OWN_TERM * terms]
        shared = np.r_[np.where(schema.bends, _SHARED_BEND, 1), _SHARED_TERM * terms]
        most = max(len(each.levels) for each in schema.attributes)
        declared = schema.features(
            np.array([np.resize(a.levels, most) for a in schema.attributes]).T
        )
        return cls(
            schema,
            common,
            shares=np.ones(1),
            means=np.zeros((1, len(own))),
            mean_covariances=np.diag(np.square(share * _SHARED * shared))[None],
            covariance_root=np.diag(own),
            root_errors=np.diag(own / 2),
            level_shares=LEVEL_SHARES,
            term_count_shares=TERM_COUNT_SHARES,
            term_sums=np.zeros((3, len(terms_of(schema)))),
            asked=np.array([declared.min(0), declared.max(0)]),
        )

    @property
    def columns(self) -> int:
        return len(self.covariance_root)

    @property
    def nbytes(self) -> int:
        """With all that is worked out from it."""
        return (
            3 * self.mean_covariances.nbytes
            + 5 * self.root_errors.nbytes
            + 2 * self.term_sums.nbytes
        )

    def features(self, values: Floats) -> Floats:
        return features_with(self.schema, self.common, values)

    @cached_property
    def scale(self) -> float:
        """The root mean square of a voter's utility, where values are uniform."""
        squares = self.means**2 + self.mean_covariances.diagonal(0, 1, 2)
        squares = np.average(squares, 0, self.shares) + np.square(self.covariance_root).sum(1)
        variances = np.ones(self.columns)
        for first, each in zip(self.schema.starts, self.schema.attributes, strict=False):
            if not each.is_scale:
                width = max(each.categories, 1)
                variances[first : first + width] = (width > 1) / width
        return math.sqrt(squares @ variances) or math.hypot(_SHARED, _OWN)

    @cached_property
    def camps(self) -> Camps:
        """The camps with their errors, and last the loners: the default, on this one's scale."""
        default = Population.default(self.schema, self.common)
        loner = np.sqrt(default.covariance_root**2 + default.mean_covariances)
        within = self.covariance_root @ self.covariance_root.T + self.mean_covariances
        return Camps(
            np.r_[self.shares, max(1 - self.shares.sum(), 0)],
            np.r_[self.means, default.means],
            np.r_[np.linalg.cholesky(within), loner * self.scale / default.scale],
        )

    @cached_property
    def slabs(self) -> Slabs:
        """The default's, pooled with the terms that voters were found to have."""
        default, (counts, sums, squares) = terms_of(self.schema).shares, self.term_sums
        pooled = (counts + _TERM_PSEUDO_COUNTS * default) / (counts.sum() + _TERM_PSEUDO_COUNTS)
        means = sums / (counts + 1)
        variances = (squares + (self.term_size * self.scale) ** 2) / (counts + 1) - means**2
        return Slabs((1 - _UNPOOLED) * pooled + _UNPOOLED * default, means, np.sqrt(variances))

    @cached_property
    def newcomer(self) -> Model:
        """A voter who has answered nothing, as one Gaussian."""
        shares, means, roots = self.camps
        apart, (terms, chances) = means - shares @ means, self._usual_terms()
        covariance = np.tensordot(shares, roots @ roots.mT, 1) + shares * apart.T @ apart
        _, centres, deviations = (each[terms] for each in self.slabs)
        return self._model(covariance, chances * (deviations**2 + (1 - chances) * centres**2))

    @property
    def average(self) -> Model:
        """The mean of all voters' weights, with the error of that mean."""
        (shares, means, _), (terms, chances) = self.camps, self._usual_terms()
        apart = (means - shares @ means)[:-1]
        covariance = np.tensordot(self.shares**2, self.mean_covariances, 1)
        covariance += self.shares * apart.T @ apart / max(self.voters, 1)
        squares = (self.slabs.means**2 + self.slabs.deviations**2)[terms]
        return self._model(covariance, chances**2 * squares / self.term_sums[0, terms])

    def _usual_terms(self) -> tuple[Ints, Floats]:
        """The own terms that most voters were found to have, and a new voter's chance of each."""
        counts = self.term_sums[0]
        terms = np.argsort(-counts, kind="stable")[
            : min(_USUAL_TERMS, np.count_nonzero(counts >= 1))
        ]
        each = self.term_count_shares @ np.arange(len(self.term_count_shares))
        return terms, np.minimum(each * self.slabs.shares[terms], 1)

    def _model(self, covariance: Floats, term_variances: Floats) -> Model:
        (shares, means, _), (terms, chances) = self.camps, self._usual_terms()
        mean = np.r_[shares @ means, chances * self.slabs.means[terms]]
        root = np.diag(np.r_[np.zeros(self.columns), np.sqrt(term_variances)])
        root[: self.columns, : self.columns] = np.linalg.cholesky(covariance)
        reliability = self.level_shares[:-1].sum()
        noise, lapse = noise_and_lapse(self.level_shares[:-1] / reliability, reliability)
        terms = np.r_[self.common, terms]
        return Model(self.schema, terms, mean, root, float(noise), reliability, float(lapse))

    def widened(self, schema: Schema, common: Ints | None = None) -> "Population":
        """The same for more attributes or more `common` terms, which start as in the default."""
        numbers = {factors: k for k, factors in enumerate(terms_of(schema).factors)}
        terms = np.array([numbers.get(each, -1) for each in terms_of(self.schema).factors], int)
        kept = terms[self.common]
        default = Population.default(schema, kept[kept >= 0] if common is None else common)
        old, new = _names(self.schema, kept), _names(schema, default.common)
        sources, targets = np.array([(at, new[name]) for name, at in old.items() if name in new]).T
        unit = self.scale / default.scale

        def embedded(own: Floats, usual: Floats) -> Floats:
            found = usual.copy()
            found[..., targets[:, None], targets] = own[..., sources[:, None], sources]
            return found

        means = np.zeros((len(self.shares), default.columns))
        means[:, targets] = self.means[:, sources]
        default.term_sums[:, terms[terms >= 0]] = self.term_sums[:, terms >= 0]
        plain = sources < self.schema.columns
        default.asked[:, targets[plain]] = self.asked[:, sources[plain]]
        errors = np.repeat(unit**2 * default.mean_covariances, len(means), axis=0)
        return replace(
            self,
            schema=schema,
            common=default.common,
            means=means,
            mean_covariances=embedded(self.mean_covariances, errors),
            covariance_root=embedded(self.covariance_root, unit * default.covariance_root),
            root_errors=embedded(self.root_errors, unit * default.root_errors),
            term_sums=default.term_sums,
            asked=default.asked,
        )


def noise_and_lapse(levels: Floats, reliability: Floats) -> tuple[Floats, Floats]:
    """The variance of e and the chance of a random answer, from the chances of the `LEVELS`.

    Deviations are averaged, not variances, since mistakes grow about as the deviation does.
    """
    return NOISE * (levels @ LEVELS) ** 2, 1 - reliability * (1 - 2 * SLIP * (levels @ SLIPS))


def _names(schema: Schema, common: Ints) -> dict[tuple[int, int], int]:
    """Each column by (attribute, its number among that attribute's), or by (−1, term)."""
    plain = [(j, k) for j, width in enumerate(np.diff(schema.starts)) for k in range(width)]
    return {name: at for at, name in enumerate([*plain, *((-1, k) for k in common.tolist())])}
