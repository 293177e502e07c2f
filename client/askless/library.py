"""askless without a server. These run the service's own code, which they load when first called."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeVar

from askless.client import Client
from askless.errors import AsklessError
from askless.frames import frame
from askless.names import Id, message, places
from askless.operations import Pick, Reply
from askless.results import FitResult, TallyResult
from askless.v1.decision_pb2 import TallyRequest
from askless.v1.elicitation_pb2 import FitPriorRequest, Goal, Query, Session, Settings
from askless.v1.prior_pb2 import Prior

_Item = TypeVar("_Item")


@cache
def _service(module: str) -> ModuleType:
    if not find_spec("askless_service"):
        raise ImportError(
            "askless.rank, fit, tally and local need the package askless, and only askless-client "
            "is installed. Run `pip uninstall askless-client`, and then install askless: the same "
            "URL or checkout, without its `client` subdirectory."
        )
    return import_module(f"askless_service.library.{module}")


def local(data_dir: str | os.PathLike[str] | None = None) -> Client:
    """A Client whose service runs in this process, automatic refits included.

    What it holds is gone once it is closed, unless it is kept in `data_dir`, a folder as for
    `askless serve --data-dir`.
    """
    client: Client = _service("local").LocalClient(data_dir and Path(data_dir))
    return client


def fit(
    ballots: Any,
    family: str = "thurstone",
    *,
    components: int = 0,
    standard_errors: bool = False,
    unranked: Literal["worse", "unknown"] | None = None,
    **reading: Any,
) -> FitResult:
    """A model of the voters, fitted to `ballots`, which are as `tally` takes them.

    `family` is "thurstone", "plackett-luce" (for pairs, Bradley–Terry), "mallows" or
    "mallows-mixture". A mixture's `components` are by default chosen by held-out likelihood.
    `standard_errors` go with "plackett-luce".
    """
    request = message(
        FitPriorRequest, family=family, components=components, standard_errors=standard_errors
    )
    result: FitResult = _service("calls").fit(request, ballots, unranked=unranked, **reading)
    return result


def tally(
    ballots: Any,
    rule: str = "borda",
    *,
    counting: Literal["stated", "estimated"] | None = None,
    scope: Literal["voters", "population"] | None = None,
    top_k: int = 0,
    seats: int = 0,
    where: Mapping[str, Id] | None = None,
    group_by: str = "",
    group_weights: Mapping[str, float] | Mapping[int, float] | None = None,
    unranked: Literal["worse", "unknown"] | None = None,
    **reading: Any,
) -> TallyResult:
    """The winners and the ranking under a voting rule, as a poll with these ballots would give.

    `ballots` is the path of a ballot file; a list of rankings, each a list or tuple of strings or
    integers, best first; a 2-D integer array of them; or a pandas or polars frame in any shape that
    a file may have. Bad ones raise a ValueError that names the row, counting from 0.

    `rule` is "borda", "plurality", "copeland", "schulze", "kemeny", "instant-runoff" or "stv".
    The last fills so many `seats`: unless they are given, those of a BLT file, or else one. By
    default what voters were not asked is estimated, and what they wrote is counted as stated.
    `standings` are for these voters or, with `scope="population"`, for those of whom they are a
    sample, and give the chance of being among the best `top_k`.

    `where` counts only the voters with those tags. `group_by` also counts each value of a tag, in
    `groups`, and `group_weights` gives each value its share. A table's columns serve as tags.

    Where rankings leave alternatives out, `unranked` must say whether those are "worse" or
    "unknown". `reading` takes the other flags for files, such as `values="scores"`, `question=2`
    and `ignore=["age"]`.
    """
    request = message(
        TallyRequest,
        rule=rule,
        counting=counting,
        scope=scope,
        top_k=top_k,
        seats=seats,
        where=where,
        group_by=group_by,
        group_weights=group_weights,
    )
    result: TallyResult = _service("calls").tally(request, ballots, unranked=unranked, **reading)
    return result


class Ranked(list[_Item]):
    """A list, best first. Those that tie share one of `places`.

    Unless it is `exact` it is partly estimated, and `accuracy` is the share of pairs expected to
    be right.
    """

    def __init__(self, items: Iterable[_Item], session: Session) -> None:
        super().__init__(items)
        self.places = list(places(session.ranking))
        self.exact, self.accuracy = session.exact, session.accuracy
        self.questions = session.questions_answered

    def __repr__(self) -> str:
        estimated = f" (partly estimated: {self.accuracy:.0%} of pairs right)"
        return super().__repr__() + ("" if self.exact else estimated)

    def to_frame(self, backend: str | None = None) -> Any:
        """A row for each alternative. `backend` is "pandas" or "polars"."""
        return frame({"place": self.places, "alternative": list(self)}, backend)


def rank(
    alternatives: Iterable[_Item],
    choose: Callable[[_Item, _Item], _Item | Reply],
    *,
    top: int = 0,
    accuracy: float = 0.0,
    max_questions: int = 0,
    tolerate_mistakes: bool = False,
    prior: Prior | None = None,
) -> Ranked[_Item]:
    """The alternatives as a list, best first, from as few calls of `choose` as possible.

    `choose(a, b)` returns the better of the two, or a Reply such as `Reply.TIE`. The alternatives
    may be any objects.

    Questions end when the ranking is known, or sooner: when the best `top` are, which are then all
    that is returned; when that `accuracy` is expected; or after `max_questions`. With
    `tolerate_mistakes` doubtful answers are checked. A `prior`, such as `fit(ballots).prior`, saves
    questions, and knows each alternative by its `str`.
    """
    items = _by_id(alternatives, by_text=prior is not None)
    if not items:
        return Ranked([], Session(exact=True, accuracy=1.0))

    def pick(query: Query) -> Pick:
        first, second = (shown.id for shown in query.alternatives)
        a, b = items[first], items[second]
        better = choose(a, b)
        if isinstance(better, Reply):
            return better
        if better is a or better is b:
            return first if better is a else second
        # True equals 1, but is the answer of someone who wrote `a > b`.
        if not _is_truth_value(better) and better in (a, b):
            return first if better == a else second
        raise ValueError(f"choose({a!r:.80}, {b!r:.80}) returned {better!r:.80}, not one of them.")

    goal = Goal(top_k=top, accuracy=accuracy, max_questions=max_questions)
    settings = Settings(goal=goal, tolerate_mistakes=tolerate_mistakes)
    with local() as client:
        try:
            started = client.start_session(alternatives=items, prior=prior, settings=settings)
        except AsklessError as error:
            if not error.field:
                raise
            raise ValueError(error.message) from None
        session = started.session
        while session.HasField("query"):
            session = client.answer(session, pick(session.query))
    return Ranked((items[id_] for id_ in session.ranking.alternative_ids), session)


def _is_truth_value(value: object) -> bool:
    """Python's own, or numpy's."""
    return type(value).__name__ == "bool"


def _by_id(alternatives: Iterable[_Item], by_text: bool) -> dict[str, _Item]:
    if isinstance(alternatives, str):
        raise TypeError("alternatives must be a list, not one string")
    items: dict[str, _Item] = {}
    seen = set[object]()
    for at, item in enumerate(alternatives):
        id_ = str(item if by_text else at)
        if id_ in items or (isinstance(item, str | int) and item in seen):
            raise ValueError(f"alternatives[{at}] repeats {item!r:.80}.")
        if isinstance(item, str | int):
            seen.add(item)
        items[id_] = item
    return items
