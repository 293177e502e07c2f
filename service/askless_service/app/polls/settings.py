"""How a poll asks and fits: the caller's settings, checked and turned into the engine's."""

from askless.v1 import prior_pb2
from askless.v1.elicitation_pb2 import (
    STRATEGY_INSERTION,
    STRATEGY_LEARN_VOTER_MODEL,
    Settings,
    Strategy,
)
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError
from askless_service.engine.elicitation import Method
from askless_service.engine.goal import Goal

# As many as a phone's screen holds and a person can compare at a glance.
MOST_SHOWN = 6


def merged(poll: Settings, session: Settings) -> Settings:
    """The poll's settings with the session's in their place. A goal is replaced whole."""
    settings = Settings()
    settings.CopyFrom(poll)
    if session.HasField("goal"):
        settings.ClearField("goal")
    settings.MergeFrom(session)
    return settings


def method_of(settings: Settings) -> Method:
    goal = settings.goal
    return Method(
        Goal(goal.top_k, goal.accuracy, goal.max_questions),
        algorithm_1=settings.strategy == STRATEGY_INSERTION,
        shown=settings.choices_per_question or 2,
        ask_worst=settings.ask_worst,
        fallible=settings.tolerate_mistakes,
    )


def check_settings(field: str, settings: Settings, *, attributes: bool = False) -> None:
    """`attributes` says whether the poll has any."""
    goal, shown = settings.goal, settings.choices_per_question
    insertion = settings.strategy == STRATEGY_INSERTION
    learns = settings.strategy == STRATEGY_LEARN_VOTER_MODEL
    most = limits.SESSION_ALTERNATIVES
    faults = [
        (goal.top_k < 0, "goal.top_k", "must not be negative"),
        (not 0 <= goal.accuracy <= 1, "goal.accuracy", "must be from 0 to 1"),
        (goal.max_questions < 0, "goal.max_questions", "must not be negative"),
        (settings.strategy not in Strategy.values(), "strategy", "is not a known strategy"),
        (
            settings.HasField("choices_per_question") and not 2 <= shown <= MOST_SHOWN,
            "choices_per_question",
            f"must be from 2 to {MOST_SHOWN}",
        ),
        (
            settings.subset_size and not 2 <= settings.subset_size <= most,
            "subset_size",
            f"must be 0, or from 2 to the limit of {most}",
        ),
        ((insertion or learns) and shown > 2, "choices_per_question", "this strategy shows pairs"),
        (learns and not attributes, "strategy", "a voter model needs a poll with attributes"),
        (
            learns and (goal.top_k or goal.accuracy),
            "goal",
            "this strategy takes max_questions only",
        ),
        (
            learns and goal.max_questions > most // 2,
            "goal.max_questions",
            f"is past this strategy's limit of {most // 2}",
        ),
        (
            insertion and settings.tolerate_mistakes,
            "tolerate_mistakes",
            "STRATEGY_INSERTION trusts every answer",
        ),
        (
            goal.top_k and settings.tolerate_mistakes,
            "goal.top_k",
            "answers that may be mistaken establish nothing; "
            "with tolerate_mistakes, set goal.accuracy or goal.max_questions",
        ),
    ]
    for faulty, name, problem in faults:
        if faulty:
            raise InvalidError(f"{field}.{name}", problem)


def check_family(field: str, family: int, size: int) -> None:
    if family not in prior_pb2.PriorFamily.values():
        raise InvalidError(field, "is not a known family")
    if family in (prior_pb2.PRIOR_FAMILY_MALLOWS, prior_pb2.PRIOR_FAMILY_MALLOWS_MIXTURE):
        limits.check_size(field, size, limits.MALLOWS_ALTERNATIVES, "alternatives in a Mallows fit")
