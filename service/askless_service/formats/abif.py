"""ABIF, the Aggregated Ballot Information Format: `26: A > B = C`, or `27: A/5, B/2`."""

import re
from functools import lru_cache
from itertools import accumulate

from askless.v1.ballot_pb2 import Alternative
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.json_text import parse_json
from askless_service.formats.names import clean
from askless_service.formats.orders import order_by
from askless_service.formats.source import Source

_NAME = r'\[[^\]]*\]|"[^"]*"|[^\s\[\]"=>,/#:][^\[\]"=>,/#:]*'
_DECLARATION = re.compile(rf"=\s*({_NAME})\s*:\s*({_NAME})\s*(?:#.*)?")
_BALLOT = re.compile(r"(\d+)\s*[:*]\s*(.*)")
# Any text up to the next mark, where marks and "#" count only outside brackets and quotes.
_ENTRY = re.compile(r'((?:[^>=,#\["]+|\[[^\]]*\]|"[^"]*"|[\["])++|(?=[>=,]))([>=,]|#.*|)')
_SCORED_NAME = re.compile(rf"({_NAME})\s*(?:/\s*(-?\d+(?:\.\d+)?))?")
# Entries repeat from ballot to ballot: there is one for each name and score.
_CACHED_ENTRIES = 100_000


def read(source: Source, box: BallotBox) -> None:
    # A token may be declared after its first use, and must have one code throughout.
    declared = {}
    box.hand_marked = True
    for line in source.filled_lines():
        if line[0] == "=":
            if not (found := _DECLARATION.fullmatch(line)):
                raise ValueError(f"expected a line like '=SY:[Sue Ye]', not {quoted(line)}")
            token, name = _bare(found[1]), _bare(found[2])
            if token not in declared:
                declared[token] = box.declare(Alternative(id=name or token))

    @lru_cache(_CACHED_ENTRIES)
    def entry(text: str) -> tuple[str, float | None]:
        if not (found := _SCORED_NAME.fullmatch(text.strip())):
            raise ValueError(f"expected a name like 'A', '[Sue Ye]' or 'A/5', not {quoted(text)}")
        name = _bare(found[1])
        return declared.get(name) or box.mention(name), float(found[2]) if found[2] else None

    for line in source.filled_lines():
        if found := _BALLOT.fullmatch(line):
            parts = [] if found[2].startswith("#") else _ENTRY.findall(found[2])
            marks = [mark for _, mark in parts]
            box.add(_order([entry(text) for text, _ in parts], marks), int(found[1]), "worse")
        elif line[0] == "{":
            box.title = _title(line) or box.title
        elif line[0] not in "#=":
            raise ValueError(f"expected a ballot like '26: A > B = C', not {quoted(line)}")


def _bare(name: str) -> str:
    return clean(name[1:-1] if name[0] in '["' else name)


def _title(metadata: str) -> str:
    found = re.search(r'\btitle"?\s*:\s*("(?:[^"\\]|\\.)*")', metadata)
    return str(parse_json(found[1])) if found else ""


def _order(entries: list[tuple[str, float | None]], marks: list[str]) -> str:
    """The marks give the order, unless a comma leaves it to the scores. The unscored are last."""
    if marks and marks[-1] in (">", "=", ","):
        raise ValueError(f"the ballot ends with {quoted(marks[-1])}")
    if "," not in marks:
        places = accumulate((mark == ">" for mark in marks), initial=0)
        return order_by(zip(places, (code for code, _ in entries), strict=False))
    scored = [(-score, code) for code, score in entries if score is not None]
    if not scored:
        raise ValueError("names between commas need scores, like 'A/5, B/2'; to rank, use 'A > B'")
    return order_by(scored)
