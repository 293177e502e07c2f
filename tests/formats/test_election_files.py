"""PrefLib, BLT and ABIF, and what all readers share."""

from collections.abc import Callable
from pathlib import Path

import pytest

from askless_service.formats.errors import FileError
from askless_service.formats.reading import BallotFile, Options, read_ballots

Read = Callable[..., BallotFile]
Spelt = Callable[..., list[str]]

NAMES = "# ALTERNATIVE NAME 1: a\n# ALTERNATIVE NAME 2: b\n# ALTERNATIVE NAME 3: c\n"
OLD = "3\n1,a \n2,b\n3,c\n5,5,2\n3,3,{1,2}\n2,2,1,3\n"
BLT = """\
# Two seats.
4 2
-2
3 1 3 4 0
(17) 4 1=3 2 0  # A tie.
2 4 - 1 0
1 4 0 1 0
5 2 0
0
"a" "b"
"c #1"
"d ""Dee"" x"  # Independent.
"Club"
"""
ABIF = """\
{"title": "Club"}
=SY:[Sue Ye, #1]
26: A > SY = C  # A comment.
27: A/5, [Sue Ye, #1]/2.5, C/10
3: C/1 > A/1
2:
"""


def test_preflib_adds_up_repeated_orders(ballots: Spelt) -> None:
    text = NAMES + "3: 3,{1,2}\n1: 1,2,3\n2: 3, {2, 1}\n"
    assert ballots(text) == ["5: c>a=b", "1: a>b>c"]


def test_preflib_old_layout(ballots: Spelt) -> None:
    assert ballots(OLD) == ["3: c>a=b", "2: b>a>c"]


def test_leaving_out_even_one_needs_a_meaning(ballots: Spelt) -> None:
    text = NAMES + "1: 1,2,3\n2: 2,1\n"
    with pytest.raises(FileError, match=r"line 5: .*--unranked worse.*--unranked unknown"):
        ballots(text)
    assert ballots(text, unranked="worse") == ["1: a>b>c", "2: b>a>rest"]
    assert ballots(text, unranked="unknown") == ["1: a>b>c", "2: b>a?"]


def test_clashing_names_are_made_distinct(read: Read) -> None:
    names = enumerate(["x", "x ", "x (2)"], 1)
    file = read("".join(f"# ALTERNATIVE NAME {number}: {name}\n" for number, name in names))
    assert [alternative.id for alternative in file.alternatives] == ["x", "x (3)", "x (2)"]


def test_blt(read: Read, ballots: Spelt) -> None:
    dee = 'd "Dee" x'
    assert ballots(BLT) == [f"3: a>c #1>{dee}", "4: a=c #1>rest", f"3: {dee}>a>rest"]
    file = read(BLT)
    assert (file.title, file.blank, file.notes) == ("Club", 5, ["'b' withdrew, and is left out."])


def test_only_blt_gives_seats(read: Read) -> None:
    assert (read(BLT).seats, read(ABIF).seats) == (2, 0)


def test_abif(read: Read, ballots: Spelt) -> None:
    assert ballots(ABIF) == ["26: A>C=Sue Ye, #1", "27: C>A>Sue Ye, #1", "3: C>A>rest"]
    assert (read(ABIF).title, read(ABIF).blank) == ("Club", 2)


def test_abif_token_declared_after_use(ballots: Spelt) -> None:
    assert ballots("1: A > B\n=A:[Ann]\n") == ["1: Ann>B"]


