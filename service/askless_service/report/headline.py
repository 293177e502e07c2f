"""A result in one sentence, which claims no more than the probabilities allow."""

from collections.abc import Mapping

from askless.names import places
from askless.v1.decision_pb2 import GroupDetails, Outcome, TallyResponse
from askless.v1.target_pb2 import SCOPE_POPULATION
from askless_service.report.markup import Html, Names, fill, joined
from askless_service.report.wording import chance, listed

# The least chances for "very likely", which is a target's usual confidence, and for "probably".
_VERY_LIKELY, _PROBABLE = 0.95, 0.75

Details = TallyResponse | GroupDetails


def in_doubt(tally: TallyResponse, details: Details) -> bool:
    """Whether the result is an estimate, of unasked pairs or of a population."""
    return details.estimated_share > 0 or tally.scope == SCOPE_POPULATION


def chances_of(outcome: Outcome, details: Details, top_k: int) -> tuple[str, Mapping[str, float]]:
    """What the chances that matter are called, and those by id, if there are any."""
    if outcome.seats > 1:
        return "of a seat", outcome.win_probabilities
    if top_k == 1 or not outcome.win_probabilities:
        return "to win", outcome.win_probabilities
    tops = {one.alternative_id: one.top_probability for one in details.standings}
    return f"of the top {top_k:,}", tops


def headline(tally: TallyResponse, names: Names, group: str | None = None) -> Html:
    """That of the whole tally, or of one of its groups."""
    outcome = tally.outcome if group is None else tally.groups[group]
    details = tally if group is None else tally.group_details[group]
    leaders, room = outcome.winner_ids[:], outcome.seats if outcome.seats > 1 else tally.top_k
    if not leaders:
        return Html("No ballot compares any alternatives, so none wins.")
    if outcome.seats <= 1 < room:
        ranked = zip(outcome.ranking.alternative_ids, places(outcome.ranking), strict=True)
        leaders = [id_ for id_, place in ranked if place <= room]
    who = listed([names[id_] for id_ in leaders])
    lead = fill("{} leads" if len(leaders) == 1 else "{} lead", who)
    prize, chances = chances_of(outcome, details, tally.top_k)
    if outcome.approximate and not (chances and in_doubt(tally, details)):
        return fill("{}, but the search was cut short, so the result may be another.", lead)
    if not chances:
        return fill("{} in the answers given, which are no fair sample of the pairs.", lead)
    if not in_doubt(tally, details):
        return _certain(who, len(leaders), room, elects=outcome.seats > 1)
    # The least chance that all of them get there, by Boole's inequality.
    sure = 1 - sum(1 - chances.get(id_, 0) for id_ in leaders) if len(leaders) <= room else 0
    likely = "very likely" if sure >= _VERY_LIKELY else "probably" if sure >= _PROBABLE else ""
    if room == 1:
        return _one_winner(lead, leaders, likely, chances, names)
    weakest = min(leaders, key=lambda id_: chances.get(id_, 0))
    doubt = fill(
        "The least sure is {}, whose chance {} is {}.",
        names[weakest],
        prize,
        chance(chances.get(weakest, 0)),
    )
    if not likely:
        return fill("Too close to call. {}. {}", lead, doubt)
    status = "elected" if outcome.seats > 1 else f"the best {room:,}"
    return fill("{} are {} {}. {}", who, likely, status, doubt)


def _certain(who: Html, count: int, room: int, *, elects: bool) -> Html:
    if elects and count > room:
        return fill("A lot decides which {} of these are elected: {}.", f"{room:,}", who)
    if elects:
        return fill("Elected: {}.", who)
    if room > 1:
        return fill("The best {}{}: {}.", f"{room:,}", ", with ties" * (count > room), who)
    return fill("{} tie for first place." if count > 1 else "{} wins.", who)


def _one_winner(
    lead: Html, leaders: list[str], likely: str, chances: Mapping[str, float], names: Names
) -> Html:
    own = chance(chances.get(leaders[0], 0))
    if likely:
        return fill("{} {} wins: its chance is {}.", names[leaders[0]], likely, own)
    sentences = ["No clear winner."]
    sentences.append(
        fill("{}, and its chance to win is {}.", lead, own)
        if len(leaders) == 1
        else fill("{}, level with each other.", lead)
    )
    favourite = max(names, key=lambda id_: chances.get(id_, 0))
    if favourite not in leaders and (best := chance(chances[favourite])) != own:
        sentences.append(fill("{} has the best chance, {}.", names[favourite], best))
    return joined(" ", sentences)
