"""The report's account of how near a poll is to its target."""

from askless import Poll
from askless.names import short_name
from askless.text import counted
from askless.v1.decision_pb2 import Progress
from askless.v1.target_pb2 import RULE_BORDA, SCOPE_POPULATION, Rule, Target
from askless_service.report.markup import Html, paragraph, tag
from askless_service.report.wording import chance


def progress(found: Progress, poll: Poll) -> Html:
    status = (
        "Settled" if found.settled else "Closed unsettled" if poll.closed else "Not settled yet"
    )
    verdict = (
        f"{status}: the confidence is {chance(found.confidence)}, and the target asks for"
        f" {100 * poll.target.confidence:.3g}%."
    )
    notes = [_aim(poll.target)]
    if not (found.settled or poll.closed):
        left = max(int(float(f"{found.expected_questions_left:.2g}")), 1)
        notes.append(f"Roughly {counted(left, 'more question')} may settle it, over all voters.")
    if count := len(found.voters_to_ask):
        notes.append(
            f"askless tally names {counted(count, 'voter')} whose answers would help most."
        )
    return tag(
        "section",
        tag("h2", "Progress"),
        paragraph(verdict, kind="verdict"),
        tag("progress", value=found.confidence, aria_label="Confidence"),
        paragraph(*notes),
    )


def _aim(target: Target) -> str:
    what = {0: "the whole order", 1: "the winner"}.get(target.top_k, f"the best {target.top_k:,}")
    aim = f"The target is to find {what} under {short_name(Rule, target.rule).title()}, "
    if target.scope == SCOPE_POPULATION:
        aim += (
            "for a population of which the voters are a random sample. The confidence allows for"
            " checking again and again, so it can be lower than the chances above."
        )
    else:
        aim += "for these very voters."
    if target.tolerance:
        lead = "in points" if target.rule == RULE_BORDA else "head to head"
        aim += (
            f" A lead {lead} of under {100 * target.tolerance:.3g}% of the greatest possible counts"
            " as a tie, which may go either way, so a poll can settle with no clear winner."
        )
    return aim
