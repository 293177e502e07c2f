"""The truth matrix: `python -m benchmarks.truth PREFLIB_FOLDER`. Needs redis-server.

Every goal, kind of question and ballot mode runs on every population, through gRPC, with automatic
refits and the count left to its default. Each poll has re-votes, drop-outs, skips and a late
alternative. The winner, the shares and every claimed number are compared with the truth.
"""

import argparse
import asyncio
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from askless import AsyncClient, Goal, Settings
from benchmarks import polls, populations
from benchmarks.known_poll import Disturbances, KnownPoll, Score
from benchmarks.populations import Population, Recipe
from benchmarks.processes import redis_server, service
from benchmarks.tables import heading, row

# Each goal's settings, for a list of this length.
GOALS: dict[str, Callable[[int], dict[str, Any]]] = {
    "exact": lambda _: {},
    "top 3": lambda _: {"goal": Goal(top_k=3)},
    "accuracy 0.9": lambda _: {"goal": Goal(accuracy=0.9)},
    "budget": lambda size: {"goal": Goal(max_questions=min(size // 2, 15))},
    "subsets": lambda size: {"subset_size": min(size // 2, 10)},
    "tolerate mistakes": lambda _: {"tolerate_mistakes": True},
    "voter model": lambda _: {"strategy": "STRATEGY_LEARN_VOTER_MODEL"},
}
QUESTIONS: dict[str, dict[str, Any]] = {
    "pairs": {},
    "best of 4": {"choices_per_question": 4},
    "best and worst of 4": {"choices_per_question": 4, "ask_worst": True},
}
MODES = ("BALLOT_MODE_REPLACE", "BALLOT_MODE_ACCUMULATE")
POPULATIONS: dict[str, Recipe] = {
    "consensus": populations.consensus,
    "late change": populations.late_change,
    "close race": populations.close_race,
    "long list": populations.long_list,
    "judges": populations.judges,
    "stakeholders": populations.stakeholders,
}
_ERRING = ("judges", "stakeholders")
# Where a goal takes hundreds of questions of a voter, a long list and its voters are cut to these.
_SHORTER_LIST, _FEW_VOTERS = 36, 20
# A winner is confidently wrong if claimed at this or more, and this many points behind the best.
_CONFIDENT, _CLEARLY_BEHIND = 0.99, 0.5


class Cell(NamedTuple):
    population: str
    goal: str
    question: str
    mode: str


def cells(names: Sequence[str]) -> Iterator[Cell]:
    """All that the API allows: a voter model needs attributes, and is learnt from pairs."""
    for cell in map(Cell._make, product(names, GOALS, QUESTIONS, MODES)):
        if cell.goal != "voter model" or (cell.population, cell.question) == (
            "stakeholders",
            "pairs",
        ):
            yield cell


async def run(address: str, cell: Cell, recipe: Recipe, seed: int, at_once: int = 20) -> Score:
    population = recipe(np.random.default_rng(seed))
    size = population.utilities.shape[1]
    if size > _SHORTER_LIST and cell.goal not in ("budget", "subsets"):
        size, voters = _SHORTER_LIST, _FEW_VOTERS
        population = Population(population.utilities[:voters, :size], population.noise[:voters])
    settings = Settings(**GOALS[cell.goal](size), **QUESTIONS[cell.question])
    disturbances = Disturbances(0.15, 0.1, 0.02, 0.04 * settings.tolerate_mistakes, late=True)
    async with AsyncClient(address) as client:
        poll = KnownPoll(client, f"{cell} {seed}", population, settings, disturbances, seed)
        return await poll.run(cell.mode, at_once)


def confidently_wrong(score: Score) -> bool:
    return score.winner_claimed >= _CONFIDENT and score.winner_loss > _CLEARLY_BEHIND


def report(title: str, found: dict[Cell, Score], field: str) -> None:
    groups = defaultdict[str, list[Score]](list)
    for cell, score in found.items():
        groups[getattr(cell, field)].append(score)
    columns = ["polls", "estimated", "winner claimed", "right", "confidently wrong", "points lost"]
    columns += ["share error", "questions", "forecast", "accuracy claimed", "real"]
    heading(title, ["", *columns])
    for name, scores in groups.items():
        mean = Score(*np.mean(scores, axis=0))
        error = math.sqrt(sum(s.winner_claimed * (1 - s.winner_claimed) for s in scores))
        row(
            name,
            len(scores),
            sum(score.estimated for score in scores),
            f"{mean.winner_claimed:.2f}",
            f"{mean.winner_right:.2f} ± {error / len(scores):.2f}",
            sum(map(confidently_wrong, scores)),
            mean.winner_loss,
            f"{mean.share_error:.1f}",
            f"{mean.questions:.0f}",
            f"{mean.questions_forecast:.0f}",
            f"{mean.accuracy_claimed:.3f}",
            f"{mean.accuracy:.3f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of PrefLib files")
    parser.add_argument("--seed", type=int, default=0, help="the first poll's seed")
    parser.add_argument("--only", default="", help="run the cells whose name has this text")
    arguments = parser.parse_args()
    real = [poll.rankings for poll in polls.large(arguments.folder)]
    recipes = POPULATIONS | {"real": populations.drawn_from(real, 150)}
    scores: dict[Cell, Score] = {}
    with redis_server() as url, service(url) as server, asyncio.Runner() as runner:
        for seed, cell in enumerate(cells(list(recipes)), arguments.seed):
            if arguments.only in ", ".join(cell):
                scores[cell] = runner.run(run(server.address, cell, recipes[cell.population], seed))
                print(*cell, *(f"{value:.3g}" for value in scores[cell]), sep=", ", flush=True)
    # Voters who err need tolerate_mistakes. Without it, what they say is their ballot.
    misplaced = {
        cell: scores[cell]
        for cell in scores
        if cell.population in _ERRING and cell.goal not in ("tolerate mistakes", "voter model")
    }
    suited = {cell: score for cell, score in scores.items() if cell not in misplaced}
    for field in Cell._fields:
        report(f"By {field}", suited, field)
    report("Voters who err, taken at their word", misplaced, "population")
    missed = sum(abs(score.voters_missed) for score in scores.values())
    wrong = sum(score.wrongly_exact for score in scores.values())
    print(f"\nVoters miscounted: {missed}. Rankings wrongly called exact: {wrong}.")


if __name__ == "__main__":
    main()
