"""Fits the camps by L-BFGS on the voters' EP evidence, under a weak prior.

A camp's mean is κ m and the covariance's root κ diag(s) (I + B), where κ says how decisive the
voters are. Each log s is drawn toward the default's, so bends start small, and the symmetric B
toward zero, so correlations must be earned. The m lie around a centre, which has the default's
variances but heavy tails.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

from askless_service.engine.arrays import Floats
from askless_service.engine.voters.likelihood import CampLikelihood, Slopes
from askless_service.engine.voters.population import LONERS, Population

# Prior precisions. Those of log κ and of B grow with the columns, because every parameter that is
# fitted explains some noise away. An entry of B is held tighter for each bend that it joins.
_PULL_ON_SCALES = 2.0
_PULL_ON_KAPPA, _PULL_ON_CORRELATIONS, _PULL_ON_BENDS = 0.5, 4.0, 10.0
# One of several camps is expected to have this share of the deviation that one alone would.
TIGHTER = 0.6
# The camps' means then have the rest of that variance. Their centre has these degrees of freedom.
_APART, _TAILS = 0.8, 2
# The prior of the shares counts as so many voters, and loners are never fewer than this.
_PSEUDO_VOTERS, _FEWEST_LONERS = 8.0, 0.02
# No trial step takes log κ or a log s further than this from the default's, or B beyond this.
_WIDEST, _MOST_MIXED = 5.0, 0.99
# No mean is taken to be known to better than a ten-thousandth of κ.
_MOST_KNOWN = 1e8
# The fit has converged once no parameter is more than about this many standard errors off, or a
# step gains less log likelihood than this, which is about what EP's tolerance blurs.
_TOLERANCE, _LEAST_GAIN = 0.5, 0.2


class Summit(NamedTuple):
    """`log_evidence` is the population's by Laplace's method, to which camp c costs `costs[c]`."""

    population: Population
    slopes: Slopes
    log_evidence: float
    costs: Floats
    iterations: int
    converged: bool


class _Objective:
    """Minus the log posterior, as a function of steps from `start` in rough standard errors.

    The parameters are log κ, each m, log s less the default's, B above its diagonal, and the
    logits of the shares.
    """

    def __init__(self, start: Population, likelihood: CampLikelihood) -> None:
        self._start, self._likelihood, (camps, size) = start, likelihood, start.means.shape
        default = Population.default(start.schema, start.common)
        self._usual = default.covariance_root.diagonal() * (TIGHTER if camps > 1 else 1)
        self._above, scales = np.triu_indices(size, 1), start.covariance_root.diagonal()
        kappa = float(np.exp(np.log(scales / self._usual).mean()))
        logs, mixing = np.log(scales / kappa / self._usual), start.covariance_root / scales[:, None]
        shares = start.camps.shares.clip(_FEWEST_LONERS)
        self._origin = np.r_[
            np.log(kappa), start.means.ravel() / kappa, logs, mixing[self._above], np.log(shares)
        ]
        self._cuts = np.cumsum([1, camps * size, size, len(self._above[0])])
        self._pseudo = _PSEUDO_VOTERS * np.r_[np.full(camps, (1 - LONERS) / camps), LONERS]
        bends = np.r_[start.schema.bends, np.ones(len(start.common), np.bool_)]
        tighter = np.where(bends, _PULL_ON_BENDS, 1)
        # Student's t, by one step of reweighting in each climb.
        centre, usual = start.shares @ start.means / kappa, default.mean_covariances[0].diagonal()
        self._whole = (_TAILS * usual + centre**2) / (_TAILS + 1)
        self._apart = (camps > 1) * np.square(_APART * default.covariance_root.diagonal()) + 1e-12
        self._pull = np.r_[
            _PULL_ON_SCALES + _PULL_ON_KAPPA * size,
            np.zeros(camps * size),
            np.full(size, _PULL_ON_SCALES),
            _PULL_ON_CORRELATIONS * size * np.outer(tighter, tighter)[self._above],
            np.zeros(camps + 1),
        ]
        among = np.kron(np.ones((camps, camps)), np.diag(self._whole))
        self._on_means = np.linalg.inv(among + np.diag(np.tile(self._apart, camps)))
        likelihood.forget()
        at = likelihood(shares / shares.sum(), start.means, start.covariance_root)
        self._last = np.zeros_like(self._origin), at
        self.errors = self._errors(at, kappa, scales)

    def _errors(self, at: Slopes, kappa: float, scales: Floats) -> Floats:
        """By Fisher's information, were all voters to know the same share of each variance."""
        on_means, voters = at.information.diagonal(0, 1, 2), at.members[:-1].sum() + 1e-9
        known = on_means.sum(0) * scales**2 / voters
        both = voters * np.outer(known, known)
        information = np.r_[
            both.trace() / 2,
            on_means.ravel() * kappa**2 + self._on_means.diagonal(),
            2 * both.diagonal(),
            4 * both[self._above],
            at.members / 2 + self._pseudo,
        ]
        return np.asarray(1 / np.sqrt(information + self._pull))

    def _symmetric(self, diagonal: Floats, above: Floats) -> Floats:
        matrix = np.diag(diagonal)
        matrix[self._above] = matrix.T[self._above] = above
        return matrix

    def _at(self, steps: Floats) -> tuple[float, Floats, Floats, Floats, Slopes]:
        """κ, the shares, the means, the root, and the likelihood there."""
        log_kappa, means, logs, above, logits = np.split(
            self._origin + self.errors * steps, self._cuts
        )
        kappa = float(np.exp(log_kappa[0].clip(-_WIDEST, _WIDEST)))
        scales = kappa * self._usual * np.exp(logs.clip(-_WIDEST, _WIDEST))
        root = scales[:, None] * self._symmetric(
            np.ones(len(scales)), above.clip(-_MOST_MIXED, _MOST_MIXED)
        )
        shares, means = softmax(logits).clip(1e-300), kappa * means.reshape(-1, len(scales))
        if not np.array_equal(steps, self._last[0]):
            self._last = steps.copy(), self._likelihood(shares, means, root)
        return kappa, shares, means, root, self._last[1]

    def __call__(self, steps: Floats) -> tuple[float, Floats]:
        kappa, shares, means, root, at = self._at(steps)
        by_logs, members = (at.by_root * root).sum(1), at.members + self._pseudo
        by_mixing = root.diagonal()[:, None] * at.by_root
        gradient = np.r_[
            (at.by_means * means).sum() + by_logs.sum(),
            at.by_means.ravel() * kappa,
            by_logs,
            (by_mixing + by_mixing.T)[self._above],
            members - shares * members.sum(),
        ]
        point = self._origin + self.errors * steps
        pulls, own = self._pull * point, slice(*self._cuts[:2])
        pulls[own] = self._on_means @ point[own]
        loss = pulls @ point / 2 - at.log_likelihood
        loss -= self._pseudo @ np.log(shares * _PSEUDO_VOTERS / self._pseudo)
        return float(loss), self.errors * (pulls - gradient)

    def summit(self, steps: Floats, iterations: int, converged: bool) -> Summit:
        kappa, shares, means, root, at = self._at(steps)
        # Rounding, times a very large count, could leave the errors without a Cholesky factor.
        known, directions = np.linalg.eigh(at.information)
        known = known.clip(0, _MOST_KNOWN / kappa**2)
        at = at._replace(information=directions * known[:, None] @ directions.mT)
        # Each camp's error is taken as though it were alone, so that the errors are independent.
        precisions = at.information + np.diag(1 / (self._whole + self._apart) / kappa**2)
        joint = block_diag(*at.information) * kappa**2 + self._on_means
        occam = np.linalg.slogdet(joint)[1] - np.linalg.slogdet(self._on_means)[1]
        unit, sizes = kappa * np.sqrt(self._apart), np.log1p(at.members[:-1])
        costs = np.linalg.slogdet(np.eye(len(unit)) + np.outer(unit, unit) * at.information)[1]
        costs += sizes + np.square((means - means.mean(0)) / unit).sum(1)
        _, _, on_scales, on_above, _ = np.split(
            self._errors(at, kappa, root.diagonal()), self._cuts
        )
        population = replace(
            self._start,
            shares=shares[:-1] * min((1 - _FEWEST_LONERS) / shares[:-1].sum(), 1),
            means=means,
            mean_covariances=np.linalg.inv(precisions),
            covariance_root=root,
            root_errors=root.diagonal()[:, None] * self._symmetric(on_scales, on_above),
        )
        evidence = -self(steps)[0] - (occam + sizes.sum()) / 2
        return Summit(population, at, evidence, costs / 2, iterations, converged)


def climb(start: Population, likelihood: CampLikelihood, most: int) -> Summit:
    """The most probable camps near `start`, with their errors, after at most so many steps."""
    from scipy.optimize import minimize  # Slow to import, and only a refit needs it.

    objective = _Objective(start, likelihood)
    origin = np.zeros_like(objective.errors)
    share = _LEAST_GAIN / max(abs(objective(origin)[0]), 1)
    found = minimize(
        objective,
        origin,
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": most, "gtol": _TOLERANCE, "ftol": share, "maxls": 5},
    )
    return objective.summit(found.x, found.nit, found.nit < most)
