from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from askless.v1.ballot_pb2 import UNRANKED_UNKNOWN, UNRANKED_WORSE, Ballot, Ranking
from askless_service.formats.reading import BallotFile, Options, read_ballots


def _spell_ranking(ranking: Ranking) -> str:
    ranks = ranking.ranks or range(1, len(ranking.alternative_ids) + 1)
    tiers: dict[int, list[str]] = {}
    for rank, id_ in zip(ranks, ranking.alternative_ids, strict=True):
        tiers.setdefault(rank, []).append(id_)
    rest = {UNRANKED_WORSE: ">rest", UNRANKED_UNKNOWN: "?"}.get(ranking.unranked, "")
    return ">".join("=".join(sorted(tier)) for tier in tiers.values()) + rest


def _spell(ballot: Ballot) -> str:
    said = [_spell_ranking(ranking) for ranking in ballot.rankings]
    for choice in ballot.choices:
        losers = sorted(set(choice.offered_ids).difference(choice.chosen_ids))
        said.append(f"{choice.chosen_ids[0]} beats {' '.join(losers)}")
    return f"{ballot.voter_id or ballot.count}: {', '.join(said)}"


@pytest.fixture
def save(tmp_path: Path) -> Callable[[str | bytes], Path]:
    """Saves content under a name that says nothing of its format."""

    def save(content: str | bytes) -> Path:
        path = tmp_path / "votes.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save: Callable[[str | bytes], Path]) -> Callable[..., BallotFile]:
    def read(content: str | bytes, **options: Any) -> BallotFile:
        return read_ballots(save(content), Options(**options))

    return read


@pytest.fixture
def ballots(read: Callable[..., BallotFile]) -> Callable[..., list[str]]:
    """A file's ballots spelt like `3: a>b=c>rest`, `1: a>b?` or `voter: a beats b`."""

    def ballots(content: str | bytes, **options: Any) -> list[str]:
        return [_spell(ballot) for ballot in read(content, **options).ballots]

    return ballots
