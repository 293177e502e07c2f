"""The caller's ballots, once read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from askless.names import Id
from askless_service.app.ballots.profiles import Profiles
from askless_service.formats.file_ballots import BallotFile, blank_note


@dataclass(frozen=True)
class ReadBallots:
    """`own_ids` has the caller's own value for each id that is not just that."""

    ballots: BallotFile | Profiles
    own_ids: Mapping[str, Id] = field(default_factory=dict)
    notes: Sequence[str] = ()

    @classmethod
    def of_file(cls, file: BallotFile, own_ids: Mapping[str, Id]) -> Self:
        return cls(file, own_ids, [file.summary, *file.notes, *blank_note(file.blank)])

    def profiles(self, *, may_conflict: bool = False, unfinished: bool = False) -> Profiles:
        if isinstance(self.ballots, BallotFile):
            return self.ballots.profiles(may_conflict=may_conflict, unfinished=unfinished)
        return self.ballots
