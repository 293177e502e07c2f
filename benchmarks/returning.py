"""The questions that a voter who has ranked 150 needs for one change, through the client.

python -m benchmarks.returning
"""

from typing import Any

import numpy as np

import askless
from askless import Ballot, Client, Query, Ranking
from benchmarks.tables import heading, row

_SIZE, _CHANGES = 150, 40


def _questions(client: Client, before: list[str], after: list[str], **fields: Any) -> int:
    """In a new poll, for a voter whose ballot was `before` and who now holds to `after`."""

    def choose(query: Query) -> str:
        return min((one.id for one in query.alternatives), key=after.index)

    client.create_poll("list", sorted(before), refit={"mode": "manual"})
    client.add_ballots("list", [Ballot(voter_id="ann", rankings=[Ranking(alternative_ids=before)])])
    client.add_alternatives("list", after)
    session = client.rank(choose, "list", "ann", **fields)
    client.delete_poll("list")
    assert session.exact and session.ranking.alternative_ids == after
    return session.questions_answered


def main() -> None:
    rng, asked = np.random.default_rng(0), dict[str, list[int]]()
    ends = [(0, _SIZE - 1), (_SIZE - 1, 0)]
    with askless.local() as client:
        for source, target in [*ends, *rng.integers(_SIZE, size=(_CHANGES - len(ends), 2))]:
            before = [str(number) for number in rng.permutation(_SIZE)]
            added, moved = before.copy(), before.copy()
            keep: dict[str, Any] = {"keep_answers": True}
            added.insert(target, "new")
            moved.insert(target, moved.pop(source))
            for change, after, fields in [
                ("Adds one, with `keep_answers`", added, keep),
                (
                    "Moves one in `reconsider_ids`",
                    moved,
                    keep | {"reconsider_ids": [moved[target]]},
                ),
                ("Adds one, without", added, {}),
                ("Moves one, without", moved, {}),
            ]:
                asked.setdefault(change, []).append(_questions(client, before, after, **fields))
    heading(f"Questions, over {_CHANGES} changes", ["The voter", "Mean", "Most"])
    for change, counts in asked.items():
        row(change, f"{np.mean(counts):.1f}", max(counts))


if __name__ == "__main__":
    main()
