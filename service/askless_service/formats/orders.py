"""Rankings packed into strings, so that a million of them are small and quick to merge.

Each alternative has a one-character code. An order is its codes, best first, with `TIE` between
two that are level: with codes a, b and c, "a" + "b" + TIE + "c" says a > b = c.
"""

from collections.abc import Iterable, Mapping

TIE = "\0"


def code_of(number: int) -> str:
    """The code of the alternative with this number, counted from zero."""
    return chr(number + 1)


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
