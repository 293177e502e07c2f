"""What each goal and style of question saves: `python -m benchmarks.goals FOLDER`.

On every poll with 9 or more alternatives and 500 or more whole rankings, 100 voters are questioned
under a prior fitted on the others. Figures are means over the polls.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.belief import Belief
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.fitting.mallows import fit_mallows
from askless_service.engine.fitting.thurstone import fit_thurstone
from askless_service.engine.forecast import forecast
from askless_service.engine.goal import Goal
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.uniform import Uniform
from askless_service.engine.profile import Profile
from askless_service.engine.simulation import interview, share_right
from benchmarks import polls
from benchmarks.measuring import ALGORITHM_1, command_line, mean_questions, population
from benchmarks.tables import heading, row

VOTERS, UNLIKE_VOTERS, LONGEST = 100, 40, 40
COLUMNS = ("screens", "forecast", "forecast halfway", "pairs right", "claimed")
NINE_IN_TEN = Method(Goal(accuracy=0.9))
# Each method, and the share of answers that its voters reverse.
CASES = {
    "exact": (Method(), 0.0),
    "accuracy 0.9": (NINE_IN_TEN, 0.0),
    "top 3": (Method(Goal(top_k=3)), 0.0),
    "best of 4": (Method(shown=4), 0.0),
    "best and worst of 4": (Method(shown=4, ask_worst=True), 0.0),
    "5% flipped, trusted": (Method(), 0.05),
    "5% flipped, tolerated": (Method(fallible=True), 0.05),
}


class Split(NamedTuple):
    """Priors fitted on most of a poll's voters, and the rankings of the rest."""

    prior: Prior
    mallows: Prior
    rankings: Ints


class Sessions(NamedTuple):
    """Means over voters: questions, their forecast at first and halfway, and the pairs right."""

    questions: float
    expected: float
    halfway: float
    right: float
    claimed: float

    def cells(self) -> tuple[object, ...]:
        return *self[:3], f"{self.right:.1%}", f"{self.claimed:.1%}"


def splits(folder: Path) -> Iterator[Split]:
    for poll in polls.large(folder):
        rankings = np.random.default_rng(0).permutation(poll.rankings)
        others = Profile.of_rankings(poll.size, rankings[VOTERS:])
        yield Split(fit_thurstone(others).prior, fit_mallows(others).prior, rankings[:VOTERS])


def sessions(
    prior: Prior, method: Method, rankings: Ints, mistakes: float = 0.0, rehearse: bool = True
) -> Sessions:
    elicitor, rng, found = Elicitor(prior, method), np.random.default_rng(0), []
    left = forecast(elicitor, rehearse).questions_left
    for ranking in rankings:
        before: list[Belief] = []
        belief = interview(elicitor, ranking, rng, mistakes, before.append).belief
        right, half = share_right(elicitor.result(belief).tiers, ranking), len(before) // 2
        found.append(
            (len(before), left(before[0]), half + left(before[half]), right, belief.accuracy)
        )
    return Sessions(*np.mean(found, axis=0).tolist())


def curve(prior: Prior, method: Method, rankings: Ints) -> Floats:
    """The share of pairs that the best guess has right after 0, 1, 2… questions."""
    elicitor, rng = Elicitor(prior, method), np.random.default_rng(0)
    shares = np.ones((len(rankings), LONGEST))
    for voter, ranking in enumerate(rankings):
        beliefs: list[Belief] = []
        interview(elicitor, ranking, rng, watch=beliefs.append)
        for asked, belief in enumerate(beliefs[:LONGEST]):
            shares[voter, asked] = share_right(belief.ranking(), ranking)
    return np.asarray(shares.mean(0))


