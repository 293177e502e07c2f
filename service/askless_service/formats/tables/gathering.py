"""Each voter's answers, from wherever they stand in a table, as one fallible ballot."""

from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.file_ballots import Tags
from askless_service.formats.tables.layout import Layout
from askless_service.formats.tables.table import Table

_MAX_REPEATS = 10_000


def voter_of(table: Table, row: list[str], at: int | None) -> str:
    """Who gave a row's answer, or nobody. An anonymous answer is a ballot of its own."""
    return "" if at is None or table.no_name(row[at]) else row[at].strip()


class Gathering:
    def __init__(self, table: Table, layout: Layout, box: BallotBox) -> None:
        self.total = 0
        """How many answers were added."""
        self._table, self._layout, self._box = table, layout, box
        self._answers: dict[str, list[str]] = {}
        self._tags: dict[str, Tags] = {}

    def add(self, answer: str, times: int, voter: str, tags: Tags) -> None:
        self.total += times * bool(answer)
        if not (voter and answer and times):
            self._box.add_answers(answer, times, "", tags)
            return
        if not 0 < times <= _MAX_REPEATS:
            raise ValueError(f"one voter cannot give an answer {times} times")
        self._answers.setdefault(voter, []).append(answer * times)
        if tags and self._tags.setdefault(voter, tags) != tags:
            self._merge_tags(voter, tags)

    def _merge_tags(self, voter: str, tags: Tags) -> None:
        merged = dict(self._tags[voter])
        for name, value in tags:
            if merged.setdefault(name, value) != value:
                column = quoted(self._table.name(self._layout["voter"][0]))
                raise ValueError(
                    f"a tag describes a voter, but {quoted(voter)} has as {quoted(name)} both "
                    f"{quoted(merged[name], value)}. To take each row for a voter, "
                    f"add --ignore {column}"
                )
        self._tags[voter] = tuple(sorted(merged.items()))

    def close(self) -> None:
        for voter in list(self._answers):
            answers = "".join(self._answers.pop(voter))
            self._box.add_answers(answers, voter=voter, tags=self._tags.pop(voter, ()))
