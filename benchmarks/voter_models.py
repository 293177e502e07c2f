"""Voter models on real and synthetic voters: `python -m benchmarks.voter_models KIDNEY_CSV`.

KIDNEY_CSV is study_2_strict.csv from github.com/duncanmcelfresh/indecision-modeling.
Times are process CPU time on one thread, after compilation.
"""

import resource
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from askless import Client, Refit
from askless_service.engine.arrays import Floats
from askless_service.engine.elicitation import Elicitor, Method
from askless_service.engine.evidence import Evidence
from askless_service.engine.priors.uniform import log2_factorial
from askless_service.engine.simulation import interview
from askless_service.engine.voters.attributes import Attribute, Schema
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.decision import decide
from askless_service.engine.voters.explanation import accuracies
from askless_service.engine.voters.fit import fit_population
from askless_service.engine.voters.model import Model
from askless_service.engine.voters.models import KEPT_TERMS, voter_models
from askless_service.engine.voters.population import Population
from askless_service.engine.voters.questions import (
    TERMS_FOR_QUESTIONS,
    default_questions,
    is_test,
    make_up_pair,
    make_up_test,
    pick_pair,
)
from askless_service.engine.voting.rules import Rule
from benchmarks.charity import ATTRIBUTES, ballots
from benchmarks.processes import redis_server, service
from benchmarks.reference_population import ReferencePopulation
from benchmarks.stakeholders import Stakeholders
from benchmarks.tables import heading, row

Generator = np.random.Generator

# Age, drinks a day and dependants.
KIDNEY = Schema((Attribute(0, 25, 70), Attribute(0, 1, 5), Attribute(0, 0, 2)))
# The separate fit is given whichever of these penalties scores best on the test answers.
PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
BASELINE_ANSWERS = 20


def share_predicted(weights: Floats, features: Floats) -> float:
    """Of the answers [voter, answer, better or worse, column], the share that the weights get."""
    leads = np.einsum("vad,vd->va", features[:, :, 0] - features[:, :, 1], weights)
    return float((np.sign(leads).mean() + 1) / 2)


def features_of(schema: Schema, answers: Floats) -> Floats:
    return schema.features(answers.reshape(-1, answers.shape[-1])).reshape(*answers.shape[:3], -1)


def pooled(population: Population, known: Floats, test: Floats) -> float:
    models = models_of(population, known)
    utilities = np.array(
        [
            model.features(own.reshape(-1, own.shape[-1])) @ model.mean
            for model, own in zip(models, test, strict=True)
        ]
    )
    return float((np.sign(utilities[:, ::2] - utilities[:, 1::2]).mean() + 1) / 2)


def separate(schema: Schema, known: Floats, test: Floats) -> Floats:
    """For each penalty, the accuracy of a ridge logistic fit for each voter, by Newton's method."""
    known, test = (features_of(schema, each)[..., ~schema.bends] for each in (known, test))
    rows, found = known[:, :, 0] - known[:, :, 1], []
    weights = np.zeros((len(rows), rows.shape[2], 1))
    for penalty in reversed(PENALTIES):
        for _ in range(8):
            wrong = expit(-rows @ weights)
            curvature = rows.mT @ (wrong * (1 - wrong) * rows) + penalty * np.eye(rows.shape[2])
            weights += np.linalg.solve(curvature, rows.mT @ wrong - penalty * weights)
        found.append(share_predicted(weights[..., 0], test))
    return np.array(found)


def questions_to_reach(target: float, curve: Floats) -> str:
    """`curve[k]` is the accuracy after k + 1 questions. Interpolates, and gives the gain."""
    if curve.max() < target:
        return f"over {len(curve)}"
    first = int(np.argmax(curve >= target))
    needed = first + 1 - (curve[first] - target) / (curve[first] - curve[first - 1]) * (first > 0)
    return f"{needed:.1f} ({BASELINE_ANSWERS / needed:.1f}×)"


def models_of(population: Population, answers: Floats, terms: int = KEPT_TERMS) -> Iterator[Model]:
    models = voter_models(population, Comparisons.of_answers(answers), terms)
    return (models[voter] for voter in range(len(models)))