def knockout(ranking: Ints, places: int, rng: np.random.Generator) -> int:
    """The matches of a random, balanced bracket, replayed without each winner. None is repeated."""
    played = set[frozenset[int]]()

    def winner(field: list[int], gone: int) -> int:
        if len(field) == 1:
            return field[0] if field[0] >= gone else len(ranking)
        pair = winner(field[: len(field) // 2], gone), winner(field[len(field) // 2 :], gone)
        if max(pair) < len(ranking):
            played.add(frozenset(pair))
        return min(pair)

    field = rng.permutation(ranking).tolist()
    for gone in range(places):
        winner(field, gone)
    return len(played)


def compare_methods(every: list[Split]) -> None:
    found, rng = defaultdict[str, list[tuple[float, ...]]](list), np.random.default_rng(0)
    bracket, paper = [], []
    for prior, mallows, rankings in every:
        paper.append(mean_questions(mallows, ALGORITHM_1, rankings, as_paper=True))
        bracket.append(fmean(knockout(ranking, 3, rng) for ranking in rankings))
        budget = Goal(max_questions=round(1.5 * mean_questions(prior, Method(), rankings)))
        cases = CASES | {
            "5% flipped, tolerated, 1.5 × exact": (Method(budget, fallible=True), 0.05)
        }
        for name, (method, mistakes) in cases.items():
            result = sessions(prior, method, rankings, mistakes)
            found[name].append((*result, result.questions / paper[-1]))
    columns = ["method", *COLUMNS, "× the paper's exact"]
    heading(
        f"{len(every)} polls, where the paper's exact ranking takes {fmean(paper):.2f}", columns
    )
    for name, results in found.items():
        *means, ratio = np.mean(results, axis=0).tolist()
        row(name, *Sessions(*means).cells(), f"{ratio:.3f}")
    saving = 1 - np.mean(np.array(found["top 3"])[:, 0] / bracket)
    print(f"\nTop 3 takes {saving:.1%} fewer than the {fmean(bracket):.2f} of a knockout.")


def check_forecasts(every: list[Split]) -> None:
    found, rng = defaultdict[str, list[Sessions]](list), np.random.default_rng(0)
    for prior, _, rankings in every:
        nothing, few = Uniform(prior.size), rankings[:UNLIKE_VOTERS]
        cases = {
            "new poll": (nothing, few),
            "reversed voter": (prior, few[:, ::-1]),
            "random voter": (prior, nothing.sample(UNLIKE_VOTERS, rng)),
        }
        for goal in ("exact", "accuracy 0.9"):
            method = CASES[goal][0]
            for name, (assumed, voters) in cases.items():
                found[f"{goal}, {name}"].append(sessions(assumed, method, voters))
            found[f"{goal}, no rehearsal"].append(sessions(prior, method, few, rehearse=False))
    heading("Forecasts", ["case", *COLUMNS])
    for name, results in found.items():
        row(name, *Sessions(*np.mean(results, axis=0).tolist()).cells())


def long_list(size: int = 100) -> None:
    rng = np.random.default_rng(0)
    truth = population(size, rng)
    prior = fit_thurstone(Profile.of_rankings(size, truth.sample(300, rng))).prior
    columns = ["method", *COLUMNS]
    heading(f"{size} alternatives, under a prior fitted on 300 synthetic voters", columns)
    rankings = truth.sample(20, rng)
    for name, (method, mistakes) in CASES.items():
        row(name, *sessions(prior, method, rankings, mistakes).cells())


def cut_short(every: list[Split], images: Path | None) -> None:
    guess, curves = Method(Goal(max_questions=LONGEST)), defaultdict[str, list[Floats]](list)
    for prior, mallows, rankings in every:
        curves["askless"].append(curve(prior, guess, rankings))
        curves["askless, new poll"].append(curve(Uniform(prior.size), guess, rankings[:50]))
        curves["Algorithm 1 with Mallows"].append(curve(mallows, ALGORITHM_1, rankings))
    heading("Questions until this share of pairs is right", ["method", "80%", "90%", "95%"])
    for name, own in curves.items():
        needed = [
            np.interp([0.8, 0.9, 0.95], np.maximum.accumulate(shares), range(LONGEST))
            for shares in own
        ]
        row(name, *np.mean(needed, axis=0).tolist())
    if images:
        from benchmarks.pictures import draw_accuracy

        means = {name: np.mean(own, axis=0) for name, own in curves.items()}
        draw_accuracy(means, len(every), images / "accuracy.png")


if __name__ == "__main__":
    arguments = command_line(__doc__)
    large = list(splits(arguments.folder))
    compare_methods(large)
    check_forecasts(large)
    long_list()
    cut_short(large, arguments.images)
