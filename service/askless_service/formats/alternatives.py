"""Lists of alternatives, in a table or in JSON."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from askless.v1.ballot_pb2 import Alternative
from askless.v1.poll_pb2 import Attribute
from askless_service.formats.attributes import KINDS, Cell, fill_in, fill_in_known
from askless_service.formats.errors import quoted
from askless_service.formats.json_text import parse_json
from askless_service.formats.names import clean, make_distinct
from askless_service.formats.source import Source
from askless_service.formats.tables.cells import Notation
from askless_service.formats.tables.table import Table, key

_IDS = ("id", "alternativeid", "itemid")
_NAMES = ("name", "alternative", "candidate", "option", "item", "title")

# One alternative's line (0 in JSON), and its cells by heading.
Entry = tuple[int, dict[str, str]]


@dataclass(frozen=True)
class AlternativesFile:
    alternatives: list[Alternative]
    attributes: list[Attribute]
    notes: list[str]
    """What was left out or taken for granted, in sentences to show to the user."""


def from_table(table: Table, known: Sequence[Attribute] = ()) -> AlternativesFile:
    headings = {at: heading for at, heading in table.columns.items() if heading}
    for heading in headings.values():
        table.find(key(heading))  # Refuses two columns of one name.
    entries = [
        (table.source.line, {heading: row[at] for at, heading in headings.items()}) for row in table
    ]
    return _gather(entries, {}, table.notation, table.source, known)


def from_json(source: Source, known: Sequence[Attribute] = ()) -> AlternativesFile:
    """A list of names or of objects, alone or as an object's `alternatives` or only list."""
    text = "".join(source.lines())
    try:
        items = parse_json(text)
    except json.JSONDecodeError as error:
        raise source.error(f"not JSON: {error.msg} at column {error.colno}", error.lineno) from None
    except ValueError as error:
        raise source.error(str(error), 0) from None
    if isinstance(items, dict):
        lists = [value for value in items.values() if isinstance(value, list)]
        items = items.get("alternatives", lists[0] if len(lists) == 1 else None)
    if not isinstance(items, list):
        raise source.error('expected a list like [{"name": "Ann", "age": 41}]', 0)
    kinds: dict[str, str] = {}
    ignored = set(map(key, source.options.ignore))
    entries = [
        (0, {name: cell for name, cell in _flat(item, kinds).items() if key(name) not in ignored})
        for item in items
    ]
    return _gather(entries, kinds, "point", source, known)


def _flat(item: Any, kinds: dict[str, str]) -> dict[str, str]:
    """An item's fields as text. Notes in `kinds` those that the item itself sorts."""
    fields: dict[str, str] = {}
    for name, value in item.items() if isinstance(item, dict) else [("name", item)]:
        if name in KINDS and isinstance(value, dict):
            kinds |= dict.fromkeys(map(clean, value), name)
            fields |= {clean(inner): _text(each) for inner, each in value.items()}
        else:
            if isinstance(value, dict | list):
                kinds[clean(name)] = "metadata"
            fields[clean(name)] = _text(value)
    return fields


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _gather(
    entries: list[Entry],
    kinds: dict[str, str],
    notation: Notation,
    source: Source,
    known: Sequence[Attribute],
) -> AlternativesFile:
    if not entries:
        raise source.error("it lists no alternatives", 0)
    headings = list(dict.fromkeys(heading for _, fields in entries for heading in fields))
    by_key = {key(heading): heading for heading in headings if heading not in kinds}
    naming = [by_key[name] for name in (*_IDS, *_NAMES, "label") if name in by_key]
    if not naming:
        raise source.error(f"'id' or 'name' must be among the columns {quoted(*headings)}", 0)
    id_heading, has_ids = naming[0], key(naming[0]) in _IDS
    labelling = [by_key["label"]] if "label" in by_key else []
    labelling += naming[1:2] if has_ids else []
    alternatives, taken = [], set()
    for number, (line, fields) in enumerate(entries, 1):
        if not (id_ := clean(fields.get(id_heading, ""))):
            raise source.error(f"alternative {number} has no {quoted(id_heading)}", line)
        if has_ids and id_ in taken:
            raise source.error(f"the id {quoted(id_)} is used twice", line)
        taken.add(id_)
        labels = (clean(fields.get(heading, "")) for heading in labelling)
        alternatives.append(Alternative(id=id_, label=next(filter(None, labels), "")))
    make_distinct(alternatives)
    attributes = []
    for heading in headings:
        if heading not in (id_heading, *labelling):
            column = [
                Cell(alternative, line, clean(fields.get(heading, "")))
                for alternative, (line, fields) in zip(alternatives, entries, strict=True)
            ]
            if known:
                fill_in_known(heading, column, known, notation, source)
            elif attribute := fill_in(heading, column, kinds.get(heading), notation, source):
                attributes.append(attribute)
    return AlternativesFile(alternatives, list(known) or attributes, source.notes)
