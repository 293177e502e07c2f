"""JSON records as the rows of a table: one object to a line, or an array of them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from askless_service.app.runtime.limits import POLL_ALTERNATIVES
from askless_service.formats.errors import quoted
from askless_service.formats.json_text import TOO_DEEP, check_characters
from askless_service.formats.source import Source
from askless_service.formats.tables.cells import as_cell
from askless_service.formats.tables.rows import Row

# A field for each of a poll's alternatives, and as many again.
_MOST_FIELDS = 2 * POLL_ALTERNATIVES
_GAP = re.compile(r"[\s,]*")
# What must be read before a record is taken for broken, and not merely for cut off.
_LONGEST_RECORD = 2**26


def record_rows(source: Source) -> Iterator[Row]:
    """A header of every field that any record has, and then each record, numbered from 1."""
    if source.options.header is not None:
        raise ValueError("JSON records name their own fields, and take no --header")
    source.unit, fields = "record", dict[str, Any]()
    progress, source.progress = source.progress, None
    for record in _records(source):
        if not record.keys() <= fields.keys():
            fields |= dict.fromkeys(record)
            if len(fields) > _MOST_FIELDS:
                raise ValueError(f"the records have over {_MOST_FIELDS:,} different fields")
    source.progress, mark = progress, source.options.decimal
    yield 0, list(fields)
    for number, record in enumerate(_records(source), 1):
        cells = map(record.get, fields)
        yield number, [cell if type(cell) is str else as_cell(cell, mark) for cell in cells]


def _records(source: Source) -> Iterator[dict[str, Any]]:
    """Each record with its objects flattened. A bare list is a ranking."""
    source.line = 1
    for number, value in enumerate(_values(source), 1):
        source.line = number
        if isinstance(value, list):
            yield {"ranking": value}
        elif not isinstance(value, dict):
            raise ValueError(f"expected an object or a list, not {quoted(json.dumps(value))}")
        else:
            yield _flattened(value) if dict in map(type, value.values()) else value
        source.line = number + 1


def _flattened(record: dict[str, Any], within: str = "") -> dict[str, Any]:
    """`{"ranks": {"Ana": 1}}` has the field `ranks [Ana]`, as a form's export would."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        heading = f"{within} [{name}]" if within else name
        flat |= _flattened(value, heading) if isinstance(value, dict) else {heading: value}
    return flat


def _values(source: Source) -> Iterator[Any]:
    """The file's values or, if it is one array of them or an object around one, the array's."""
    if re.match(r"\s*\[\s*[][{]", source.opening()):
        yield from _decoded(source, in_array=True)
        return
    values = _decoded(source, in_array=False)
    first, second = next(values, None), next(values, None)
    if second is None and isinstance(first, dict):
        lists = [each for each in first.values() if isinstance(each, list) and each]
        if len(lists) == 1 and isinstance(lists[0][0], dict | list):
            yield from lists[0]
            return
    yield from (value for value in (first, second) if value is not None)
    yield from values


def _decoded(source: Source, *, in_array: bool) -> Iterator[Any]:
    """One value after another, with little more than one of them in memory."""
    chunks, decode = source.chunks(), json.JSONDecoder().raw_decode
    text, at = next(chunks, "").lstrip()[in_array:], 0
    while True:
        at = gap.end() if (gap := _GAP.match(text, at)) else at
        try:
            value, end = decode(text, at)
        except json.JSONDecodeError as error:
            text, at = text[at:], 0
            if len(text) < _LONGEST_RECORD and (more := _at_least(len(text), chunks)):
                text += more
                continue
            if text.strip() == "]" * in_array:
                return
            raise ValueError(f"not JSON: {error.msg}, in {quoted(text)}") from None
        except RecursionError:
            raise ValueError(TOO_DEEP) from None
        check_characters(value, text[at:end])
        yield value
        at = end


def _at_least(size: int, chunks: Iterator[str]) -> str:
    """More than `size` characters, if there are as many. Doubling keeps the time linear."""
    more = ""
    while len(more) <= size and (chunk := next(chunks, "")):
        more += chunk
    return more
