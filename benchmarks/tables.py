"""Prints Markdown tables, a row at a time."""

from collections.abc import Iterable


def row(*cells: object) -> None:
    """Prints a row of a Markdown table."""
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def heading(title: str, columns: Iterable[str]) -> None:
    """Starts a table."""
    names = list(columns)
    print(f"\n{title}\n")
    row(*names)
    print("|---" * len(names) + "|")
