import csv
from collections.abc import Callable
from io import StringIO

import pytest

from askless.v1.ballot_pb2 import (
    UNRANKED_UNKNOWN,
    UNRANKED_WORSE,
    Alternative,
    Ballot,
    Choice,
    Ranking,
)
from askless.v1.poll_pb2 import Attribute, Poll
from askless_service.formats.errors import FileError
from askless_service.formats.reading import BallotFile
from askless_service.formats.writing import ExportFormat, write_ballots

Read = Callable[..., BallotFile]
Spelt = Callable[..., list[str]]

AWKWARD = ["=1+1", 'two\nlines, "x"', "1st", "a] [\u2028é", "count", "A", "a"]


def written(format: ExportFormat, ballots: list[Ballot], ids: list[str] | str = "abcd") -> str:
    file = StringIO(newline="")
    poll = Poll(title="Our\nvote", alternatives=[Alternative(id=id_) for id_ in ids])
    write_ballots(file, format, poll, iter(ballots))
    return file.getvalue()


def beats(*pairs: str) -> list[Choice]:
    return [Choice(offered_ids=sorted(pair), chosen_ids=[pair[0]]) for pair in pairs]


def tie(pair: str) -> Ranking:
    return Ranking(alternative_ids=list(pair), ranks=[1, 1], unranked=UNRANKED_UNKNOWN)


@pytest.mark.parametrize("format", ["preflib", "csv", "jsonl"])
def test_round_trip(read: Read, format: ExportFormat) -> None:
    tied = Ranking(alternative_ids=AWKWARD[:3], ranks=[1, 1, 3], unranked=UNRANKED_WORSE)
    ballots = [
        Ballot(count=3, rankings=[Ranking(alternative_ids=AWKWARD[::-1])]),
        Ballot(count=1, rankings=[tied]),
    ]
    file = read(written(format, ballots, AWKWARD))
    assert [alternative.id for alternative in file.alternatives] == AWKWARD
    assert list(file.ballots) == ballots


@pytest.mark.parametrize("format", ["preflib", "csv", "jsonl"])
def test_poll_without_ballots(read: Read, format: ExportFormat) -> None:
    file = read(written(format, []))
    assert (len(file.alternatives), len(file.ballots)) == (4, 0)


def test_json_lines_loses_nothing(read: Read) -> None:
    reviewed = Ranking(alternative_ids="ab", unranked=UNRANKED_WORSE, offered_ids="abc")
    ballots = [
        Ballot(voter_id="v", choices=beats("ab", "ba"), fallible=True, consistency=0.5, sequence=2),
        Ballot(voter_id="v", rankings=[tie("ab"), tie("cd")], reviewed_ranking=reviewed),
        Ballot(voter_id="w", rankings=[Ranking(alternative_ids="abcd", unranked=UNRANKED_WORSE)]),
    ]
    file = read(written("jsonl", ballots))
    assert (file.title, list(file.ballots)) == ("Our\nvote", ballots)


def test_json_lines_keeps_attributes_and_extra_alternatives(read: Read) -> None:
    attributes = [Attribute(name="age", max=90)]
    listed, extra = (
        Alternative(id="a", numbers={"age": 30}),
        Alternative(id="z", numbers={"age": 4}),
    )
    ballot = Ballot(count=1, choices=beats("za"), extra_alternatives=[extra])
    poll = Poll(alternatives=[listed], attributes=attributes)
    write_ballots(text := StringIO(), "jsonl", poll, [ballot])
    file = read(text.getvalue())
    assert (file.attributes, file.alternatives, *file.ballots) == (attributes, [listed], ballot)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{", "not one JSON object"),
        ('{"rankngs": []}', "rankngs"),
        (r'{"\ud800": 1}', "half of a character"),
        (r'{"voterId": "\uDC00", "rankings": [{"alternativeIds": ["a", "b", "c", "d"]}]}', "half"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ('{"rankings": [{"alternativeIds": ["a", "z"]}]}', "'z' is not an alternative"),
        ('{"rankings": [{"alternativeIds": ["a"]}]}', "--unranked"),
        (
            '{"choices": [{"offeredIds": ["a", "b"], "chosenIds": ["c"]}]}',
            "one or more of offered_ids",
        ),
        ('{"count": -1, "choices": [{"offeredIds": ["a", "b"], "chosenIds": ["a"]}]}', "count"),
    ],
)
def test_bad_json_lines(read: Read, line: str, message: str) -> None:
    with pytest.raises(FileError, match=f"line 2: .*{message}"):
        read(written("jsonl", []) + line)


def test_json_lines_reads_a_whole_surrogate_pair(read: Read) -> None:
    file = read(r'{"alternatives": [{"id": "\ud83c\udf5c"}]}')
    assert file.alternatives[0].id == "\N{STEAMING BOWL}"


