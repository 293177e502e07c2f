"""Tags and groups, through the client. `million` needs redis-server and Linux.

python -m benchmarks.groups PREFLIB_FOLDER [questions] [intervals] [million]
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

import askless
from askless import Ballot, Client, Query, Ranking
from askless.v1.decision_pb2 import Outcome, Standing
from askless_service.engine.arrays import Floats, Ints
from benchmarks import crowd, polls
from benchmarks.processes import redis_server, service
from benchmarks.tables import heading, row

_MANUAL = {"mode": "manual"}
_EARLIER, _LATER = 300, 400
_OTHERS, _SMALL, _QUESTIONS = 240, 15, 6


def _ids(ranking: Iterable[int]) -> list[str]:
    return list(map(str, ranking))


def _voter(ranking: Ints) -> Callable[[Query], str]:
    order = _ids(ranking)
    return lambda query: min((one.id for one in query.alternatives), key=order.index)


def _asked(client: Client, rankings: Ints, values: Ints) -> list[float]:
    """The questions for an exact ranking after some earlier voters: without tags, and with."""
    client.create_poll("poll", _ids(range(rankings.shape[1])), refit=_MANUAL)
    voters = [(one, {"group": str(value)}) for one, value in zip(rankings, values, strict=True)]
    earlier = voters[:_EARLIER]
    cast = (Ballot(rankings=[Ranking(alternative_ids=_ids(one))], tags=t) for one, t in earlier)
    client.add_ballots("poll", cast)
    client.fit_prior("poll")
    asked = [
        [client.rank(_voter(one), "poll", tags=own).questions_answered for own in (None, tags)]
        for one, tags in voters[_EARLIER:]
    ]
    client.delete_poll("poll")
    return list(np.mean(asked, 0))


def questions(_: Path) -> None:
    rng, voters = np.random.default_rng(0), _EARLIER + _LATER
    heading(
        "Questions for an exact ranking",
        ["Alternatives", "Deviation", "The tag is", "Without tags", "With"],
    )
    with askless.local() as client:
        for size, deviation, telling in ((8, 0.5, 1), (12, 0.5, 1), (6, 0.3, 1), (8, 0.5, 0)):
            camps = rng.integers(2, size=voters)
            means = np.outer(1 - 2 * camps, np.linspace(1, -1, size))
            rankings = np.argsort(-rng.normal(means, deviation))
            asked = _asked(client, rankings, camps if telling else rng.integers(5, size=voters))
            row(size, deviation, "the camp" if telling else "random", *(f"{n:.2f}" for n in asked))


def _borda(rankings: Ints) -> Floats:
    return np.asarray(np.argsort(rankings[:, ::-1]).mean(0))


def _populations(rankings: Ints, rng: np.random.Generator) -> dict[str, Ints]:
    """Everyone; the third that most like one alternative; those with a minor one first."""
    liked = np.argsort(rankings)[:, rng.integers(rankings.shape[1])]
    firsts = np.bincount(rankings[:, 0], minlength=rankings.shape[1])
    minor = min(np.flatnonzero(firsts >= _SMALL), key=firsts.__getitem__)
    return {
        "others": rankings,
        "alike": rankings,
        "leaning": rankings[np.argsort(liked, kind="stable")[: len(rankings) // 3]],
        "a minor camp": rankings[rankings[:, 0] == minor],
    }


def _judged(outcome: Outcome, standings: Sequence[Standing], truth: Floats) -> list[float]:
    """Coverage, of all and of the true winner; the winner's chance, and if right; the error."""
    ordered = sorted(standings, key=lambda one: int(one.alternative_id))
    low, score, high = np.array([(s.low, s.score, s.high) for s in ordered]).T / outcome.voter_count
    held, winner = (low <= truth + 1e-9) & (truth - 1e-9 <= high), outcome.winner_ids[0]
    best = truth == truth.max()
    error = np.abs(score - truth).mean() / (len(truth) - 1)
    claims = outcome.win_probabilities[winner], best[int(winner)] / best.sum()
    return [held.mean(), held[truth.argmax()], *claims, error]