def read_kidney(path: Path) -> Floats:
    """Each person's first 40 answers."""
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    sides = table[:, 5:].reshape(-1, 2, 3)
    sides = np.where(table[:, 3, None, None] == 1, sides[:, ::-1], sides)
    return np.array([sides[table[:, 1] == person][:40] for person in np.unique(table[:, 1])])


def choose_among(population: Population, offered: Floats, count: int) -> Floats:
    """Each voter's answers in the order that the engine would ask for them."""
    voters, each = offered.shape[:2]
    asked = np.zeros((voters, count), np.int64)
    everyone, evidence = np.arange(voters)[:, None], Evidence(2 * each)
    for turn in range(count):
        for voter, model in enumerate(models_of(population, offered[everyone, asked[:, :turn]])):
            left = np.ones(each, np.bool_)
            left[asked[voter, :turn]] = False
            evidence.askable = np.kron(np.diag(left), ~np.eye(2, dtype=np.bool_)).astype(np.bool_)
            asked[voter, turn] = pick_pair(model, offered[voter].reshape(-1, 3), evidence)[0] // 2
    return offered[everyone, asked]


def kidney(people: Floats, rng: Generator, repeats: int = 10) -> None:
    """Four folds of people. Questions are chosen among 30 of a person's, and tested on 10 more."""
    ten, ten_apart, twenty_apart, curves = [], [], [], []
    for _ in range(repeats):
        for fold in np.array_split(rng.permutation(len(people)), 4):
            others = Comparisons.of_answers(np.delete(people, fold, axis=0))
            population = fit_population(KIDNEY, others).population
            own = np.array([rng.permutation(people[person]) for person in np.tile(fold, 3)])
            ten.append(pooled(population, own[:, :10], own[:, 10:]))
            ten_apart.append(separate(KIDNEY, own[:, :10], own[:, 10:]))
            twenty_apart.append(separate(KIDNEY, own[:, :BASELINE_ANSWERS], own[:, 30:]))
            chosen = choose_among(population, own[:, :30], 12)
            curves.append([pooled(population, chosen[:, : k + 1], own[:, 30:]) for k in range(12)])
    target, curve = np.mean(twenty_apart, axis=0).max(), np.mean(curves, axis=0)
    print(f"10 random answers: {np.mean(ten):.1%}; separate {np.mean(ten_apart, axis=0).max():.1%}")
    print(
        f"Separate after 20: {target:.1%}; questions to match: {questions_to_reach(target, curve)}"
    )
    print("After 1 to 12 chosen questions:", *(f"{share:.1%}" for share in curve))


def trained(truth: ReferencePopulation, weights: Floats, each: int, rng: Generator) -> Population:
    answers = truth.random_answers(weights, each, rng)
    return fit_population(truth.schema, Comparisons.of_answers(answers)).population


def learn(
    truth: ReferencePopulation, population: Population, weights: Floats, count: int, rng: Generator
) -> Floats:
    """The voters' answers to made-up questions."""
    answers = np.empty((len(weights), count, 2, weights.shape[1]))
    for turn in range(count):
        models = models_of(population, answers[:, :turn], TERMS_FOR_QUESTIONS)
        pairs = [(make_up_test if is_test(one, turn) else make_up_pair)(one, rng) for one in models]
        answers[:, turn] = truth.answer(weights, np.array(pairs), rng)
    return answers


def synthetic(attributes: int, shared: float, noise: float, rng: Generator) -> None:
    """Three populations, each with a prior from 500 voters and 50 new voters."""
    apart, curves, checks, final = [], [], [], []
    for _ in range(3):
        truth = ReferencePopulation.of(attributes, rng, shared, noise)
        population = trained(truth, truth.voters(500, rng), 20, rng)
        weights, usual = truth.voters(50, rng), default_questions(truth.schema)
        known, test = (truth.random_answers(weights, n, rng) for n in (BASELINE_ANSWERS, 200))
        apart.append(separate(truth.schema, known, test))
        answers = learn(truth, population, weights, max(usual, 20), rng)
        curves.append([pooled(population, answers[:, : k + 1], test) for k in range(20)])
        final.append(pooled(population, answers[:, :usual], test))
        for own, model in zip(weights, models_of(population, answers[:, :usual]), strict=True):
            values = truth.alternatives((10,), rng)
            elicitor = Elicitor(model.as_prior(values), Method())
            session = interview(elicitor, truth.rankings(own, values, rng), rng)
            checks.append(session.belief.evidence.questions)
    target, saved = np.mean(apart, axis=0).max(), 1 - np.mean(checks) / log2_factorial(10)
    row(
        attributes,
        f"{shared:g}",
        f"{noise:g}",
        f"{target:.1%}",
        questions_to_reach(target, np.mean(curves, axis=0)),
        f"{usual}: {np.mean(final):.1%}",
        f"{np.mean(checks):.1f} ({saved:.1%})",
    )


