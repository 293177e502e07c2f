"""The result of a tally."""

from collections.abc import Iterable, Mapping, Sequence
from math import floor
from typing import Any

from askless.names import Id, places, short_name
from askless.results.base import PrintableResult, abridged_list, abridged_table
from askless.results.rounds import Round, described
from askless.text import counted, printable
from askless.v1.decision_pb2 import COUNTING_ESTIMATED, Counting, TallyResponse
from askless.v1.target_pb2 import SCOPE_POPULATION

_WINNERS_IN_A_ROW = 5
_STANDING = ("low", "high", "best_place", "worst_place", "top_probability", "times_shown")
# With less chance than this, the first in a count that is in doubt is not called the winner.
_SURE_ENOUGH = 0.95


def _of_group(whole: TallyResponse, value: str) -> TallyResponse:
    details = whole.group_details[value]
    return TallyResponse(
        outcome=whole.groups[value],
        counting=whole.counting,
        scope=whole.scope,
        top_k=whole.top_k,
        standings=details.standings,
        estimated_share=details.estimated_share,
        condorcet_winner_id=details.condorcet_winner_id,
        uncompared_ids=details.uncompared_ids,
    )


class TallyResult(PrintableResult):
    """The outcome under a voting rule. Lists and dicts are best first; `message` has the rest."""

    def __init__(
        self,
        message: TallyResponse,
        rule: str,
        own_ids: Mapping[str, Id] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        super().__init__(own_ids, notes)
        outcome, chances = message.outcome, message.outcome.win_probabilities
        ids = outcome.ranking.alternative_ids[:]
        self.message, self.rule, self.voters = message, rule, outcome.voter_count
        self.winners = self._own(outcome.winner_ids)
        """Several where they tie. For STV those elected, and any whom a lot could elect."""
        self.seats, self.quota = outcome.seats, outcome.quota
        self.ranking = self._own(ids)
        self.places = dict(zip(self.ranking, places(outcome.ranking), strict=True))
        own = dict(zip(ids, self.ranking, strict=True))
        self.scores = {own[id_]: outcome.scores.get(id_, 0.0) for id_ in ids}
        self.win_probabilities = {own[id_]: chances.get(id_, 0.0) for id_ in ids if chances}
        """For STV, of a seat. Empty in a stated count that leaves pairs out or is cut short."""
        self.rounds = [Round.of(one, own) for one in outcome.rounds]
        """Those of instant runoff and STV."""
        self.standings = {own[one.alternative_id]: one for one in message.standings}
        """Each has `low`, `high`, `best_place`, `worst_place`, `top_probability`, `times_shown`."""
        self.condorcet_winner = own.get(message.condorcet_winner_id)
        self.counting = short_name(Counting, message.counting)
        self.estimated_share = message.estimated_share
        self.unfinished_sessions = message.unfinished_sessions
        """Those whose answers an estimate took. `voters` includes their voters."""
        self.progress = message.progress if message.HasField("progress") else None
        """In a poll with a target."""
        self.groups = {
            value: TallyResult(_of_group(message, value), rule, own_ids)
            for value in sorted(message.groups)
        }
        """With `group_by`, the result for each of its values."""

    def _columns(self) -> dict[str, Sequence[Any]]:
        columns: dict[str, Sequence[Any]] = {
            "place": list(self.places.values()),
            "alternative": self.ranking,
            "score": list(self.scores.values()),
        }
        if self._in_doubt:
            columns["win_probability"] = list(self.win_probabilities.values())
            for name in _STANDING:
                columns[name] = [getattr(one, name) for one in self.standings.values()]
        return columns

    @property
    def _in_doubt(self) -> bool:
        estimated = self.message.counting == COUNTING_ESTIMATED
        return bool(self.win_probabilities) and (
            estimated or self.message.scope == SCOPE_POPULATION
        )

    def _printed_standings(self) -> dict[str, list[str]]:
        rows, k = self.standings.values(), self.message.top_k
        ranges = [dict.fromkeys((one.best_place, one.worst_place)) for one in rows]
        chance = f"chance of top {k}" if k > 1 else "chance to win"
        return {
            "90% interval": [f"{one.low:,.1f} to {one.high:,.1f}" for one in rows],
            "place": [" to ".join(map(str, ends)) for ends in ranges],
            "chance of a seat" if k == self.seats else chance: [
                f"{one.top_probability:.1%}" for one in rows
            ],
            "shown": [f"{one.times_shown:,}" for one in rows],
        }

    def _paragraphs(self, most_rows: int | None) -> list[str]:
        message, how = self.message, "as stated"
        columns = {
            "": [f"{place}." for place in self.places.values()],
            "alternative": list(map(str, self.ranking)),
            "score": [f"{score:,.1f}" for score in self.scores.values()],
        }
        if message.counting == COUNTING_ESTIMATED:
            how = f"{self.estimated_share:.1%} of pairs estimated"
        if self._in_doubt:
            columns |= self._printed_standings()
        ending = [
            self._verdict(most_rows),
            f"Condorcet winner: {printable(message.condorcet_winner_id) or 'none'}",
        ]
        if uncompared := abridged_list(message.uncompared_ids, most_rows):
            ending.append(f"Never compared, and so last: {uncompared}")
        if message.scope == SCOPE_POPULATION:
            ending.append("Intervals and chances are for a population that these voters sample.")
        ending += self._printed_progress(most_rows)
        if self.unfinished_sessions:
            ending.append(f"Unfinished sessions counted: {self.unfinished_sessions:,}")
        if not (self.win_probabilities or message.outcome.approximate):
            ending.append("Voters were not asked every pair, so this stated count may mislead.")
        if message.outcome.approximate:
            ending.append(
                "The search was cut short, so other winners or another ranking may be right."
            )
        opening = f"{counted(self.voters, 'voter')}, {self.rule}, {how}."
        if self.seats:
            opening += f" {counted(self.seats, 'seat')}, quota {self.quota:,}."
        rounds = "" if most_rows else described(self.rounds)
        if self._reweighted:
            opening += " Groups are reweighted."
        groups = abridged_table(self._printed_groups(), most_rows, left=2) if self.groups else ""
        return [
            opening,
            rounds,
            abridged_table(columns, most_rows, left=2),
            "\n".join(ending),
            groups,
        ]

    def _printed_progress(self, most: int | None) -> list[str]:
        if not (progress := self.progress):
            return []
        # Rounding up could show the confidence that is needed before it is reached.
        confidence = f"{floor(1000 * progress.confidence) / 1000:.1%}"
        if progress.settled:
            return [f"The target is settled, with a confidence of {confidence}."]
        left = counted(round(float(f"{progress.expected_questions_left:.2g}")), "question")
        lines = [f"Not settled: the confidence is {confidence}, with about {left} to go."]
        return lines + [f"Ask next: {abridged_list(progress.voters_to_ask, most)}"] * bool(
            progress.voters_to_ask
        )

    @property
    def _reweighted(self) -> bool:
        return any(one.HasField("voter_weight") for one in self.message.group_details.values())

    def _printed_groups(self) -> dict[str, list[str]]:
        groups, details = self.groups.values(), self.message.group_details
        columns = {
            "group": list(self.groups),
            "elected" if self.seats else "winner": [
                abridged_list(one.winners, _WINNERS_IN_A_ROW) or "none" for one in groups
            ],
        }
        if self._in_doubt:
            chances = (map(one.win_probabilities.get, one.winners) for one in groups)
            columns["chance"] = [
                abridged_list([f"{chance or 0:.0%}" for chance in own], _WINNERS_IN_A_ROW)
                for own in chances
            ]
        columns["voters"] = [f"{one.voters:,}" for one in groups]
        if self._reweighted:
            columns["each counts"] = [f"{details[value].voter_weight:.3g}" for value in self.groups]
        return columns

    def _verdict(self, most: int | None) -> str:
        winners = abridged_list(self.winners, most) or "none"
        chance = sum(self.win_probabilities.get(one, 0) for one in self.winners)
        if self.winners and self._in_doubt and not self.seats and chance < _SURE_ENOUGH:
            return f"Ahead, but not sure to win: {winners}"
        if not self.seats:
            return f"{'Tied winners' if len(self.winners) > 1 else 'Winner'}: {winners}"
        if len(self.winners) <= self.seats:
            return f"Elected: {winners}"
        verb = "is" if self.seats == 1 else "are"
        return f"A lot decides which {self.seats:,} of these {verb} elected: {winners}"
