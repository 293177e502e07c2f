"""`askless ask`."""

import gc
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import click
from click.core import ParameterSource

from askless import Alternative, Client, Reply, Session, Settings, local
from askless.names import places
from askless.operations import Pick
from askless.text import counted, printable
from askless.v1.elicitation_pb2 import SESSION_STATE_ASKING, SESSION_STATE_REVIEW
from askless_service.cli.connection import with_client
from askless_service.cli.settings_options import settings_options, strategy_flag

_REPLIES = {"t": Reply.TIE, "s": Reply.SKIP, "u": Reply.UNDO, "f": Reply.FINISH}
_BAR_WIDTH = 20
# Well past a start with cached kernels.
_PATIENCE_SECONDS = 2


@click.command()
@click.argument("alternatives", nargs=-1)
@click.option("--poll", default="", help="Vote in this poll.")
@click.option("--voter", default="", help="Who votes. The same voter resumes where they stopped.")
@click.option("--keep-answers", is_flag=True, help="Ask the voter only what they have not said.")
@click.option("--reconsider", multiple=True, metavar="ID", help="The same, but place this anew.")
@click.option("--decision", default="", metavar="ID", help="Ask a little about this kept decision.")
@strategy_flag
@settings_options
@with_client
def ask(
    client: Client,
    alternatives: tuple[str, ...],
    poll: str,
    voter: str,
    keep_answers: bool,
    reconsider: tuple[str, ...],
    decision: str,
    strategy: str | None,
    settings: Settings,
) -> None:
    """Rank a poll's alternatives, or ALTERNATIVES, in the terminal.

    Without --poll, no server is needed.
    """
    if not poll and not alternatives:
        raise click.UsageError("Name some alternatives, or a --poll.")
    settings.MergeFrom(Settings(strategy=strategy))
    server_named = (
        click.get_current_context().get_parameter_source("server") != ParameterSource.DEFAULT
    )
    with ExitStack() as stack:
        with _starting():
            if not poll and not server_named:
                client = stack.enter_context(local())
            started = client.start_session(
                poll,
                voter,
                alternatives=alternatives,
                settings=settings,
                keep_answers=keep_answers or bool(reconsider),
                reconsider_ids=reconsider,
                decision_id=decision,
            )
        click.echo(
            "Press a number, or t for a tie, s to skip, u to undo, f to finish now, q to quit."
        )
        _converse(client, started.session)


@contextmanager
def _starting() -> Iterator[None]:
    """Explains a long wait for the first question, and shortens it.

    Loading and compiling the engine make objects that last, and a tenth of the wait would go to
    looking for garbage among them.
    """
    notice = "Starting. The first run compiles the engine, which takes a few seconds."
    patience = threading.Timer(_PATIENCE_SECONDS, click.echo, [notice], {"err": True})
    patience.start()
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        patience.cancel()


def _converse(client: Client, session: Session) -> None:
    while True:
        while session.state == SESSION_STATE_ASKING:
            session = client.answer(session, _pick(session))
        _show_result(session)
        # Even the last answer can be a slip.
        if session.undo_query_id and _key("Press u to undo, or Enter to keep this: ") == "u":
            session = client.undo(session)
            continue
        if session.state == SESSION_STATE_REVIEW:
            client.finish_session(session)
        return


def _key(prompt: str) -> str | None:
    """One key from a terminal, or one line from a pipe. None at the end of input."""
    click.echo(prompt, nl=False)
    typed = click.getchar() if sys.stdin.isatty() else sys.stdin.readline()
    click.echo(printable(typed).strip())
    return typed.strip().lower() if typed else None


def _pick(session: Session) -> Pick:
    shown, done = session.query.alternatives, session.questions_answered
    left = max(round(session.expected_questions_left), 1)
    filled = _BAR_WIDTH * done // (done + left)
    click.echo(f"\n[{'#' * filled:<{_BAR_WIDTH}}] Question {done + 1} of about {done + left}")
    for number, alternative in enumerate(shown, 1):
        click.echo(f"  {number}  {printable(alternative.label)}")
    best = _choose("Which is better? " if len(shown) == 2 else "Which is best? ", shown)
    if isinstance(best, Reply) or not session.query.ask_worst:
        return best
    while (worst := _choose("Which is worst? ", shown)) == best:
        click.echo("That one is the best.")
    return worst if isinstance(worst, Reply) else (best, worst)


def _choose(prompt: str, shown: Sequence[Alternative]) -> Alternative | Reply:
    keys: dict[str, Alternative | Reply] = {str(at): one for at, one in enumerate(shown, 1)}
    keys |= _REPLIES
    while (key := _key(prompt)) not in keys:
        if key in ("q", None):
            raise click.Abort
        click.echo(f"Press one of {', '.join(keys)} or q.")
    return keys[key]


def _show_result(session: Session) -> None:
    questions = counted(session.questions_answered, "question")
    if not session.HasField("ranking"):
        click.echo(f"\nDone, after {questions}.")
        return
    guessed = "" if session.exact else f", partly estimated ({session.accuracy:.0%} of pairs right)"
    click.echo(f"\nYour ranking after {questions}{guessed}:")
    some_guessed = len(session.guessed_ids) < len(session.alternatives)
    for place, alternative in zip(places(session.ranking), session.alternatives, strict=True):
        mark = " (a guess)" if some_guessed and alternative.id in session.guessed_ids else ""
        click.echo(f"{place:>4}. {printable(alternative.label)}{mark}")
