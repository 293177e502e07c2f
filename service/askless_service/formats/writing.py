"""Write ballots so that `reading` gives them back."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, TextIO

from askless.v1.ballot_pb2 import Alternative, Ballot
from askless.v1.poll_pb2 import Poll, VoterSummary
from askless_service.formats import json_lines
from askless_service.formats.errors import FileError
from askless_service.formats.names import clean
from askless_service.formats.table_writing import Record, tag_cells, write_table, yes
from askless_service.formats.tables.cells import guarded

if TYPE_CHECKING:
    from askless_service.formats.single_ranking import SingleRanking

ExportFormat = Literal["preflib", "csv", "questions", "jsonl"]


def write_ballots(
    file: TextIO, format: ExportFormat, poll: Poll, ballots: Iterable[Ballot], name: str = ""
) -> None:
    """Write to a file opened with UTF-8 and `newline=""`, in one pass over the ballots.

    `name` is the file's own. A FileError says that the format cannot hold a ballot. Nothing is
    written then.
    """
    if format == "jsonl":
        json_lines.write(file, poll, ballots)
        return
    # Only these formats need the engine, which takes a while to load.
    from askless_service.formats.question_rows import COLUMNS, question_rows
    from askless_service.formats.single_ranking import single_rankings

    if format == "questions":
        write_table(file, COLUMNS, question_rows(poll, ballots))
    elif format == "csv":
        _write_ranks(file, poll.alternatives, single_rankings(poll, ballots))
    else:
        _write_preflib(file, poll, single_rankings(poll, ballots), name)


def write_utilities(file: TextIO, poll: Poll, voters: Iterable[VoterSummary]) -> None:
    """A row for each voter, and a column of utilities for each alternative."""
    columns = {one.id: f"utility [{one.id}]" for one in poll.alternatives}

    def record(voter: VoterSummary) -> Record:
        own: Record = {"voter_id": guarded(voter.id), "comparisons": voter.comparisons}
        utilities = {column: voter.utilities.get(id_) for id_, column in columns.items()}
        return own | tag_cells(voter.tags) | utilities

    write_table(file, ["voter_id", "comparisons", "tag *", *columns.values()], map(record, voters))


def _write_ranks(
    file: TextIO, alternatives: Sequence[Alternative], rankings: Iterable["SingleRanking"]
) -> None:
    """A column of ranks for each alternative. Behind `rank [`, no id is a formula."""
    columns = [f"rank [{alternative.id}]" for alternative in alternatives]

    def record(one: "SingleRanking") -> Record:
        cells: Record = {"voter_id": guarded(one.voter_id), "count": one.voters}
        cells.update(unranked=one.end, elicited=yes(one.elicited), fallible=yes(one.fallible))
        rank = 1
        for tier in one.tiers:
            for number in tier:
                cells[columns[number]] = rank
            rank += len(tier)
        return cells | tag_cells(one.tags)

    header = ["voter_id", "count", "unranked", *columns, "elicited", "fallible", "tag *"]
    write_table(file, header, map(record, rankings))


def _write_preflib(
    file: TextIO, poll: Poll, rankings: Iterable["SingleRanking"], file_name: str
) -> None:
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
    kind = ("to" if tied else "so") + ("i" if left_out or "" in orders else "c")
    today = datetime.now(UTC).date()
    # PrefLib's specification requires all of these, though some may be empty.
    header: dict[str, object] = {
        "FILE NAME": _one_line(file_name),
        "TITLE": _one_line(poll.title or poll.id),
        "DESCRIPTION": "",
        "DATA TYPE": kind,
        "MODIFICATION TYPE": "original",
        "RELATES TO": "",
        "RELATED FILES": "",
        "PUBLICATION DATE": today,
        "MODIFICATION DATE": today,
        "NUMBER ALTERNATIVES": len(poll.alternatives),
        "NUMBER VOTERS": orders.total(),
        "NUMBER UNIQUE ORDERS": len(orders),
    }
    names = _distinct(_one_line(one.label or one.id) for one in poll.alternatives)
    header |= {f"ALTERNATIVE NAME {number}": name for number, name in enumerate(names, 1)}
    for number, (alternative, name) in enumerate(zip(poll.alternatives, names, strict=True), 1):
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


def _distinct(names: Iterable[str]) -> list[str]:
    """The specification lets no two alternatives have one name, so a repeat gets its number."""
    found: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        own = name or str(number)
        while own in found:
            own += f" ({number})"
        found[own] = None
    return list(found)


def _tier(numbers: list[int]) -> str:
    listed = ",".join([str(number + 1) for number in numbers])
    return listed if len(numbers) == 1 else "{" + listed + "}"


def _one_line(text: str) -> str:
    return clean(" ".join(text.splitlines()))
