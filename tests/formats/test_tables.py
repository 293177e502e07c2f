"""Survey exports, pairs and tables as people save them."""

from collections.abc import Callable
from io import BytesIO
from zipfile import ZipFile

import openpyxl
import pytest

from askless_service.formats import ballot_box
from askless_service.formats.errors import FileError
from askless_service.formats.reading import BallotFile

Read = Callable[..., BallotFile]
Spelt = Callable[..., list[str]]

FORMS = """\
Timestamp,Age,Season? [Spring],Season? [Fall [wet]],Pet [1st choice],Pet [2nd choice]
1/2/2024 9:00,31,4th,1st,cat,dog
1/2/2024 9:05,45,1,2,,cat
1/2/2024 9:07,27,,,,
"""
QUALTRICS = """\
Status,ResponseId,Q1_1,Q1_4,Q1_5,Q1_5_TEXT,Q1_DO_1,Q1_DO_4
Response Type,Response ID,"Rank - now
please - Kiwi","Rank - now
please - Fig - dried","Rank - now
please - Other",Other - Text,Order - Kiwi,Order - Fig
"{""ImportId"":""status""}",b,c,d,e,f,g,h
Survey Preview,R_0,1,2,3,,1,2
IP Address,R_1,2,1,-99,,1,2
IP Address,R_2,,2,1,"Lime,
sour",2,1
"""
PAIRS = "winner,loser\nTim,Zoë\nTim,Zoë\nAnn,Tim\n"


def workbook(**sheets: list[list[object]]) -> bytes:
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := BytesIO())
    return content.getvalue()


def test_several_questions_are_listed(read: Read) -> None:
    with pytest.raises(FileError, match=r"(?s)--question.*1\. 'Season\?'.*2\. 'Pet'"):
        read(FORMS)


def test_forms_with_ranks_in_cells(read: Read, ballots: Spelt) -> None:
    assert ballots(FORMS, question="season") == ["1: Fall [wet]>Spring", "1: Spring>Fall [wet]"]
    file = read(FORMS, question="1")
    assert (file.title, file.blank) == ("Season?", 1)


def test_forms_with_names_in_cells(ballots: Spelt) -> None:
    assert ballots(FORMS, question="2", unranked="worse") == ["1: cat>dog", "1: cat>rest"]


def test_qualtrics(ballots: Spelt) -> None:
    expected = ["1: Fig - dried>Kiwi?", "1: Other>Fig - dried?"]
    assert ballots(QUALTRICS, unranked="unknown") == expected


def test_lines_are_counted_through_cells_that_hold_breaks(read: Read) -> None:
    with pytest.raises(FileError, match="line 11: 'x' is not a number"):
        read(QUALTRICS + "IP Address,R_3,x,2,1,,1,2\n", unranked="worse")


@pytest.mark.parametrize(
    "text",
    ["a,b,c\n1,2,3\n2,2,3\n", "a,b,c\n1,2,3\n1,2,9\n", "Rate [a],Rate [b],Rate [c]\n1,2,3\n"],
)
def test_ranks_against_scores(ballots: Spelt, text: str) -> None:
    with pytest.raises(FileError, match=r"--values ranks.*--values scores"):
        ballots(text)
    assert ballots(text, values="ranks")[0].endswith(": a>b>c")
    assert ballots(text, values="scores")[0].endswith(": c>b>a")


def test_plain_table_keeps_what_nobody_ranked(read: Read) -> None:
    file = read("ID,City,Price,Weight,Size,Notes\n7,Oslo,2,1,,\n", unranked="worse")
    assert [alternative.id for alternative in file.alternatives] == ["Price", "Weight", "Size"]
    assert "not used 'ID', 'City', 'Notes'" in file.summary


def test_counts_and_ignored_columns(ballots: Spelt) -> None:
    assert ballots("Count,Age,a,b\n3,40,2,1\n2,50,2,1\n", ignore=("age",)) == ["5: b>a"]


def test_places_that_hold_numbers(ballots: Spelt) -> None:
    text = "Choice 1,Choice 2,Choice 3\n2,3,1\n"
    with pytest.raises(FileError, match="--values names"):
        ballots(text)
    assert ballots(text, values="names") == ["1: 2>3>1"]
    assert ballots(text, values="ranks") == ["1: Choice 3>Choice 1>Choice 2"]


def test_decimal_marks(ballots: Spelt) -> None:
    assert ballots("a;b\n4,5;4,25\n", values="scores") == ["1: a>b"]
    with pytest.raises(FileError, match=r"line 2: '1\.200' .*--decimal"):
        ballots("a;b\n1.200;2\n", values="scores")
    assert ballots("a;b\n1.200;2\n", values="scores", decimal="comma") == ["1: a>b"]


