"""Write ballots so that `reading` gives them back."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, TextIO

from askless.v1.ballot_pb2 import Alternative, Ballot
from askless.v1.poll_pb2 import Attribute, Poll
from askless_service.formats import json_lines
from askless_service.formats.errors import FileError
from askless_service.formats.names import clean
from askless_service.formats.single_ranking import single_ranking
from askless_service.formats.tables.cells import guarded

ExportFormat = Literal["preflib", "csv", "jsonl"]


def write_ballots(
    file: TextIO,
    format: ExportFormat,
    title: str,
    alternatives: Sequence[Alternative],
    ballots: Iterable[Ballot],
    attributes: Sequence[Attribute] = (),
) -> None:
    """Write to a file opened with UTF-8 and `newline=""`, in one pass over the ballots.

    A FileError says that the format cannot hold a ballot. What was written is then incomplete.
    """
    if format == "jsonl":
        poll = Poll(title=title, alternatives=alternatives, attributes=attributes)
        json_lines.write(file, poll, ballots)
    elif format == "csv":
        _write_csv(file, alternatives, ballots)
    else:
        _write_preflib(file, title, alternatives, ballots)


def _write_csv(
    file: TextIO, alternatives: Sequence[Alternative], ballots: Iterable[Ballot]
) -> None:
    """A column of ranks for each alternative. Behind `rank [`, no id is a formula."""
    columns = {alternative.id: at for at, alternative in enumerate(alternatives)}
    # Spreadsheets set to split at semicolons would find formulas inside unquoted text.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["voter_id", "count", "unranked", *(f"rank [{id_}]" for id_ in columns)])
    for ballot in ballots:
        tiers, unranked = single_ranking(ballot, columns)
        ranks: list[int | None] = [None] * len(columns)
        rank = 1
        for tier in tiers:
            for id_ in tier:
                ranks[columns[id_]] = rank
            rank += len(tier)
        writer.writerow([guarded(ballot.voter_id), ballot.count or 1, unranked, *ranks])


def _write_preflib(
    file: TextIO, title: str, alternatives: Sequence[Alternative], ballots: Iterable[Ballot]
) -> None:
    """The header holds totals, so the distinct orders are gathered first."""
    numbers = {alternative.id: str(at) for at, alternative in enumerate(alternatives, 1)}
    orders: Counter[str] = Counter()
    meanings = set()
    for ballot in ballots:
        tiers, unranked = single_ranking(ballot, numbers)
        orders[",".join([_tier(tier, numbers) for tier in tiers])] += ballot.count or 1
        meanings.add(unranked)
    if len(left_out := meanings - {None}) > 1:
        raise FileError(
            "what is left out is worse on some ballots and unknown on others, which a PrefLib "
            "file cannot say. CSV and JSON Lines (jsonl) can"
        )
    tied = any("{" in order for order in orders)
    header: dict[str, object] = {
        "TITLE": _one_line(title),
        "DATA TYPE": ("to" if tied else "so") + ("i" if left_out else "c"),
        "MODIFICATION TYPE": "original",
        "NUMBER ALTERNATIVES": len(alternatives),
        "NUMBER VOTERS": orders.total(),
        "NUMBER UNIQUE ORDERS": len(orders),
    }
    for number, alternative in enumerate(alternatives, 1):
        name = header[f"ALTERNATIVE NAME {number}"] = _one_line(alternative.label or alternative.id)
        if name != alternative.id:
            header[f"ALTERNATIVE ID {number}"] = json.dumps(alternative.id)
    if left_out:
        header["UNRANKED"] = left_out.pop()
    file.writelines(f"# {key}: {value}\n" for key, value in header.items())
    file.writelines(f"{count}: {order}\n" for order, count in orders.most_common())


def _tier(ids: list[str], numbers: dict[str, str]) -> str:
    if len(ids) == 1:
        return numbers[ids[0]]
    return "{" + ",".join(sorted((numbers[id_] for id_ in ids), key=int)) + "}"


def _one_line(text: str) -> str:
    return clean(" ".join(text.splitlines()))
