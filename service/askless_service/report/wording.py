"""Numbers and lists as people write them."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from askless_service.report.markup import Html, fill, joined

_MOST_NAMED = 5
_LARGE = ((1e12, " trillion"), (1e9, " billion"), (1e6, " million"))


def chance(probability: float) -> str:
    """A percentage, which never rounds to a certainty."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def listed(names: Sequence[Html]) -> Html:
    """As in "a, b and c", or "a, b, c, d, e and 7 more"."""
    *first, last = names[: _MOST_NAMED + 1]
    end = f"{len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED + 1 else last
    return fill("{} and {}", joined(", ", first), end) if first else last


def amounts(values: Iterable[float], *, rough: bool = False) -> Callable[[float], str]:
    """What writes scores or votes such as `values`, all with the same decimals.

    Large ones that are `rough`, as estimates are, get none.
    """
    sizes = [abs(round(value, 1)) for value in values]
    whole = all(size == round(size) for size in sizes) or (rough and max(sizes) >= 100)
    return lambda value: f"{value:z,.{0 if whole else 1}f}"


def interval(low: float, high: float, written: Callable[[float], str]) -> str:
    """Empty if its ends are written alike."""
    return f"{written(low)} to {written(high)}" if written(low) != written(high) else ""


def quantities(values: Sequence[float]) -> list[str]:
    """An attribute's values, to as few digits as tell them apart: 0.00002, 1950, 1.4 million."""
    for digits in range(4, 18):
        written = [_quantity(value, digits, max(map(abs, values))) for value in values]
        if len(set(written)) == len(set(values)):
            break
    return written


def _quantity(value: float, digits: int, greatest: float) -> str:
    unit, word = next((one for one in _LARGE if abs(value) >= one[0]), (1, ""))
    digits = max(digits, len(f"{abs(value) / unit:.0f}"))
    text = np.format_float_positional(value / unit + 0.0, digits, fractional=False, trim="-")
    whole, point, fraction = text.partition(".")
    # Four digits need no comma, and a year must not have one.
    if greatest >= 10_000 and len(whole) > 3:
        whole = f"{int(whole):,}"
    return whole + point + fraction + word
