"""How often a settled poll is wrong, and how often 90% intervals hold the truth.

python -m benchmarks.settling PREFLIB_FOLDER [settled] [intervals] [--seed N]
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.elicitation import Method
from askless_service.engine.goal import Goal
from askless_service.engine.profile import Profile
from askless_service.engine.targets.elicitation import default_questions
from askless_service.engine.targets.target import Target
from askless_service.engine.voting.rules import Rule, elect
from askless_service.engine.voting.tally import Inquiry, Tally, tally
from askless_service.simulation.sizing import Sizing
from benchmarks import polls, populations
from benchmarks.targets import mean_and_error

Recipe = Callable[[np.random.Generator], Ints]

# A population is so many voters, and a poll that has not settled by so many is given up.
_POPULATION, _MOST_VOTERS = 50_000, 1500
# Once a refit finds the target near, the poll is counted each time that it has grown this much.
_GROWTH = 1.1


def _two_way(rng: np.random.Generator) -> Ints:
    """52 in a hundred prefer the first of two."""
    return np.where(np.arange(100)[:, None] < 52, [0, 1], [1, 0])


def recipes(real: list[Ints]) -> dict[str, Recipe]:
    level = populations.drawn_from(real, _POPULATION, level=True)
    return {
        "Real polls": lambda rng: real[rng.integers(len(real))],
        "Real polls, levelled": lambda rng: level(rng).rankings,
        "Close race": lambda rng: populations.close_race(rng, _POPULATION).rankings,
        "52 to 48": _two_way,
        "Long list": lambda rng: populations.long_list(rng, _POPULATION // 4).rankings,
    }


def _sizing(rankings: Ints, top_k: int) -> Sizing:
    budget = default_questions(rankings.shape[1], population=True)
    return Sizing(rankings, Target(top_k), Method(Goal(max_questions=budget)))


def settled(name: str, recipe: Recipe, seeds: range) -> None:
    wrong, questions = [], []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        sizing, voters, result = _sizing(recipe(rng), 1), 10.0, None
        poll, arrivals = sizing.aimed(rng), sizing.arrivals(_MOST_VOTERS, rng).tolist()
        while voters < _MOST_VOTERS and not (
            result and result.progress and result.progress.settled
        ):
            poll.visit(arrivals[poll.visits : int(voters)])
            result, voters = poll.tally() if poll.near else None, voters * _GROWTH
        done = bool(result and result.progress and result.progress.settled)
        lost = sizing.error(np.array(result.outcome.winners)) if result and done else 0.0
        wrong.append(100 * (lost > 100 * sizing.target.tolerance))
        questions.append(poll.questions if done else np.inf)
    print(
        f"{name}, {len(seeds)} runs: {mean_and_error(wrong, 1)}% settle wrongly, and "
        f"{np.isinf(questions).mean():.0%} not within {_MOST_VOTERS:,} voters. "
        f"The median takes {np.median(questions):,.0f} questions."
    )


def _covered(result: Tally, voters: float, rankings: Ints) -> Floats:
    """The shares of the scores and of the places within their intervals, and of the winner's."""
    truth = elect(Rule.BORDA, rankings, np.full(len(rankings), voters / len(rankings))).scores
    low, high, best, worst, _ = result.standings
    inside, places = (low <= truth) & (truth <= high), np.argsort(np.argsort(-truth)) + 1
    placed = (best <= places) & (places <= worst)
    return np.multiply(
        100.0, [inside.mean(), placed.mean(), inside[result.outcome.winners[0]]], dtype=np.float64
    )


def intervals(name: str, recipe: Recipe, seeds: range) -> None:
    found: dict[str, list[Floats]] = {}
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rankings = recipe(rng)
        size, voters = rankings.shape[1], int(rng.choice([50, 100, 400]))
        sizing = _sizing(rankings, max(size // 10, 1))
        poll, arrivals = sizing.aimed(rng), sizing.arrivals(voters, rng)
        poll.visit(arrivals.tolist())
        own, said = rankings[arrivals % len(rankings)], poll.profile()
        whole = tally(Rule.BORDA, Profile.of_rankings(size, own), None, None, Inquiry(True))
        for kind, result, truth in (
            ("aimed, population", poll.tally(), rankings),
            ("aimed, these voters", tally(Rule.BORDA, said, said), own),
            ("whole ballots, population", whole, rankings),
        ):
            found.setdefault(kind, []).append(_covered(result, voters, truth))
    for kind, rows in found.items():
        scores, places, winners = (mean_and_error(column, 1) for column in np.array(rows).T)
        print(f"{name}, {kind}: scores {scores}%, places {places}%, the winner's score {winners}%.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--seed", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=100, help="of each short list")
    given = parser.parse_args()
    made = recipes([poll.rankings for poll in polls.large(given.folder)])
    for part in given.parts or ["settled", "intervals"]:
        for name, recipe in made.items():
            runs = given.runs // (5 if name == "Long list" else 1)
            if part == "settled" or name != "52 to 48":
                run = {"settled": settled, "intervals": intervals}[part]
                run(name, recipe, range(given.seed, given.seed + runs))


if __name__ == "__main__":
    main()
