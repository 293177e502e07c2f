"""How long the engine takes: `python -m benchmarks.timing FOLDER`.

Times are process CPU time on one thread, after compilation.
"""

import time
from pathlib import Path

import numpy as np

from askless_service.engine import statements
from askless_service.engine.arrays import Ints
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.fitting.thurstone import fit_thurstone
from askless_service.engine.forecast import forecast
from askless_service.engine.goal import Goal
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.profile import Profile
from askless_service.engine.simulation import interview
from askless_service.engine.warm_up import warm_up
from askless_service.formats.reading import Options, read_ballots
from benchmarks.measuring import command_line, mean_questions, population
from benchmarks.meters import timed
from benchmarks.tables import heading, row

DUBLIN_NORTH = "00001-00000001.soi"


def per_question(prior: Prior, method: Method, rankings: Ints) -> int:
    """Microseconds from the stored answers to the next question, accuracy and forecast."""
    elicitor, rng = Elicitor(prior, method), np.random.default_rng(0)
    left = forecast(elicitor, rehearse=False).questions_left
    began = time.process_time()
    sessions = (
        interview(elicitor, ranking, rng, watch=lambda belief: (belief.accuracy, left(belief)))
        for ranking in rankings
    )
    asked = sum(session.belief.evidence.questions for session in sessions)
    return round((time.process_time() - began) / asked * 1e6)


def dublin_north(path: Path) -> None:
    file = read_ballots(path, Options(unranked="worse"))
    numbers = {alternative.id: at for at, alternative in enumerate(file.alternatives)}
    size, rng, orders = len(numbers), np.random.default_rng(0), list[list[int]]()
    for ballot in file.ballots:
        orders += [[numbers[id_] for id_ in ballot.rankings[0].alternative_ids]] * (
            ballot.count or 1
        )
    orders = [orders[at] for at in rng.permutation(len(orders))]
    ballots = [statements.order(order) + statements.rest(size) for order in orders]
    everyone = Profile.of(size, ballots)
    earlier = fit_thurstone(everyone.take(np.arange(int(len(everyone) / 1.1)))).prior
    fit, cold = timed(lambda: fit_thurstone(everyone), 2)
    warm = timed(lambda: fit_thurstone(everyone, start=earlier), 2)[1]
    print(f"Fit on {len(everyone):,} ballots: {cold:.2f} s, or {warm:.2f} s after 10% growth.")

    whole = np.array([at for at, order in enumerate(orders) if len(order) >= size - 1])
    rankings = np.array([[*orders[at], *set(range(size)).difference(orders[at])] for at in whole])
    asked = []
    for fold in np.array_split(np.arange(len(whole)), 5):
        others = everyone.take(np.delete(np.arange(len(everyone)), whole[fold]))
        asked.append(mean_questions(fit_thurstone(others).prior, Method(), rankings[fold]))
    print(
        f"Whole rankings, in five folds, under all other ballots: {np.mean(asked):.2f} questions."
    )

    heading("Time per screen at 12 alternatives", ["method", "µs"])
    for name, method in {
        "exact": Method(),
        "accuracy 0.9": Method(Goal(accuracy=0.9)),
        "top 3": Method(Goal(top_k=3)),
        "mistakes tolerated": Method(fallible=True),
        "best and worst of 4": Method(shown=4, ask_worst=True),
        "best and worst of 6": Method(shown=6, ask_worst=True),
    }.items():
        row(name, per_question(fit.prior, method, rankings[:100]))


def timed_fit(profile: Profile) -> tuple[Prior, float]:
    return timed(lambda: fit_thurstone(profile).prior, 1)


def long_lists() -> None:
    columns = ["m", "fit (s)", "log₂ m!", "questions", "true prior", "µs", "µs with no prior"]
    heading("Long lists, under a prior fitted on 300 synthetic voters", columns)
    for size, voters in ((100, 8), (500, 1)):
        rng = np.random.default_rng(size)
        truth, nothing = population(size, rng), Uniform(size)
        profile, rankings = (
            Profile.of_rankings(size, truth.sample(300, rng)),
            truth.sample(voters, rng),
        )
        fitted, seconds = timed_fit(profile)
        asked = [mean_questions(prior, Method(), rankings) for prior in (fitted, truth)]
        times = [per_question(prior, Method(), rankings[:2]) for prior in (fitted, nothing)]
        row(size, seconds, nothing.entropy(), *asked, *times)


def subsets(size: int = 5000, shown: int = 12) -> None:
    columns = ["ballots", "fit (s)", "questions", "true prior", "no prior"]
    heading(f"Sessions over {shown} of {size:,} alternatives", columns)
    rng = np.random.default_rng(0)
    truth = population(size, rng)
    members = [rng.choice(size, shown, replace=False) for _ in range(50_100)]
    rankings = [truth.reindexed(own).sample(1, rng) for own in members]
    ballots = np.array([own[ranking[0]] for own, ranking in zip(members, rankings, strict=True)])
    for voters in (2000, 10_000, 50_000):
        fitted, seconds = timed_fit(Profile.of_rankings(size, ballots[:voters]))
        asked = [
            [
                mean_questions(prior.reindexed(members[at]), Method(), rankings[at])
                for at in range(-100, 0)
            ]
            for prior in (fitted, truth, Uniform(size))
        ]
        row(voters, seconds, *np.mean(asked, axis=1).tolist())


if __name__ == "__main__":
    folder = command_line(__doc__).folder
    warm_up()
    for alternatives in (4, 40):
        fit_thurstone(Profile.of_rankings(alternatives, np.arange(alternatives)[None]))
    dublin_north(folder / DUBLIN_NORTH)
    long_lists()
    subsets()
