"""The quick reader of JSON Lines agrees with protobuf's parser and the poll's check."""

import json
import random
from collections.abc import Callable
from typing import Any

import pytest

from askless_service.formats import json_ballots
from askless_service.formats.errors import FileError
from askless_service.formats.json_ballots import QuickBallots
from askless_service.formats.reading import BallotFile

HEAD = json.dumps({"alternatives": [{"id": id_} for id_ in "abcd"]})


def random_ballot(rng: random.Random) -> dict[str, Any]:
    """Valid, but for a slip now and then."""

    def either(good: Any, *bad: Any) -> Any:
        return rng.choice(bad) if rng.random() < 0.04 else good

    def ids(least: int) -> Any:
        return either(rng.sample("abcd", rng.randint(least, 4)), [], ["a", "a"], ["z", "a"], "ab")

    def ranking() -> dict[str, Any]:
        listed = ids(1)
        ranks = either(sorted(rng.choices([1, 2, 5], k=len(listed))), [2, 1], [0], [1.5], [True])
        fields = {"ranks": ranks, "unranked": either("UNRANKED_WORSE", "WORSE", 2, None)}
        return {"alternativeIds": listed} | {k: v for k, v in fields.items() if rng.random() < 0.7}

    def choice() -> dict[str, Any]:
        offered = ids(2)
        return {"offeredIds": offered, "chosenIds": either(offered[:1], [], ["d"], "a")}

    fields = {
        "rankings": [ranking() for _ in range(rng.choice([1, 1, 2]))],
        "choices": [choice() for _ in range(rng.randint(1, 3))],
        "skips": [{"offeredIds": ids(2)}],
        "voterId": either("v", 3, "v" * 300),
        "count": either("1", 2, -1, 1.5, True),
        "fallible": either(True, "yes", 1),
        "elicited": either(False, 0),
        "sessionId": either("s", 1),
        "sequence": either("2", 2, "x"),
        "questions": either(3, 2**40, "3"),
        "castTime": either(
            "2026-03-01T09:00:00.250Z", "2026-03-01T09Z", "2026-03-01T09:00:00+01:00"
        ),
        "tags": either({"age": "60+"}, {"age": ""}, {"age": 6}, []),
    }
    return {name: value for name, value in fields.items() if rng.random() < 0.35}


@pytest.mark.parametrize("cached", [0, 1000])
def test_the_same_ballots_and_the_same_refusals(
    read: Callable[..., BallotFile], monkeypatch: pytest.MonkeyPatch, cached: int
) -> None:
    def outcome(line: str) -> object:
        try:
            return list(read(f"{HEAD}\n{line}").ballots)
        except FileError as error:
            return str(error)

    rng = random.Random(cached)
    lines = [json.dumps(random_ballot(rng)) for _ in range(500)]
    monkeypatch.setattr(json_ballots, "CACHED_ANSWERS", cached)
    quick = list(map(outcome, lines))
    assert 200 < sum(isinstance(one, list) for one in quick) < 450
    monkeypatch.setattr(QuickBallots, "add", lambda *_: False)
    for line, found in zip(lines, quick, strict=True):
        assert found == outcome(line), line