def speed(rng: Generator) -> None:
    began = 0.0

    def lap(name: str) -> None:
        nonlocal began
        print(f"{name}: {1000 * (time.process_time() - began):,.2f} ms")
        began = time.process_time()

    truth = ReferencePopulation.of(10, rng)
    groups = [truth.random_answers(truth.voters(1000, rng), 20, rng) for _ in range(100)]
    choices, one = (
        Comparisons.of_answers(np.concatenate(groups)),
        Comparisons.of_answers(groups[0][:1]),
    )
    del groups
    small, values = trained(truth, truth.voters(50, rng), 20, rng), truth.alternatives((20,), rng)
    for rule in (one for one in Rule if one is not Rule.STV):
        decide(voter_models(small, one), values, np.ones(1), rule, rng)
    accuracies(voter_models(small, one), values)
    make_up_pair(small.newcomer, rng)
    began = time.process_time()
    population = fit_population(truth.schema, choices).population
    lap("Fit of 100,000 voters")
    models = voter_models(population, choices.take(np.arange(10_000), np.ones(10_000)))
    lap("The models of 10,000")
    for rule in (one for one in Rule if one is not Rule.STV):
        decide(models, values, np.ones(len(models)), rule, rng)
        lap(f"Decide by {rule.name.title()}, 10,000 voters")
    accuracies(models, values)
    lap("Their accuracies")
    for _ in range(1000):
        make_up_pair(voter_models(population, one)[0], rng)
    lap("1,000 times a voter's model and a made-up question")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def refit(rng: Generator) -> None:
    """FitPrior on 100,000 stakeholders with 20 answers each, through gRPC and Redis."""
    with redis_server() as url, service(url) as server, Client(server.address) as client:
        client.create_poll("large", attributes=ATTRIBUTES, refit=Refit(mode="REFIT_MODE_MANUAL"))
        people = Stakeholders.of(100_000, rng, noise=0.3)
        for first in range(0, 100_000, 2000):
            client.add_ballots("large", ballots(people, range(first, first + 2000), 20, rng))

        def cpu_seconds() -> float:
            return float(sum(sum(one.cpu_times()[:2]) for one in server.process.children()))

        began, used = time.perf_counter(), cpu_seconds()
        client.fit_prior("large")
        print(f"{time.perf_counter() - began:.1f} s, of which {cpu_seconds() - used:.1f} s of CPU")
        print(f"Peak memory of any process: {server.peak_megabytes():.0f} MB")


PARTS = ("speed", "kidney", "synthetic", "refit")


@click.command(help=__doc__)
@click.argument("kidney_csv", type=click.Path(exists=True, path_type=Path))
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option("--seed", default=0)
def main(kidney_csv: Path, parts: Sequence[str], seed: int) -> None:
    threadpool_limits(1)
    for part in parts:
        print(f"\n{part.title()}")
        rng = np.random.default_rng(seed)
        if part == "speed":
            speed(rng)
        elif part == "kidney":
            kidney(read_kidney(kidney_csv), rng)
        elif part == "synthetic":
            columns = ["Separate", "To match", "By default", "Check"]
            heading("Accuracy and questions", ["Attributes", "Shared", "Noise", *columns])
            for shared, noise in ((0.25, 1), (0, 1), (0.25, 4)):
                for attributes in (3, 10, 20):
                    synthetic(attributes, shared, noise, rng)
        else:
            refit(rng)


if __name__ == "__main__":
    main()
