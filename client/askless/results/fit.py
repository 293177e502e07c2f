"""The result of a fit."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import log
from typing import Any

from askless.names import Id
from askless.results.base import PrintableResult, abridged_list, abridged_table
from askless.text import counted
from askless.v1.elicitation_pb2 import FitPriorResponse
from askless.v1.prior_pb2 import Mallows


class FitResult(PrintableResult):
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
            f"{counted(self.ballots_used, 'ballot')}, log likelihood {self.log_likelihood:,.2f}, "
            f"{'converged' if self.converged else 'NOT converged'} "
            f"after {counted(self.message.iterations, 'iteration')}."
        )
        return [opening, self._model(most_rows), self._degeneracy(most_rows)]

    def _model(self, most_rows: int | None) -> str:
        if self.family not in ("thurstone", "plackett-luce"):
            components = self._mallows()
            return "\n".join(
                f"{share:.1%} of voters, " * (len(components) > 1)
                + f"φ = {part.phi:.4f}: {abridged_list(part.reference, most_rows, ' > ')}"
                for share, part in components
            )
        columns = {"alternative": list(map(str, self.ranking))}
        if self.family == "thurstone":
            columns["mean utility"] = [f"{mean:.3f}" for mean in self.utilities.values()]
        else:
            columns["weight"] = [f"{weight:.4g}" for weight in self.weights.values()]
        if self.prior.plackett_luce.standard_errors:
            columns["s.e. of log"] = [f"{error:.3f}" for error in self.standard_errors.values()]
        return abridged_table(columns, most_rows, left=1)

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
        lines = (f"{cause}: {abridged_list(ids, most_rows)}" for cause, ids in causes if ids)
        return "\n".join([opening, *lines])
