"""`askless report`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

import click

from askless import AsklessError, Client, Poll, Prior
from askless.v1.decision_pb2 import TallyResponse
from askless.v1.poll_pb2 import GetPriorRequest
from askless_service.cli import report_sections as sections
from askless_service.cli.connection import with_client
from askless_service.cli.flags import NEW_FILE
from askless_service.cli.paging import each_ballot
from askless_service.cli.report_html import Html, shorten, tag
from askless_service.cli.report_map import taste_map
from askless_service.cli.settings_options import RULES
from askless_service.engine.fitting.schedule import FEWEST_BALLOTS

_LABEL_LENGTH = 120


@click.command()
@click.option("--poll", "poll_id", required=True, help="The poll to describe.")
@click.option("-o", "--output", type=NEW_FILE, default="report.html", show_default=True)
@click.option("--rule", type=click.Choice(list(RULES)), default="borda", show_default=True)
@with_client
def report(client: Client, poll_id: str, output: Path, rule: str) -> None:
    """Write a poll's results as one web page, which needs no other file."""
    page = _page(client, client.get_poll(poll_id), rule)
    try:
        output.write_text(f"<!doctype html>\n{page}\n", "utf-8")
    except OSError as error:
        raise click.ClickException(f"Cannot write {output}: {error.strerror}.") from None
    click.echo(f"Wrote {output}.")


def _page(client: Client, poll: Poll, rule: str) -> Html:
    labels = {one.id: shorten(one.label, _LABEL_LENGTH) for one in poll.alternatives}
    fitted = client.call(GetPriorRequest(poll_id=poll.id))
    parts = []
    if not poll.ballot_count:
        parts.append(tag("section", tag("p", "There are no ballots yet.")))
    elif labels:
        tally: TallyResponse = client.tally(poll.id, rule=RULES[rule])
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
    return _document(poll, parts)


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
    return (ballot.questions for ballot in each_ballot(client, poll_id) if ballot.session_id)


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