def intervals(folder: Path) -> None:
    rng, found = np.random.default_rng(0), defaultdict[tuple[str, str], list[list[float]]](list)
    with askless.local() as client:
        for poll in [*polls.large(folder)] * 2:
            populations, ids = _populations(poll.rankings, rng), _ids(range(poll.size))
            settings = {"goal": {"max_questions": _QUESTIONS}}
            client.create_poll("poll", ids, settings=settings, refit=_MANUAL)
            drawn = {}
            for name, population in populations.items():
                drawn[name] = rng.choice(population, _OTHERS if name == "others" else _SMALL)
                for at, ranking in enumerate(drawn[name]):
                    client.rank(_voter(ranking), "poll", tags={"group": name})
                    if at == _OTHERS // 4:
                        client.fit_prior("poll")
            ballots, shares = client.list_ballots("poll"), dict.fromkeys(drawn, 1.0)
            for scope, truths in (("voters", drawn), ("population", populations)):
                result = client.tally("poll", scope=scope, group_by="group", group_weights=shares)
                scores = {name: _borda(own) for name, own in truths.items()}
                for name in list(drawn)[1:]:
                    own = result.groups[name], result.group_details[name].standings
                    found[scope, name].append(_judged(*own, scores[name]))
                truth = np.mean(list(scores.values()), 0)
                found[scope, "reweighted"].append(_judged(result.outcome, result.standings, truth))
            for name in list(drawn)[1:]:
                client.create_poll("alone", ids, refit=_MANUAL)
                client.add_ballots("alone", [b for b in ballots if b.tags["group"] == name])
                alone = client.tally("alone")
                judged = _judged(alone.outcome, alone.standings, _borda(drawn[name]))
                found["voters, alone", name].append(judged)
                client.delete_poll("alone")
            client.delete_poll("poll")
    heading(
        "Small groups against the truth",
        ["Scope", "Group", "Intervals hold", "The winner's", "Claimed", "Right", "Error"],
    )
    for key, rows in sorted(found.items()):
        *rates, error = np.mean(rows, 0)
        row(*key, *(f"{rate:.0%}" for rate in rates), f"{100 * error:.1f}")


def million(_: Path) -> None:
    def ballots() -> Iterable[Ballot]:
        for seed in range(100):
            for at, order in enumerate(crowd.rankings(10_000, seed)):
                tags = {"district": f"district {at % 20}"}
                yield Ballot(rankings=[Ranking(alternative_ids=order)], tags=tags)

    def cost(url: str, rule: str, group_by: str, weights: dict[str, float]) -> str:
        """In a service that has counted a small poll, and has yet to read this one."""
        with service(url) as server, Client(server.address) as client:
            seconds = []
            for poll_id in ("few", "million", "million"):
                client.tally(poll_id, rule=rule, group_by=group_by, group_weights=weights)
                seconds.append(sum(sum(one.cpu_times()[:2]) for one in server.process.children()))
            first, again = np.diff(seconds)
            return f"{first:.1f} s, {again:.1f} s again, {server.peak_megabytes():.0f} MB"

    shares = {f"district {at}": at + 1.0 for at in range(20)}
    with redis_server() as url:
        with service(url) as server, Client(server.address) as client:
            for poll_id, count in (("few", 100), ("million", None)):
                client.create_poll(poll_id, crowd.IDS, refit=_MANUAL)
                client.add_ballots(poll_id, islice(ballots(), count))
        heading("CPU time of a stated tally", ["Rule", "One tally", "By 20 groups", "Reweighted"])
        for rule in ("borda", "instant-runoff"):
            kinds: list[tuple[str, dict[str, float]]] = [
                ("", {}),
                ("district", {}),
                ("district", shares),
            ]
            row(rule, *(cost(url, rule, *kind) for kind in kinds))


def main() -> None:
    parts = {part.__name__: part for part in (questions, intervals, million)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))


if __name__ == "__main__":
    main()
