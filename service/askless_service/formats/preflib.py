"""PrefLib's soc, soi, toc and toi files, in the layout of 2022 and the one before it."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from askless.v1.ballot_pb2 import Alternative
from askless_service.formats.ballot_box import BallotBox
from askless_service.formats.errors import quoted
from askless_service.formats.json_text import parse_json
from askless_service.formats.names import clean
from askless_service.formats.options import ENDS
from askless_service.formats.orders import level
from askless_service.formats.source import Source

_TIER = r"\s*(?:\d+|\{[\d\s,]*\})\s*"
_ORDER = re.compile(rf"(?:{_TIER}(?:,{_TIER})*,?)?")


def read(source: Source, box: BallotBox) -> None:
    lines = source.filled_lines()
    first = next(lines, "")
    if first.isdecimal():
        _read_old_layout(int(first), lines, source, box)
        return
    header: dict[str, str] = {}
    while first.startswith("#"):
        key, _, value = first[1:].partition(":")
        header[" ".join(key.upper().split())] = value.strip()
        first = next(lines, "")
    if (kind := header.get("DATA TYPE", "toi").lower()) not in ("soc", "soi", "toc", "toi"):
        raise source.error(f"its data type is {quoted(kind)}, not soc, soi, toc or toi", 0)
    box.title = header.get("TITLE", "")
    codes = _declare(header, source, box)
    voters = _read_orders(chain([first], lines), ":", codes, header, box)
    _check_total(source, "voters", header.get("NUMBER VOTERS", ""), voters)


def _declare(header: dict[str, str], source: Source, box: BallotBox) -> dict[str, str]:
    """The header's alternatives, as codes by the numbers that the orders use."""
    codes = {}
    for key, name in header.items():
        if (number := key.removeprefix("ALTERNATIVE NAME ")) != key:
            alternative = Alternative(id=clean(name) or number)
            if id_ := header.get(f"ALTERNATIVE ID {number}"):
                alternative = Alternative(id=str(parse_json(id_)), label=name)
            codes[number] = box.declare(alternative)
    if not codes:
        raise source.error("the header has no line like '# ALTERNATIVE NAME 1: Ann'", 0)
    _check_total(source, "alternatives", header.get("NUMBER ALTERNATIVES", ""), len(codes))
    return codes


def _read_old_layout(size: int, lines: Iterator[str], source: Source, box: BallotBox) -> None:
    codes = {}
    for line in islice(lines, size):
        number, comma, name = (part.strip() for part in line.partition(","))
        if not (comma and number.isdecimal()) or number in codes:
            raise ValueError(f"expected a new alternative like '1,Ann', not {quoted(line)}")
        codes[number] = box.declare(Alternative(id=clean(name) or number))
    totals = re.fullmatch(r"\d+\s*,\s*(\d+)\s*,\s*\d+", next(lines, ""))
    if not totals:
        raise ValueError(f"expected three totals like '488,488,109' after {size} alternatives")
    _check_total(source, "voters", totals[1], _read_orders(lines, ",", codes, {}, box))


def _read_orders(
    lines: Iterator[str], mark: str, codes: dict[str, str], header: dict[str, str], box: BallotBox
) -> int:
    """Add lines of a count, `mark` and an order. Returns the sum of the counts."""
    voters, unranked = 0, ENDS.get(header.get("UNRANKED", ""))
    marked = any(key.startswith(("ELICITED", "FALLIBLE")) for key in header)
    for line in lines:
        if not line or line[0] == "#":
            continue
        count, _, text = line.partition(mark)
        if not count.strip().isdecimal():
            raise ValueError(f"expected a count and an order like '3{mark}2,1', not {quoted(line)}")
        try:
            order = "".join([codes[number] for number in text.lstrip().split(",")])
        except KeyError:
            order = _tiered_order(text.strip(), codes)
        voters += (plain := int(count))
        if marked:
            elicited, fallible = (_marked(header, k, text, plain) for k in ("ELICITED", "FALLIBLE"))
            both, plain = min(elicited, fallible), plain - max(elicited, fallible)
            box.add(order, both, unranked, elicited=True, fallible=True)
            box.add(order, elicited - both, unranked, elicited=True)
            box.add(order, fallible - both, unranked, fallible=True)
        box.add(order, plain, unranked)
    return voters


def _marked(header: dict[str, str], mark: str, order: str, voters: int) -> int:
    """How many of an order's voters the header marks: `MARK: all`, or `MARK 2,1: 3`."""
    if header.get(mark) == "all":
        return voters
    stated = header.get(f"{mark} {''.join(order.split()) or '-'}", "0")
    if not stated.isdecimal() or int(stated) > voters:
        raise ValueError(f"the header has {quoted(stated)} of these {voters} voters as {mark}")
    return int(stated)


def _tiered_order(text: str, codes: dict[str, str]) -> str:
    if not _ORDER.fullmatch(text):
        raise ValueError(f"expected an order like '7,{{4,5}},1', not {quoted(text)}")
    tiers = [tier.replace(",", " ").split() for tier in re.findall(r"(?<=\{)[^}]*|\d+", text)]
    try:
        return "".join([level([codes[number] for number in tier]) for tier in tiers])
    except KeyError as error:
        raise ValueError(f"{error.args[0]} is not one of the {len(codes)} alternatives") from None


def _check_total(source: Source, what: str, stated: str, found: int) -> None:
    if stated.isdecimal() and int(stated) != found:
        raise source.error(
            f"the header counts {stated} {what}, but the file holds {found}. "
            "If it was edited and not cut short, correct the header",
            0,
        )
