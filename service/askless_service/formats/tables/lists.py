"""Cells that hold several names: `Park;Hall;Pier;`, `Ana > Bo = Cy` or `["a", "b"]`."""

import warnings
from ast import literal_eval
from collections import defaultdict

from askless_service.formats.errors import quoted
from askless_service.formats.json_text import parse_json
from askless_service.formats.tables import cells

JSON = "["


def find_separator(sample: list[str]) -> str:
    """What separates the names in such cells, or "" if each is one name."""
    if sample and all(cell.startswith("[") and cell.rstrip().endswith("]") for cell in sample):
        return JSON
    found = [mark for mark in ">;|," if any(mark in cell for cell in sample)]
    # A name may hold one of the marks, but then its parts never change places.
    moving = [mark for mark in found if _changes_places(sample, mark)]
    return next(iter(moving or [mark for mark in ";>|" if mark in found]), "")


def _changes_places(sample: list[str], separator: str) -> bool:
    places = defaultdict[str, set[int]](set)
    for cell in set(sample):
        for at, tier in enumerate(split(cell, separator)):
            places[tier[0]].add(at)
    return 2 * sum(len(seen) > 1 for seen in places.values()) >= len(places)


def split(cell: str, separator: str) -> list[list[str]]:
    """The tiers of names in a cell. Those of one tier tie."""
    if separator == JSON:
        tiers = [item if isinstance(item, list) else [item] for item in _items(cell)]
        if any(isinstance(name, dict | list | bool) for tier in tiers for name in tier):
            raise ValueError(f"expected a list of names, not {quoted(cell)}")
        found = [[cells.as_cell(name, None) for name in tier] for tier in tiers]
    else:
        parts = cell.split(separator) if separator else [cell]
        found = [part.split("=") if separator == ">" else [part] for part in parts]
    return list(filter(None, ([name.strip() for name in tier if name.strip()] for tier in found)))


def names(cell: str, separator: str) -> list[str]:
    return [name for tier in split(cell, separator) for name in tier]


def _items(cell: str) -> list[object]:
    """Those of a list in JSON or, as pandas writes one, in Python."""
    if not cell.strip():
        return []
    try:
        items = parse_json(cell)
    except ValueError:
        try:
            with warnings.catch_warnings(action="ignore"):  # Of escapes that Python lacks.
                items = literal_eval(cell)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            items = None
    if not isinstance(items, list):
        raise ValueError(f"expected a list of names, not {quoted(cell)}")
    return items
