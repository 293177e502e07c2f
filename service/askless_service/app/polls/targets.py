"""A poll's target: checked, given its defaults, and turned into the engine's."""

from askless.v1 import target_pb2 as pb
from askless.v1.elicitation_pb2 import STRATEGY_INSERTION, Settings
from askless.v1.poll_pb2 import Poll
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError
from askless_service.engine.targets.target import Target
from askless_service.engine.voting.rules import Rule
from askless_service.engine.voting.votes import TooLargeError

_RULES = {pb.RULE_BORDA: Rule.BORDA, pb.RULE_COPELAND: Rule.COPELAND, pb.RULE_SCHULZE: Rule.SCHULZE}
_LEAST_CONFIDENCE, _MOST_CONFIDENCE = 0.5, 0.999


def fill_defaults(target: pb.Target) -> None:
    """Sets what the caller left out, so that a stored target means the same in every release."""
    target.rule = target.rule or pb.RULE_BORDA
    target.scope = target.scope or pb.SCOPE_POPULATION
    target.confidence = target.confidence or Target.confidence
    if not target.HasField("tolerance"):
        target.tolerance = Target.tolerance if target.scope == pb.SCOPE_POPULATION else 0.0


def target_of(poll: Poll) -> Target | None:
    """The engine's form of a stored poll's target, if it has one."""
    if not poll.HasField("target"):
        return None
    target, population = poll.target, poll.target.scope == pb.SCOPE_POPULATION
    return Target(
        target.top_k, _RULES[target.rule], population, target.confidence, target.tolerance
    )


def check_target(poll: Poll) -> None:
    if not poll.HasField("target"):
        return
    target, size = poll.target, len(poll.alternatives)
    if size < 2:
        raise InvalidError("poll.target", "needs a poll with two or more alternatives")
    faults = [
        (not 0 <= target.top_k <= size, "top_k", f"must be from 0 to the {size:,} alternatives"),
        (target.rule and target.rule not in _RULES, "rule", "must be Borda, Copeland or Schulze"),
        (target.scope not in pb.Scope.values(), "scope", "is not a known scope"),
        (
            target.confidence and not _LEAST_CONFIDENCE <= target.confidence <= _MOST_CONFIDENCE,
            "confidence",
            f"must be from {_LEAST_CONFIDENCE} to {_MOST_CONFIDENCE}",
        ),
        (not 0 <= target.tolerance < 1, "tolerance", "must be at least 0 and under 1"),
        (
            target.close_when_settled and target.scope == pb.SCOPE_VOTERS,
            "close_when_settled",
            "goes only with SCOPE_POPULATION, as a poll cannot know which voters are still to come",
        ),
    ]
    for faulty, name, problem in faults:
        if faulty:
            raise InvalidError(f"poll.target.{name}", problem)
    try:
        _RULES[target.rule or pb.RULE_BORDA].check_size(size)
    except TooLargeError as error:
        raise InvalidError("poll.target.rule", str(error)) from None
    check_visit("poll.settings", poll.settings)


def check_visit(field: str, settings: Settings) -> None:
    """Refuses the settings that would choose a session's questions in the target's place."""
    given = {
        "goal.top_k": settings.goal.top_k,
        "goal.accuracy": settings.goal.accuracy,
        "strategy": settings.strategy == STRATEGY_INSERTION,
        "subset_size": settings.subset_size,
    }
    for name in filter(given.get, given):
        problem = "does not go with a target, which chooses the questions; set goal.max_questions"
        raise InvalidError(f"{field}.{name}", problem)
    most = limits.QUESTIONS_IN_A_VISIT
    limits.check_size(f"{field}.goal.max_questions", settings.goal.max_questions, most, "questions")
