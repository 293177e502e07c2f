"""The Plackett–Luce fitter beside choix, evalica and plain MM: `python -m benchmarks.luce`.

Times are process CPU time on one thread, the best of a few runs after compilation.
"""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.fitting.luce import LuceFit, fit_plackett_luce
from askless_service.engine.profile import Profile
from askless_service.engine.statements import BELOW, BESIDE
from benchmarks.meters import peak_megabytes, timed
from benchmarks.tables import heading, row

TOLERANCE = 1e-8


def fitted(profile: Profile, runs: int = 7) -> tuple[LuceFit, float]:
    fit, seconds = timed(lambda: fit_plackett_luce(profile, tolerance=TOLERANCE), runs)
    assert fit.converged
    return fit, seconds


def distance(fit: LuceFit, log_weights: Floats) -> float:
    return float(np.abs(fit.prior.log_weights - log_weights + log_weights.mean()).max())


def ranked(size: int, shown: Ints, rng: np.random.Generator, spread: float = 1) -> Ints:
    """Each row of `shown` in the order of one voter, under log weights from N(0, spread²)."""
    utilities = rng.normal(0, spread, size)[shown] + rng.gumbel(size=shown.shape)
    return np.take_along_axis(shown, np.argsort(-utilities, axis=1), axis=1)


def random_rankings(size: int, count: int, length: int, spread: float = 1) -> Ints:
    rng = np.random.default_rng(0)
    shown = np.array([rng.choice(size, length, replace=False) for _ in range(count)])
    return ranked(size, shown, rng, spread)


def random_pairs(size: int, count: int, band: int | None = None) -> Ints:
    """Rows (winner, loser), between any two alternatives or those at most `band` apart."""
    rng = np.random.default_rng(0)
    gaps = rng.integers(1, band + 1 if band else size, count)
    firsts = rng.integers(size - gaps if band else size, size=count)
    return ranked(size, np.column_stack([firsts, (firsts + gaps) % size]), rng)


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.1f} ms"


def against_peers() -> None:
    # Imported here to stay out of the processes whose memory is measured.
    import choix
    import evalica

    heading("Beside peers", ["Data", "askless", "Peer", "Its time", "Ratio", "Largest difference"])

    def compare(data: str, size: int, rankings: Ints, peer: str, run: Callable[[], Floats]) -> None:
        fit, ours = fitted(Profile.of_rankings(size, rankings))
        log_weights, theirs = timed(run, 2)
        ratio, difference = f"{theirs / ours:.0f}×", f"{distance(fit, log_weights):.0e}"
        row(data, milliseconds(ours), peer, milliseconds(theirs), ratio, difference)

    for size in (10, 100):
        rankings = random_rankings(size, 5000, 10)
        run = partial(choix.ilsr_rankings, size, rankings.tolist(), tol=TOLERANCE)
        compare(f"5,000 rankings of 10 out of {size}", size, rankings, "choix", run)

    pairs, data = random_pairs(1000, 200_000), "200,000 pairs over 1,000"
    run = partial(choix.ilsr_pairwise, 1000, pairs.tolist(), tol=TOLERANCE)
    compare(data, 1000, pairs, "choix", run)
    winners, losers = pairs.T.tolist()
    outcomes = [evalica.Winner.X] * len(pairs)

    def bradley_terry() -> Floats:
        result = evalica.bradley_terry(winners, losers, outcomes, tolerance=TOLERANCE, limit=10_000)
        return np.log(np.asarray(result.scores.sort_index(), np.float64))

    compare(data, 1000, pairs, "evalica", bradley_terry)


def million_pairs(band: int | None) -> tuple[int, float, str]:
    """Iterations, seconds and the peak memory of the process, which should be a new one."""
    threadpool_limits(1)
    fit, seconds = fitted(Profile.of_rankings(100_000, random_pairs(100_000, 1_000_000, band)), 2)
    return fit.iterations, seconds, f"peak memory {peak_megabytes():.0f} MB"


