"""What a fit's result and a tally's share: the caller's own ids, notes, printing and frames."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from askless.frames import frame
from askless.names import Id
from askless.text import printable, table

# A repr shows this many alternatives, and `print` all of them.
_ROWS_IN_A_REPR = 20


class PrintableResult(ABC):
    """A subclass gives the columns of its frame and the paragraphs of its text."""

    def __init__(self, own_ids: Mapping[str, Id] | None, notes: Iterable[str]) -> None:
        self._own_ids = own_ids or {}
        self.notes = list(notes)
        """What was left out of the ballots or taken for granted in reading them."""

    @abstractmethod
    def _columns(self) -> dict[str, Sequence[Any]]: ...

    @abstractmethod
    def _paragraphs(self, most_rows: int | None) -> list[str]: ...

    def _own(self, ids: Iterable[str]) -> list[Id]:
        return [self._own_ids.get(id_, id_) for id_ in ids]

    def to_frame(self, backend: str | None = None) -> Any:
        """A row for each alternative, best first. `backend` is "pandas" or "polars"."""
        return frame(self._columns(), backend)

    def _text(self, most_rows: int | None) -> str:
        notes = "\n".join(f"Note: {printable(note)}" for note in self.notes)
        return "\n\n".join(filter(None, [*self._paragraphs(most_rows), notes]))

    def __str__(self) -> str:
        return self._text(None)

    def __repr__(self) -> str:
        return self._text(_ROWS_IN_A_REPR)


def abridged_table(columns: Mapping[str, Sequence[str]], most_rows: int | None, left: int) -> str:
    """A `table` of the first rows, and how many more there are."""
    rows = list(zip(*columns.values(), strict=True))
    more = len(rows) - len(rows[:most_rows])
    return table(list(columns), rows[:most_rows], left) + f"\n… and {more:,} more" * (more > 0)


def abridged_list(ids: Sequence[Id], most: int | None, between: str = ", ") -> str:
    """The first ids, and an ellipsis if there are more."""
    shown = [*map(str, ids[:most]), *["…"] * (len(ids[:most]) < len(ids))]
    return printable(between.join(shown))
