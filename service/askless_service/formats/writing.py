"""Write ballots so that `reading` gives them back."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, TextIO

from askless.v1.ballot_pb2 import Alternative, Ballot
from askless.v1.poll_pb2 import Poll
from askless_service.formats import json_lines
from askless_service.formats.errors import FileError
from askless_service.formats.names import clean
from askless_service.formats.tables.cells import guarded

if TYPE_CHECKING:
    from askless_service.formats.single_ranking import SingleRanking

ExportFormat = Literal["preflib", "csv", "jsonl"]


def write_ballots(
    file: TextIO, format: ExportFormat, poll: Poll, ballots: Iterable[Ballot]
) -> None:
    """Write to a file opened with UTF-8 and `newline=""`, in one pass over the ballots.

    A FileError says that the format cannot hold a ballot. What was written is then incomplete.
    """
    if format == "jsonl":
        json_lines.write(file, poll, ballots)
        return
    # Only these formats need the engine, which takes a while to load.
    from askless_service.formats.single_ranking import single_rankings

    if format == "csv":
        _write_csv(file, poll.alternatives, single_rankings(poll, ballots))
    else:
        _write_preflib(file, poll, single_rankings(poll, ballots))


def _write_csv(
    file: TextIO, alternatives: Sequence[Alternative], rankings: Iterable["SingleRanking"]
) -> None:
    """A column of ranks for each alternative. Behind `rank [`, no id is a formula."""
    # Spreadsheets set to split at semicolons would find formulas inside unquoted text.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    columns = [f"rank [{alternative.id}]" for alternative in alternatives]
    writer.writerow(["voter_id", "count", "unranked", *columns, "elicited", "fallible"])
    for one in rankings:
        ranks: list[int | None] = [None] * len(columns)
        rank = 1
        for tier in one.tiers:
            for number in tier:
                ranks[number] = rank
            rank += len(tier)
        marks = ["yes" if mark else None for mark in (one.elicited, one.fallible)]
        writer.writerow([guarded(one.voter_id), one.voters, one.end, *ranks, *marks])


def _write_preflib(file: TextIO, poll: Poll, rankings: Iterable["SingleRanking"]) -> None:
    """The header holds totals, so the distinct orders are gathered first."""
    orders, elicited, fallible, ends = Counter[str](), Counter[str](), Counter[str](), set()
    for one in rankings:
        order = ",".join(map(_tier, one.tiers))
        for counter, counts in ((orders, True), (elicited, one.elicited), (fallible, one.fallible)):
            if counts:
                counter[order] += one.voters
        ends.add(one.end)
    if len(left_out := ends - {None}) > 1:
        raise FileError(
            "what is left out is worse on some ballots and unknown or unasked on others, which a "
            "PrefLib file cannot say. CSV and JSON Lines (jsonl) can"
        )
    tied = any("{" in order for order in orders)
    header: dict[str, object] = {
        "TITLE": _one_line(poll.title),
        "DATA TYPE": ("to" if tied else "so") + ("i" if left_out or "" in orders else "c"),
        "MODIFICATION TYPE": "original",
        "NUMBER ALTERNATIVES": len(poll.alternatives),
        "NUMBER VOTERS": orders.total(),
        "NUMBER UNIQUE ORDERS": len(orders),
    }
    for number, alternative in enumerate(poll.alternatives, 1):
        name = header[f"ALTERNATIVE NAME {number}"] = _one_line(alternative.label or alternative.id)
        if name != alternative.id:
            header[f"ALTERNATIVE ID {number}"] = json.dumps(alternative.id)
    if left_out:
        header["UNRANKED"] = left_out.pop()
    for mark, marked in (("ELICITED", elicited), ("FALLIBLE", fallible)):
        if marked and marked == orders:
            header[mark] = "all"
        else:
            header |= {f"{mark} {order or '-'}": voters for order, voters in marked.items()}
    file.writelines(f"# {key}: {value}\n" for key, value in header.items())
    file.writelines(f"{count}: {order}\n" for order, count in orders.most_common())


def _tier(numbers: list[int]) -> str:
    listed = ",".join([str(number + 1) for number in numbers])
    return listed if len(numbers) == 1 else "{" + listed + "}"


def _one_line(text: str) -> str:
    return clean(" ".join(text.splitlines()))