@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        PAIRS.replace(",", ";"),
        PAIRS.replace(",", "\t"),
        "sep=;\n" + PAIRS.replace(",", ";"),
        "Club vote\n\n" + PAIRS,
        "Club vote,\n,\n" + PAIRS.replace("\n", "\n,\n"),
        "\ufeff" + PAIRS.replace("\n", ",,\r\n"),
        ' Winner , LOSER\nTim,Zoë\n"Tim ", Zoe\u0308\nAnn,TIM\n',
        "winner,loser\nTim,Zoë\n\ufeffwinner,loser\nTim,Zoë\nAnn,Tim",
        "Who,,How many\nwinner,loser,count\nTim,Zoë,2.0\nAnn,Tim,1\nTotal,,3\n",
        ",loser,winner\n0,Zoë,Tim\n1,Zoë,Tim\n2,Tim,Ann\n",
        "left,right,winner\nTim,Zoë,left\nZoë,Tim,Right\nTim,Ann,ann\nAnn,Zoë,\n",
    ],
)
def test_pairs_however_they_are_saved(ballots: Spelt, text: str) -> None:
    assert ballots(text) == ["2: Tim beats Zoë", "1: Ann beats Tim"]


def test_one_fallible_ballot_for_each_judge(read: Read, ballots: Spelt) -> None:
    text = (
        "model_a,model_b,winner,judge\n"
        "x,y,model_b,u\nx,z,tie (bothbad),v\ny,x,model_b,u\nz,z,tie,v\nz,y,tie,\n"
    )
    assert ballots(text) == ["u: y beats x, x beats y", "v: x=z?", "1: y=z?"]
    assert all(ballot.fallible for ballot in read(text).ballots)


def test_all_our_ideas(ballots: Spelt) -> None:
    text = (
        "Winner ID,Winner Text,Loser ID,Loser Text,Session ID,Valid\n"
        "1,Parks,2,Buses,70,TRUE\n2,Buses,1,Parks,70,FALSE\n3,Parks,1,Parks,71,TRUE\n"
    )
    assert ballots(text) == ["70: Parks beats Buses", "71: Parks (2) beats Parks"]


def test_too_many_voters_are_anonymous(ballots: Spelt, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(ballot_box, "NAMED_VOTERS_IN_AN_IMPORT", 1)
    assert ballots("voter,winner,loser\nu,a,b\nv,a,b\n") == ["2: a beats b"]


def test_workbook(ballots: Spelt) -> None:
    votes: list[list[object]] = [["Our vote"], [], ["a", "b", 2024], [2.0, 1, 3], [1, None, "2"]]
    assert ballots(workbook(About=[["Hello"]], Votes=votes), unranked="worse") == [
        "1: b>a>2024",
        "1: a>2024>rest",
    ]
    two = workbook(Old=votes, New=[["a", "b"], [1, 2]])
    with pytest.raises(FileError, match="--sheet: 'Old', 'New'"):
        ballots(two)
    assert ballots(two, sheet="new") == ["1: a>b"]
    with pytest.raises(FileError, match="not a readable xlsx"):
        ballots(two[:500])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAIRS + "Lee, Ann,Tim\n", "line 5: this row has 3 cells"),
        (PAIRS + 'Tim,"Ann\nAnn,Tim\n', "line 5: a quote"),
        (PAIRS + "Tim,\n", "line 5: an alternative has no name"),
        ("left,right,winner\na,b,c\n", "line 2: the winner 'c' is none of"),
        ("left,right,winner\nright,left,left\n", "line 2: .* both a name and a verdict"),
        ("1,2,3\n2,1,3\n", "line 1: .*add a header"),
        ("Rank [a],Rank [b]\n0,1\n", "line 1: '0' is no rank"),
        ("voter_id,count,a,b\nu,2,1,2\n", "line 2: voter 'u' is one person"),
        ("fruit,colour\nfig,red\n", "line 1: found no ballots"),
    ],
)
def test_errors_name_line_and_cause(read: Read, text: str, message: str) -> None:
    with pytest.raises(FileError, match=message):
        read(text)


@pytest.mark.filterwarnings("error")
def test_a_workbook_that_openpyxl_warns_of_is_read_in_silence(ballots: Spelt) -> None:
    extension = b'<extLst><ext uri="{78C0D931-6437-407d-A8EE-F0AAD7539E65}"/></extLst></worksheet>'
    plain, content = ZipFile(BytesIO(workbook(Votes=[["a", "b"], [2, 1]]))), BytesIO()
    with plain, ZipFile(content, "w") as extended:
        for name in plain.namelist():
            extended.writestr(name, plain.read(name).replace(b"</worksheet>", extension))
    assert ballots(content.getvalue()) == ["1: b>a"]