@pytest.mark.parametrize("text", [NAMES + "2: 1,3,2\n", OLD, BLT, ABIF])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", " \n\n"])
def test_byte_order_mark_and_line_ends(ballots: Spelt, text: str, line_end: str) -> None:
    assert ballots("\ufeff" + text.replace("\n", line_end)) == ballots(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NAMES + "1: 1,1,9\n", "line 4: 9 is not one of the 3"),
        (NAMES + "1: 1,1,2\n", "line 4: 'a' is ranked twice"),
        (NAMES + "1: 1,{2,3\n", "line 4: expected an order"),
        (NAMES + "-1: 1,2,3\n", "line 4: expected a count"),
        (NAMES + "9" * 20 + ": 1,2,3\n", "line 4: the count"),
        ("# NUMBER VOTERS: 9\n" + NAMES + "1: 1,2,3\n", "counts 9 voters, but the file holds 1"),
        ("# DATA TYPE: wmd\n" + NAMES, "data type is 'wmd'"),
        ("3: 1,2,3\n", "ALTERNATIVE NAME"),
        (OLD.replace("5,5,2\n", ""), "line 5: expected three totals"),
        ("2 1\n1 1 3 0\n0\n", "line 2: '3' is not a candidate"),
        ("2 1\n1 1 2\n0\n", "line 2: expected a weight"),
        ("2 1\n0.5 1 2 0\n0\n", "line 2: the weight '0.5'"),
        ("2 1\n1 1 2 0\n", "must end with a line"),
        ('2 1\n1 1 2 0\n0\n"a"\n', "expected 2 names"),
        ("1: A > B\n1: A, B\n", "line 2: names between commas need scores"),
        ("1: A > B\n1: A >\n", "line 2: the ballot ends with"),
        ("1: A > B\n1: A >> B\n", "line 2: expected a name"),
        ("1: A > B\nA > B\n", "line 2: expected a ballot"),
        ("", "empty"),
    ],
)
def test_errors_name_file_line_and_cause(read: Read, text: str, message: str) -> None:
    with pytest.raises(FileError, match=rf"votes\.dat.*{message}"):
        read(text)


def test_other_encodings_need_the_flag(ballots: Spelt) -> None:
    content = "1: A > B\n1: Zoë > A\n".encode("cp1252")
    with pytest.raises(FileError, match=r"line 2: .*--encoding"):
        ballots(content)
    assert ballots(content, encoding="cp1252")[1] == "1: Zoë>A>rest"


def test_missing_file(tmp_path: Path) -> None:
    with pytest.raises(FileError, match="no such file"):
        read_ballots(tmp_path / "absent")


def test_progress_adds_up_and_ballots_can_be_read_twice(save: Callable[[str], Path]) -> None:
    path = save("1: A > B\n2: B > A\n" * 10_000)
    steps: list[int] = []
    file = read_ballots(path, Options(), steps.append)
    assert len(steps) > 1 and sum(steps) == path.stat().st_size
    assert len(file.ballots) == 2
    assert list(file.ballots) == list(file.ballots) != []


TWO_BALLOTS = "3 1\n2 3 1 2 0\n1 1 2 3 0\n0\n"


@pytest.mark.parametrize(
    "text",
    [
        TWO_BALLOTS + '"a" "Red"\n"b" "Blue"\n"c" ""\n"Club"\n',
        TWO_BALLOTS + '"a" "Red"\n"b"\n"c"\n"Club"\n',
        TWO_BALLOTS + '"a" "b" "c"\n"Club"\n"Source"\n"Comment"\n',
        TWO_BALLOTS + '# 1: a\n# 2: b\n# Candidate 3 "c"\n',
        NAMES + TWO_BALLOTS + '"Club"\n',
        TWO_BALLOTS.replace("\n", "\n[tie 3 2\n 1] [droop meek]\n", 1) + "a\nb\nc\n",
        "4 1\n[nick p q r s]\n[withdrawn s]\n2 r s p q 0\n1 p q 3 0\n0\na\nb\nc\nd\n",
    ],
)
def test_blt_names_and_options(ballots: Spelt, text: str) -> None:
    assert ballots(text) == ["2: c>a>b", "1: a>b>c"]


def test_blt_without_names_has_numbers(ballots: Spelt) -> None:
    assert ballots(TWO_BALLOTS + "# Ana, Bo and Cy\n") == ["2: 3>1>2", "1: 1>2>3"]


def test_a_first_mention_counts(read: Read, ballots: Spelt) -> None:
    text = "3 1\n4 2 1 2 0\n1 1 1=3 2 0\n0\na\nb\nc\n"
    assert ballots(text) == ["4: b>a>rest", "1: a>c>b"]
    assert read(text).notes[0].endswith("first mention counts: 5.")
    assert ballots("2: A > B > A\n") == ["2: A>B"]


def test_abif_unscored_names_are_last(ballots: Spelt) -> None:
    assert ballots("3: A, B/0, C/4\n1: A/1, B, C\n") == ["3: C>B>rest", "1: A>rest"]
