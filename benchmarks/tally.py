"""The tally's error and speed: `python -m benchmarks.tally PREFLIB_FOLDER [PART…]`.

The parts are shares and speed; both run by default. Times are process CPU time on one
thread, after compilation.
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from askless_service.engine.arrays import Ints
from askless_service.engine.census import Census
from askless_service.engine.elicitation import Method
from askless_service.engine.fitting.thurstone import fit_thurstone
from askless_service.engine.goal import Goal
from askless_service.engine.priors.base import Prior
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.simulation import replay
from askless_service.engine.voting.large import tally_census
from askless_service.engine.voting.rules import Rule
from askless_service.engine.voting.tally import Inquiry, tally
from askless_service.engine.voting.votes import TooLargeError
from benchmarks import polls
from benchmarks.meters import peak_megabytes

SEEDS = 3


def in_pairs(size: int, answers: Ints) -> Profile:
    """`answers[voter, question]` is (better, worse)."""
    voters, questions = answers.shape[:2]
    flat = Profile.of_rankings(size, answers.reshape(-1, 2))
    starts = flat.starts[::questions].copy()
    return Profile(size, flat.tokens, starts, np.ones(voters), np.zeros(voters, np.bool_))


def random_answers(rankings: Ints, questions: int, rng: np.random.Generator) -> Ints:
    """Each voter's answers on so many different pairs, drawn at random."""
    places = np.column_stack(np.triu_indices(rankings.shape[1], 1))
    answers = np.empty((len(rankings), questions, 2), np.int64)
    for first in range(0, len(rankings), 10_000):
        own = rankings[first : first + 10_000]
        asked = places[np.argsort(rng.random((len(own), len(places))))[:, :questions]]
        answers[first : first + 10_000] = np.take_along_axis(own[:, None], asked, axis=2)
    return answers


def refit(profile: Profile, start: Prior | None) -> Prior:
    return fit_thurstone(profile, start=Thurstone.standing_in_for(start) if start else None).prior


def share_errors(rankings: Ints, rng: np.random.Generator) -> list[float]:
    """In points: of random pairs counted directly, of the same estimated, and of our questions."""
    size, pairs = rankings.shape[1], np.triu_indices(rankings.shape[1], 1)
    truth = tally(Rule.BORDA, Profile.of_rankings(size, rankings), None).shares
    answers, wins = random_answers(rankings, size, rng), np.zeros((size, size))
    np.add.at(wins, (answers[..., 0], answers[..., 1]), 1)
    outcomes = replay(rng.permutation(rankings), refit, Method(Goal(max_questions=size)), rng)
    profiles = (in_pairs(size, answers), Profile.of(size, [one.ballot for one in outcomes]))
    found = [wins / np.maximum(wins + wins.T, 1)]
    found += [tally(Rule.BORDA, profile, profile).shares for profile in profiles]
    return [100 * np.abs(shares - truth)[pairs].mean() for shares in found]


def shares(folder: Path) -> None:
    print("Mean error of pairwise shares in points, m questions for each voter")
    print(f"{'poll':16}{'m':>3}{'voters':>8}{'random':>8}{'estimated':>11}{'askless':>9}")
    table = []
    for poll in polls.large(folder):
        runs = [share_errors(poll.rankings, np.random.default_rng(s)) for s in range(SEEDS)]
        table.append(np.mean(runs, axis=0))
        errors = "{:8.2f}{:11.2f}{:9.2f}".format(*table[-1])
        print(f"{poll.name:16}{poll.size:3}{len(poll.rankings):8}{errors}", flush=True)
    errors_by_poll = np.array(table)
    print(f"{'mean':27}" + "{:8.2f}{:11.2f}{:9.2f}".format(*errors_by_poll.mean(0)))
    ratios = (errors_by_poll / errors_by_poll[:, :1]).mean(0)
    print(f"{'mean ratio to random':27}" + "{:8.3f}{:11.3f}{:9.3f}".format(*ratios))


def population(size: int, spread: float, rng: np.random.Generator) -> Thurstone:
    """Two factors of taste, and mean utilities with this standard deviation."""
    means, factors = rng.normal(0, spread, (1, size)), rng.normal(0, 0.5, (1, size, 2))
    return Thurstone(np.ones(1), means, factors, np.full((1, size), 0.5))


def whole(voters: int, rng: np.random.Generator) -> Profile:
    return Profile.of_rankings(12, population(12, 0.5, rng).sample(voters, rng))


def cut_short(voters: int, rng: np.random.Generator) -> Profile:
    return in_pairs(12, random_answers(population(12, 0.5, rng).sample(voters, rng), 12, rng))


def ten_of_5000(voters: int, rng: np.random.Generator) -> Profile:
    shown = np.array([rng.choice(5000, 10, replace=False) for _ in range(voters)])
    utilities = rng.normal(0, 0.5, 5000)[shown] + rng.standard_normal(shown.shape)
    return Profile.of_rankings(5000, np.take_along_axis(shown, np.argsort(-utilities), axis=1))


def _first_tally(rule: Rule, profile: Profile, estimated: bool) -> None:
    census = Census.of(profile, [str(number) for number in range(profile.size)])
    tally_census(rule, census, census if estimated else None, Inquiry())


def time_rules(make: Callable[[int, np.random.Generator], Profile], voters: int) -> None:
    threadpool_limits(1)
    rng = np.random.default_rng(0)
    profile = make(voters, rng)
    for size, rule in ((12, Rule.INSTANT_RUNOFF), (12, Rule.SCHULZE), (101, Rule.KEMENY)):
        warm_up = replace(cut_short(3, rng), size=size)
        tally(rule, warm_up, warm_up)
    _first_tally(Rule.PLURALITY, cut_short(1001, rng), True)
    for name in ("stated", "estimated"):
        row = []
        for rule in (Rule.BORDA, Rule.PLURALITY, Rule.INSTANT_RUNOFF):
            began = time.process_time()
            try:
                _first_tally(rule, profile, name == "estimated")
                row.append(f"{rule.name} {time.process_time() - began:.1f}")
            except TooLargeError:
                row.append(f"{rule.name} refused")
        peak = int(peak_megabytes())
        print(f"{voters:,} {make.__name__}, {name}:", *row, f"peak {peak} MB", sep="  ", flush=True)


def speed(_: Path) -> None:
    print("Seconds for a tally. The peak is the whole process's so far, ballots included")
    for make, voters in ((whole, 1_000_000), (cut_short, 1_000_000), (ten_of_5000, 100_000)):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            fresh.submit(time_rules, make, voters).result()


def main() -> None:
    parts = {part.__name__: part for part in (shares, speed)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    threadpool_limits(1)
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))


if __name__ == "__main__":
    main()
