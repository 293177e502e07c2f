"""Rankings packed into strings, so that a million of them are small and quick to merge.

Each alternative has a one-character code. An order is its codes, best first, with `TIE` between
two that are level: with codes a, b and c, "a" + "b" + TIE + "c" says a > b = c.
An answer is CHOICE or RANKED, and then an order.
"""

import re
from collections.abc import Iterable, Mapping

TIE = "\0"
# The first of those that follow is the best of them.
CHOICE = "\1"
# The order that follows says nothing of the rest.
RANKED = "\2"
# Stands in an order for a place at which several alternatives were marked.
OVERVOTE = "\3"

_TIER = re.compile(f".(?:{TIE}.)*", re.DOTALL)
_ANSWER = re.compile(f"[{CHOICE}{RANKED}][^{CHOICE}{RANKED}]*")


def code_of(number: int) -> str:
    """The code of the alternative with this number, counted from zero."""
    return chr(number + 1 + ord(OVERVOTE))


def split_answers(answers: str) -> list[str]:
    """Each of several answers that were joined."""
    return _ANSWER.findall(answers)


def level(codes: Iterable[str]) -> str:
    """The order in which these all tie."""
    return TIE.join(sorted(codes))


def first_mentions(order: str, without: str = "") -> str:
    """An order in which each code stands only where it first did, and some stand nowhere."""
    if TIE not in order and not without:
        return "".join(dict.fromkeys(order))
    seen, kept = {TIE, *without}, ""
    for tier in _TIER.findall(order):
        kept += level(set(tier) - seen)
        seen.update(tier)
    return kept


def picked(shown: str, best: str, worst: str) -> str:
    """The choices made by picking the `best` of those `shown`, the `worst`, or both.

    They state each pair once.
    """
    middle = sorted(set(shown) - {best, worst})
    if not middle:
        return CHOICE + best + worst
    above = best and CHOICE + best + "".join(middle) + worst
    return above + "".join([CHOICE + code + worst for code in middle if worst])


def order_by(places: Iterable[tuple[float, str]]) -> str:
    """The order of (place, code) pairs, the lowest place first."""
    order, previous = "", None
    for place, code in sorted(places):
        order += TIE + code if place == previous else code
        previous = place
    return order


def unpack(order: str, ids: Mapping[str, str]) -> tuple[list[str], list[int]]:
    """An order's ids and, if it has ties, their ranks."""
    ranks: list[int] = []
    if TIE in order:
        for at, code in enumerate(order):
            if code != TIE:
                ranks.append(ranks[-1] if at and order[at - 1] == TIE else len(ranks) + 1)
        order = order.replace(TIE, "")
    return [ids[code] for code in order], ranks
