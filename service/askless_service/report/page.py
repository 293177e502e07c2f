"""The report: which sections a poll gets, and the page around them."""

from collections import deque
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any

from askless import AsklessError, Ballot, Client, Poll
from askless.text import counted
from askless.v1.decision_pb2 import TallyResponse
from askless.v1.elicitation_pb2 import FitPriorResponse
from askless.v1.poll_pb2 import GetPriorRequest
from askless_service.engine.fitting.schedule import FEWEST_BALLOTS
from askless_service.report.effects import effects
from askless_service.report.groups import groups
from askless_service.report.headline import in_doubt
from askless_service.report.markup import Html, fill, joined, paragraph, quoted, tag
from askless_service.report.matrix import matrix
from askless_service.report.progress import progress
from askless_service.report.questions import questions
from askless_service.report.rounds import rounds
from askless_service.report.standings import result
from askless_service.report.taste_map import taste_map


def report_page(client: Client, poll_id: str, **how: Any) -> str:
    """An HTML document that needs no other file. The arguments are those of `Client.tally`."""
    poll = client.get_poll(poll_id)
    tally = _tally(client, poll, **how)
    parts = [*_results(client, poll, tally, how)] if tally else []
    # The rest is of all voters, and would pass for that of the chosen ones.
    if poll.ballot_count and not how.get("where"):
        parts += _about_voters(client, poll, tally)
    parts = parts or [tag("section", paragraph("There are no ballots yet."))]
    voters = tally.outcome.voter_count if tally else poll.ballot_count
    return f"<!doctype html>\n{_document(poll, _facts(poll, voters, how), parts)}\n"


def _tally(client: Client, poll: Poll, **how: Any) -> TallyResponse | None:
    try:
        return client.tally(poll.id, **how) if poll.alternatives else None
    except AsklessError as error:
        if error.reason != "NO_BALLOTS" or poll.ballot_count:
            raise
        return None


def _ranked(poll: Poll, tally: TallyResponse) -> dict[str, Html]:
    labels = {one.id: one.label for one in poll.alternatives}
    return {id_: quoted(labels.get(id_, id_)) for id_ in tally.outcome.ranking.alternative_ids}


def _results(
    client: Client, poll: Poll, tally: TallyResponse, how: dict[str, Any]
) -> Iterator[Html]:
    ranked = _ranked(poll, tally)
    yield result(tally, _for_population(client, poll, tally, how), ranked)
    if tally.HasField("progress"):
        yield progress(tally.progress, poll)
    if tally.outcome.rounds:
        yield rounds(tally, ranked)
    if tag_name := how.get("group_by"):
        yield groups(tally, ranked, tag_name)
    if len(ranked) > 1:
        yield matrix(tally, ranked)


def _for_population(
    client: Client, poll: Poll, tally: TallyResponse, how: dict[str, Any]
) -> TallyResponse | None:
    """The same count for a population, if that of the voters is certain and no scope is named."""
    if how.get("scope") or in_doubt(tally, tally) or len(tally.outcome.win_probabilities) < 2:
        return None
    wider: dict[str, Any] = how | {"scope": "population"}
    if not how.get("group_weights"):
        wider.pop("group_by", None)
    try:
        return client.tally(poll.id, **wider)
    except AsklessError as error:
        # A population's count has lower limits on these.
        if error.field not in ("rule", "group_by"):
            raise
        return None


def _about_voters(client: Client, poll: Poll, tally: TallyResponse | None) -> Iterator[Html]:
    asked: list[int] = []
    # One reading serves both the map, which may stop early, and the count of questions.
    ballots = _noting_questions(client.each_ballot(poll.id), asked)
    if tally and len(poll.alternatives) > 2:
        yield taste_map(_fresh_fit(client, poll), ballots, _ranked(poll, tally))
    if poll.attributes:
        fitted = client.call(GetPriorRequest(poll_id=poll.id, fresh=True))
        yield effects(fitted.average_voter, fitted.ballots_used, poll)
    deque(ballots, maxlen=0)
    yield questions(asked, poll)


def _noting_questions(ballots: Iterable[Ballot], asked: list[int]) -> Iterator[Ballot]:
    for ballot in ballots:
        if ballot.session_id:
            asked.append(ballot.questions)
        yield ballot


def _fresh_fit(client: Client, poll: Poll) -> FitPriorResponse:
    """A Thurstone prior from all ballots, which changes nothing. The one in use may be from few."""
    if poll.ballot_count < FEWEST_BALLOTS:
        return FitPriorResponse()
    try:
        return client.fit_prior(poll.id, family="thurstone", validate_only=True)
    except AsklessError as error:
        if error.reason != "NO_BALLOTS":
            raise
        return FitPriorResponse()


def _facts(poll: Poll, voters: int, how: dict[str, Any]) -> list[str]:
    chosen = [
        fill("Only where {} is {}", quoted(name), quoted(value) if value else "not given")
        for name, value in (how.get("where") or {}).items()
    ]
    return [
        counted(voters, "voter"),
        *chosen,
        fill("Weighted by {}", quoted(how["group_by"])) if how.get("group_weights") else "",
        counted(len(poll.alternatives), "alternative") if poll.alternatives else "",
        "Closed" if poll.closed else "Still open",
        tag("time", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"),
    ]


def _document(poll: Poll, facts: list[str], parts: list[Html]) -> Html:
    title = poll.title or poll.id
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="content-security-policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(files(__package__).joinpath("report.css").read_text("utf-8"))),
    ]
    body = [tag("h1", title, dir="auto"), paragraph(joined(" · ", facts)), *parts]
    return tag("html", tag("head", *head), tag("body", tag("main", *body)), lang="en")
