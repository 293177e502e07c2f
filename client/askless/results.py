"""A fit and a tally in the caller's own ids, to read, to print or to put in a frame."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import floor, log
from typing import Any

from askless.frames import frame
from askless.names import Id, places, short_name
from askless.rounds import Round, described
from askless.text import printable, table
from askless.v1.decision_pb2 import COUNTING_ESTIMATED, Counting, TallyResponse
from askless.v1.elicitation_pb2 import FitPriorResponse
from askless.v1.prior_pb2 import Mallows
from askless.v1.target_pb2 import SCOPE_POPULATION

# A repr shows this many alternatives, and `print` all of them.
_ROWS_IN_A_REPR = 20
_WINNERS_IN_A_ROW = 5
_STANDING = ("low", "high", "best_place", "worst_place", "top_probability", "times_shown")


class _Result(ABC):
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


def _table(columns: Mapping[str, Sequence[str]], most_rows: int | None, left: int) -> str:
    rows = list(zip(*columns.values(), strict=True))
    more = len(rows) - len(rows[:most_rows])
    return table(list(columns), rows[:most_rows], left) + f"\n… and {more:,} more" * (more > 0)


def _listed(ids: Sequence[Id], most: int | None, between: str = ", ") -> str:
    shown = [*map(str, ids[:most]), *["…"] * (len(ids[:most]) < len(ids))]
    return printable(between.join(shown))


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


class TallyResult(_Result):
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
        places = [dict.fromkeys((one.best_place, one.worst_place)) for one in rows]
        chance = f"chance of top {k}" if k > 1 else "chance to win"
        return {
            "90% interval": [f"{one.low:,.1f} to {one.high:,.1f}" for one in rows],
            "place": [" to ".join(map(str, ends)) for ends in places],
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
        if uncompared := _listed(message.uncompared_ids, most_rows):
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
        opening = f"{self.voters:,} voter{'s' * (self.voters != 1)}, {self.rule}, {how}."
        if self.seats:
            opening += f" {self.seats:,} seat{'s' * (self.seats != 1)}, quota {self.quota:,}."
        rounds = "" if most_rows else described(self.rounds)
        if self._reweighted:
            opening += " Groups are reweighted."
        groups = _table(self._printed_groups(), most_rows, left=2) if self.groups else ""
        return [opening, rounds, _table(columns, most_rows, left=2), "\n".join(ending), groups]

    def _printed_progress(self, most: int | None) -> list[str]:
        if not (progress := self.progress):
            return []
        # Rounding up could show the confidence that is needed before it is reached.
        confidence = f"{floor(1000 * progress.confidence) / 1000:.1%}"
        if progress.settled:
            return [f"The target is settled, with a confidence of {confidence}."]
        left = float(f"{progress.expected_questions_left:.2g}")
        lines = [
            f"Not settled: the confidence is {confidence}, with about {left:,.0f} questions to go."
        ]
        return lines + [f"Ask next: {_listed(progress.voters_to_ask, most)}"] * bool(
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
                _listed(one.winners, _WINNERS_IN_A_ROW) or "none" for one in groups
            ],
        }
        if self._in_doubt:
            chances = (map(one.win_probabilities.get, one.winners) for one in groups)
            columns["chance"] = [
                _listed([f"{chance or 0:.0%}" for chance in own], _WINNERS_IN_A_ROW)
                for own in chances
            ]
        columns["voters"] = [f"{one.voters:,}" for one in groups]
        if self._reweighted:
            columns["each counts"] = [f"{details[value].voter_weight:.3g}" for value in self.groups]
        return columns

    def _verdict(self, most: int | None) -> str:
        winners = _listed(self.winners, most) or "none"
        if not self.seats:
            return f"{'Tied winners' if len(self.winners) > 1 else 'Winner'}: {winners}"
        if len(self.winners) <= self.seats:
            return f"Elected: {winners}"
        return f"A lot decides which {self.seats:,} of these are elected: {winners}"


class FitResult(_Result):
    """A fitted model of the voters. Lists and dicts are best first; `message` has the rest.

    `prior` is the model itself, for `askless.rank` or a session. What its family does not have,
    such as a Mallows model's `weights`, raises AttributeError.
    """

    def __init__(
        self,
        message: FitPriorResponse,
        own_ids: Mapping[str, Id] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        super().__init__(own_ids, notes)
        self.message, self.prior = message, message.prior
        self.family = (self.prior.WhichOneof("model") or "uniform").replace("_", "-")
        self.ballots_used, self.log_likelihood = message.ballots_used, message.log_likelihood
        self.converged = message.converged

    @cached_property
    def weights(self) -> dict[Id, float]:
        """Plackett–Luce's, which add up to one."""
        self._needs("weights", "plackett-luce")
        return self._best_first(self.prior.plackett_luce.weights)

    @cached_property
    def standard_errors(self) -> dict[Id, float]:
        """Those of Plackett–Luce's `utilities`."""
        if not (errors := self.prior.plackett_luce.standard_errors):
            raise AttributeError('Fit with family="plackett-luce" and standard_errors=True.')
        found = dict(zip(self._own(self.prior.alternative_ids), errors, strict=True))
        return {id_: found[id_] for id_ in self.weights}

    @cached_property
    def utilities(self) -> dict[Id, float]:
        """Thurstone's mean utilities, or Plackett–Luce's log weights less their mean."""
        self._needs("utilities", "thurstone", "plackett-luce")
        if self.family == "plackett-luce":
            mean = sum(map(log, self.weights.values())) / len(self.weights)
            return {id_: log(weight) - mean for id_, weight in self.weights.items()}
        parts = [[one.weight * m for m in one.means] for one in self.prior.thurstone.components]
        return self._best_first(map(sum, zip(*parts, strict=True)))

    @cached_property
    def ranking(self) -> list[Id]:
        """By utility, or the reference ranking of the largest Mallows component."""
        if components := self._mallows():
            return self._own(max(components, key=lambda part: part[0])[1].reference)
        self._needs("ranking", "thurstone", "plackett-luce", "mallows")
        return list(self.utilities)

    def _needs(self, what: str, *families: str) -> None:
        if self.family not in families:
            raise AttributeError(f'A {self.family} fit has no {what}. Use family="{families[0]}".')

    def _best_first(self, values: Iterable[float]) -> dict[Id, float]:
        pairs = zip(self._own(self.prior.alternative_ids[:]), values, strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    def _mallows(self) -> list[tuple[float, Mallows]]:
        mixture = self.prior.mallows_mixture
        if self.family == "mallows":
            return [(1.0, self.prior.mallows)]
        return list(zip(mixture.weights, mixture.components, strict=True))

    def _columns(self) -> dict[str, Sequence[Any]]:
        if self.family == "uniform":
            return {"alternative": self._own(self.prior.alternative_ids)}
        if components := self._mallows():
            rows = [
                (number, share, part.phi, place, id_)
                for number, (share, part) in enumerate(components)
                for place, id_ in enumerate(self._own(part.reference), 1)
            ]
            names = "component", "share", "phi", "place", "alternative"
            return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
        columns: dict[str, Sequence[Any]] = {"alternative": self.ranking}
        if self.family == "plackett-luce":
            columns["weight"] = list(self.weights.values())
        columns["utility"] = list(self.utilities.values())
        if self.prior.plackett_luce.standard_errors:
            columns["standard_error"] = list(self.standard_errors.values())
        return columns

    def _paragraphs(self, most_rows: int | None) -> list[str]:
        opening = (
            f"{self.ballots_used:,} ballots, log likelihood {self.log_likelihood:,.2f}, "
            f"{'converged' if self.converged else 'NOT converged'} "
            f"after {self.message.iterations} iterations."
        )
        return [opening, self._model(most_rows), self._degeneracy(most_rows)]

    def _model(self, most_rows: int | None) -> str:
        if self.family not in ("thurstone", "plackett-luce"):
            components = self._mallows()
            return "\n".join(
                f"{share:.1%} of voters, " * (len(components) > 1)
                + f"φ = {part.phi:.4f}: {_listed(part.reference, most_rows, ' > ')}"
                for share, part in components
            )
        columns = {"alternative": list(map(str, self.ranking))}
        if self.family == "thurstone":
            columns["mean utility"] = [f"{mean:.3f}" for mean in self.utilities.values()]
        else:
            columns["weight"] = [f"{weight:.4g}" for weight in self.weights.values()]
        if self.prior.plackett_luce.standard_errors:
            columns["s.e. of log"] = [f"{error:.3f}" for error in self.standard_errors.values()]
        return _table(columns, most_rows, left=1)

    def _degeneracy(self, most_rows: int | None) -> str:
        if not self.message.HasField("degeneracy"):
            return ""
        found = self.message.degeneracy
        causes = [
            ("Never win", found.never_win_ids),
            ("Never lose", found.never_lose_ids),
            ("Never appear", found.never_appear_ids),
            *(("Meet only each other", one.alternative_ids) for one in found.groups[:most_rows]),
        ]
        opening = "The likelihood has no single maximum, so the weights were kept finite."
        lines = (f"{cause}: {_listed(ids, most_rows)}" for cause, ids in causes if ids)
        return "\n".join([opening, *lines])
