"""The flags of every command that says how sessions ask."""

import functools
from collections.abc import Callable
from typing import Any

import click

from askless import Goal, Settings
from askless.names import short_names
from askless.v1.decision_pb2 import Rule
from askless.v1.elicitation_pb2 import Strategy
from askless.v1.prior_pb2 import PriorFamily
from askless_service.cli.flags import COUNT, Result, with_flags

FAMILIES = short_names(PriorFamily)
RULES = short_names(Rule)
STRATEGIES = {"default": "STRATEGY_UNSPECIFIED"} | short_names(Strategy)

strategy_flag = click.option(
    "--strategy",
    type=click.Choice(list(STRATEGIES)),
    callback=lambda _context, _flag, name: STRATEGIES.get(name),
    help="How questions are chosen.",
)

seats_flag = click.option("--seats", type=COUNT, metavar="N", help="How many the rule stv elects.")

_FLAGS = (
    click.option("--top", type=COUNT, metavar="K", help="Stop once the best K are known."),
    click.option(
        "--accuracy",
        type=click.FloatRange(0, 1),
        help="Stop once this share of pairs is expected to be right.",
    ),
    click.option("--max-questions", type=COUNT, metavar="N", help="Stop after N questions."),
    click.option("--choices", type=click.IntRange(2, 6), help="Show this many at once."),
    click.option("--worst", is_flag=True, help="With more than two shown, ask for the worst too."),
    click.option("--tolerate-mistakes", is_flag=True, help="Check doubtful answers."),
)


def settings_options(command: Callable[..., Result]) -> Callable[..., Result]:
    """Adds the flags to a command, which gets them as one argument, `settings: Settings`."""

    @functools.wraps(command)
    def gathered(*args: Any, **values: Any) -> Result:
        goal = Goal(
            top_k=values.pop("top"),
            accuracy=values.pop("accuracy"),
            max_questions=values.pop("max_questions"),
        )
        settings = Settings(
            goal=goal if goal.ByteSize() else None,
            choices_per_question=values.pop("choices"),
        )
        if values.pop("worst"):
            settings.ask_worst = True
        if values.pop("tolerate_mistakes"):
            settings.tolerate_mistakes = True
        return command(*args, settings=settings, **values)

    return with_flags(_FLAGS, gathered)
