"""Plain text for a terminal."""

import re
from collections.abc import Sequence

# Controls, line breaks, overrides of the direction of writing, and halves of surrogate pairs.
_STEERING = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Users' text without the characters that would steer a terminal."""
    return _STEERING.sub(" ", text)


def counted(number: int, noun: str) -> str:
    """As in "1 voter" and "1,200 voters"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Aligned columns. The first `left` are text, and the others numbers."""
    lines = [header, *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if at < left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    )