def at_scale() -> None:
    heading("At scale", ["Data", "Iterations", "Time", "Also"])
    for band in (None, 100, 10):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            iterations, seconds, memory = pool.submit(million_pairs, band).result()
        shape = f"at most {band} apart" if band else "at random"
        row(f"1,000,000 pairs over 100,000, {shape}", iterations, milliseconds(seconds), memory)

    links = np.column_stack([np.arange(999), np.arange(1, 1000)])
    chain = Profile.of_rankings(1000, np.vstack([links, links[:, ::-1]]))
    fit, seconds = fitted(replace(chain, counts=np.repeat([7.0, 3.0], 999)))
    error = f"off by {distance(fit, -np.log(7 / 3) * np.arange(1000)):.0e}"
    row("A chain of 1,000, each link won 7 to 3", fit.iterations, milliseconds(seconds), error)

    for length in (2, 5):
        profile = Profile.of_rankings(5000, random_rankings(5000, 200_000 // length, length))
        fit, seconds = timed(partial(fit_plackett_luce, profile, standard_errors=True), 1)
        data = f"{len(profile):,} rankings of {length} out of 5,000"
        row(data, fit.iterations, milliseconds(seconds), "with standard errors")

    rankings, rng = random_rankings(12, 5000, 12), np.random.default_rng(0)
    places = np.sort([rng.choice(12, 2, replace=False) for _ in range(8 * len(rankings))])
    answers = Profile.of_rankings(12, np.take_along_axis(rankings.repeat(8, axis=0), places, 1))
    fit, seconds = fitted(Profile.of(12, answers.tokens.reshape(5000, -1).tolist()), 2)
    row(
        "5,000 sessions of 8 pairs over 12", fit.iterations, milliseconds(seconds), "partial orders"
    )

    rankings = random_rankings(10, 250, 10)
    start = fit_plackett_luce(Profile.of_rankings(10, rankings[:-1])).prior
    fit, seconds = timed(partial(fit_plackett_luce, Profile.of_rankings(10, rankings), start=start))
    row("250 rankings of 10", fit.iterations, milliseconds(seconds), "from the fit of 249")


@kernel
def _exposures(rankings: Ints, stages: int, weights: Floats) -> Floats:
    """For each alternative, Σ 1 / w(offered) over the first `stages` choices that offered it."""
    exposures, tails = np.zeros(len(weights)), np.empty(rankings.shape[1])
    for ranking in rankings:
        total = exposure = 0.0
        for at in range(len(ranking) - 1, -1, -1):
            total += weights[ranking[at]]
            tails[at] = total
        for at in range(len(ranking)):
            if at < stages:
                exposure += 1 / tails[at]
            exposures[ranking[at]] += exposure
    return exposures


def _numpy_exposures(rankings: Ints, stages: int, weights: Floats) -> Floats:
    """The same from suffix sums in numpy."""
    tails = np.cumsum(weights[rankings[:, ::-1]], axis=1)[:, ::-1]
    exposures = np.cumsum(1 / tails[:, :stages], axis=1)
    exposures = np.pad(exposures, ((0, 0), (0, rankings.shape[1] - stages)), "edge")
    return np.bincount(rankings.ravel(), exposures.ravel(), len(weights)).astype(np.float64)


def plain_mm(
    size: int, rankings: Ints, stages: int, exposures: Callable[[Ints, int, Floats], Floats]
) -> tuple[Floats, int]:
    """Hunter's iteration w ← wins / exposure, and its number of iterations."""
    wins = np.bincount(rankings[:, :stages].ravel(), minlength=size)
    log_weights, change, iterations = np.zeros(size), np.inf, 0
    while change > TOLERANCE:
        updated = np.log(wins / exposures(rankings, stages, np.exp(log_weights)))
        updated -= updated.mean()
        log_weights, change = updated, np.abs(updated - log_weights).max()
        iterations += 1
    return log_weights, iterations


def against_mm() -> None:
    columns = ["σ", "Iterations", "Time", "MM iterations", "numpy MM", "numba MM"]
    heading("Beside plain MM", ["Ballots over 1,000", *columns])
    for count, length, stages, spread in (
        (200_000, 2, 1, 1),
        (80_000, 5, 4, 1),
        (2000, 200, 199, 1),
        (2000, 200, 199, 3),
        (50_000, 200, 1, 1),
    ):
        rankings = random_rankings(1000, count, length, spread)
        profile = Profile.of_rankings(1000, rankings)
        profile.tokens.reshape(count, length)[:, stages + 1 :] += BESIDE - BELOW
        fit, ours = fitted(profile, 5)
        times = []
        for exposures in (_numpy_exposures, _exposures):
            run = partial(plain_mm, 1000, rankings, stages, exposures)
            (log_weights, iterations), theirs = timed(run, 2)
            assert distance(fit, log_weights) < 1e-5
            times.append(f"{milliseconds(theirs)} ({theirs / ours:.1f}×)")
        data = f"{count:,} {'rankings of' if stages == length - 1 else 'choices from'} {length}"
        row(data, spread, fit.iterations, milliseconds(ours), iterations, *times)


if __name__ == "__main__":
    with threadpool_limits(1):
        at_scale()
        against_peers()
        against_mm()
