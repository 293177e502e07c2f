"""The report: which sections a poll gets, and the page around them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.resources import files

from askless import AsklessError, Client, Poll, Prior
from askless.names import short_names
from askless.v1.decision_pb2 import Rule, TallyResponse
from askless.v1.poll_pb2 import GetPriorRequest
from askless_service.engine.fitting.schedule import FEWEST_BALLOTS
from askless_service.report import sections
from askless_service.report.markup import Html, shorten, tag
from askless_service.report.taste_map import taste_map

_LABEL_LENGTH = 120


def report_page(client: Client, poll_id: str, rule: str, seats: int = 0) -> str:
    """An HTML document that needs no other file. `rule` is a short name, such as "borda"."""
    poll = client.get_poll(poll_id)
    labels = {one.id: shorten(one.label, _LABEL_LENGTH) for one in poll.alternatives}
    fitted = client.call(GetPriorRequest(poll_id=poll.id))
    parts = []
    if not poll.ballot_count:
        parts.append(tag("section", tag("p", "There are no ballots yet.")))
    elif labels:
        tally: TallyResponse = client.tally(poll.id, rule=short_names(Rule)[rule], seats=seats)
        ranked = {id_: labels.get(id_, id_) for id_ in tally.outcome.ranking.alternative_ids}
        parts.append(sections.result(tally, ranked, rule))
        if len(ranked) > 1:
            parts.append(sections.matrix(tally, ranked))
        if len(ranked) > 2:
            parts.append(taste_map(_correlated_prior(client, poll, fitted.prior), ranked))
    if poll.ballot_count:
        if poll.attributes:
            parts.append(sections.effects(fitted.average_voter))
        parts.append(sections.questions(list(_question_counts(client, poll.id)), poll))
    return f"<!doctype html>\n{_document(poll, parts)}\n"


def _correlated_prior(client: Client, poll: Poll, in_use: Prior) -> Prior | None:
    """The prior in use if it has covariances, and otherwise a fit that changes nothing."""
    if in_use.HasField("thurstone"):
        return in_use
    if poll.ballot_count < FEWEST_BALLOTS:
        return None
    try:
        return client.fit_prior(poll.id, family="PRIOR_FAMILY_THURSTONE", validate_only=True).prior
    except AsklessError as error:
        if error.reason != "NO_BALLOTS":
            raise
        return None


def _question_counts(client: Client, poll_id: str) -> Iterator[int]:
    """Of the ballots that sessions cast, oldest first."""
    return (ballot.questions for ballot in client.each_ballot(poll_id) if ballot.session_id)


def _document(poll: Poll, parts: list[Html]) -> Html:
    title = poll.title or poll.id
    facts = [
        f"Voters: {poll.ballot_count:,}",
        f"Alternatives: {len(poll.alternatives):,}",
        "Closed" if poll.closed else "Still open",
        f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    ]
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="content-security-policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Html(files(__package__).joinpath("report.css").read_text("utf-8"))),
    ]
    body = [tag("h1", title, dir="auto"), tag("p", " · ".join(facts)), *parts]
    return tag("html", tag("head", *head), tag("body", tag("main", *body)), lang="en")