def test_csv_holds_no_formulas_and_gives_voters_back(read: Read) -> None:
    voters = ["=cmd()", "+1", "-", "@x", "\t=1", "'quoted", " padded ", "Total"]
    ballots = [Ballot(voter_id=id_, rankings=[Ranking(alternative_ids=AWKWARD)]) for id_ in voters]
    text = written("csv", ballots, AWKWARD)
    cells = [cell for row in csv.reader(StringIO(text, newline="")) for cell in row]
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in cells)
    assert list(read(text).ballots) == ballots


@pytest.mark.parametrize("format", ["csv", "preflib"])
@pytest.mark.parametrize(
    ("ballot", "expected"),
    [
        (Ballot(choices=beats("cd", "ab", "bc", "ad")), "a>b>c>d"),
        (Ballot(choices=beats("ab", "cd"), rankings=[tie("bc")]), "a>b=c>d"),
        (Ballot(choices=beats("ab", "bc", "bd")), "a>b?, b beats c d"),
        (Ballot(choices=beats("dabc")), "d?, d beats a b c"),
        (Ballot(choices=beats("ba"), fallible=True), "b>a?"),
        (Ballot(choices=beats("ab", "cd"), reviewed_ranking=tie("ab")), "a=b?"),
    ],
)
def test_answers_that_amount_to_a_ranking(
    ballots: Spelt, format: ExportFormat, ballot: Ballot, expected: str
) -> None:
    assert ballots(written(format, [ballot])) == [f"1: {expected}"]


@pytest.mark.parametrize("format", ["csv", "preflib"])
@pytest.mark.parametrize(
    "ballot",
    [
        Ballot(choices=beats("ab", "cd")),
        Ballot(choices=beats("ab", "ac", "cd")),
        Ballot(choices=beats("ab", "ba"), fallible=True),
        Ballot(choices=beats("abc")),
        Ballot(choices=beats("az"), extra_alternatives=[Alternative(id="z")]),
        Ballot(choices=beats("ab", "bc"), fallible=True),
        Ballot(choices=[Choice(offered_ids="abcd", chosen_ids="ab")]),
    ],
)
def test_other_answers_are_refused(format: ExportFormat, ballot: Ballot) -> None:
    with pytest.raises(FileError, match="JSON Lines"):
        written(format, [ballot])


def test_only_preflib_refuses_two_meanings_of_leaving_out(ballots: Spelt) -> None:
    mixed = [Ballot(choices=beats("abcd")), Ballot(choices=beats("ab"))]
    assert ballots(written("csv", mixed)) == ["1: a?, a beats b c d", "1: a>b?"]
    with pytest.raises(FileError, match="JSON Lines"):
        written("preflib", mixed)


def test_preflib_has_the_headers_of_its_specification(read: Read) -> None:
    poll = Poll(id="lunch", alternatives=[Alternative(id=id_, label="Soup") for id_ in "ab"])
    write_ballots(text := StringIO(), "preflib", poll, [Ballot(choices=beats("ba"))], "lunch.soc")
    header = dict(line[2:].split(": ") for line in text.getvalue().splitlines() if line[0] == "#")
    assert ", ".join(header).startswith(
        "FILE NAME, TITLE, DESCRIPTION, DATA TYPE, MODIFICATION TYPE, RELATES TO, RELATED FILES, "
        "PUBLICATION DATE, MODIFICATION DATE, NUMBER ALTERNATIVES, NUMBER VOTERS, "
        "NUMBER UNIQUE ORDERS, ALTERNATIVE NAME 1, ALTERNATIVE NAME 2"
    )
    assert (header["FILE NAME"], header["TITLE"]) == ("lunch.soc", "lunch")
    assert header["ALTERNATIVE NAME 1"] != header["ALTERNATIVE NAME 2"]
    assert [alternative.id for alternative in read(text.getvalue()).alternatives] == ["a", "b"]


@pytest.mark.parametrize("format", ["csv", "questions", "jsonl"])
def test_tags_and_awkward_names_read_back(read: Read, format: ExportFormat) -> None:
    tags = [{name: name for name in AWKWARD}, {"A": " NA "}, {}]
    ballots = [Ballot(rankings=[Ranking(alternative_ids=AWKWARD)], tags=own) for own in tags]
    text = written(format, ballots, AWKWARD)
    if format != "jsonl":
        cells = [cell for row in csv.reader(StringIO(text, newline="")) for cell in row]
        assert not any(cell.startswith("=") for cell in cells)
    found = sorted(read(text).ballots, key=lambda ballot: -len(ballot.tags))
    assert [dict(ballot.tags) for ballot in found] == tags
    assert all(ballot.rankings[0].alternative_ids == AWKWARD for ballot in found)
