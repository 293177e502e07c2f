"""The layouts that election offices, survey tools and arenas write are read with no flag."""

import json
from collections.abc import Callable

import pytest

from askless_service.formats import source
from askless_service.formats.errors import FileError
from askless_service.formats.reading import BallotFile

Read = Callable[..., BallotFile]
Spelt = Callable[..., list[str]]

TWO_BALLOTS = ["1: Fig>Kiwi>Lime", "1: Lime>Fig>Kiwi"]
NAMES = "Fig,Kiwi,Lime\n{0}Lime,Fig,Kiwi\n"


def with_names(header: str, lead: str = "") -> str:
    return f"{header}\n{lead}{NAMES.format(lead)}"


@pytest.mark.parametrize(
    "text",
    [
        with_names("PRECINCT,1ST CHOICE MAYOR,2ND CHOICE MAYOR,3RD CHOICE MAYOR", "12,"),
        with_names("Cast Vote Record,Box,Mayor Choice 1,Mayor Choice 2,Mayor Choice 3", "7,31,"),
        with_names(",".join(f"Mayor Choice {n} of 3 Citywide ({n}2691)" for n in (1, 2, 3))),
        with_names("Rep. 1st Choice Ward 2,Rep. 2nd Choice Ward 2,Rep. 3rd Choice Ward 2"),
        with_names("ballotID,rank1,rank2,rank3", "5,"),
        with_names("Your first choice?,And a second choice?,Third choice (if any)"),
        with_names("choice_0,choice_1,choice_2"),
        "3rd choice,1st choice,2nd choice\nLime,Fig,Kiwi\nKiwi,Lime,Fig\n",
        "ID,Start time,Name,Best fruit,Snacks\n"
        "1,1/2/26 9:00,,Fig;Kiwi;Lime;,Nuts;Crisps;\n2,1/2/26 9:01,,Lime;Fig;Kiwi;,Nuts;\n",
        'Vote\n"Fig, Kiwi, Lime"\n"Lime, Fig, Kiwi"\n',
        "Vote\nFig > Kiwi > Lime\nLime > Fig > Kiwi\n",
        "ranking\n\"['Fig', 'Kiwi', 'Lime']\"\n\"['Lime', 'Fig', 'Kiwi']\"\n",
        "Respondent ID,Collector ID,Age,Pets,,Order these,,\n"
        ",,Response,Cat,Dog,Fig,Kiwi,Lime\n11,4,31,Cat,,1,2,3\n12,4,45,,Dog,2,3,1\n",
        "Time,Pick [Fig],Pick [Kiwi],Pick [Lime]\n"
        "9:00,1 - Best,2,3 - Worst\n9:01,2,3 - Worst,1 - Best\n",
        "Fig,Kiwi,Lime\n1 (favourite),2,3 (least favourite)\n2,3 (least favourite),1 (favourite)\n",
        '{"id": 1, "ranking": ["Fig", "Kiwi", "Lime"]}\n{"ranking": ["Lime", "Fig", "Kiwi"]}\n',
        '[["Fig", "Kiwi", "Lime"],\n ["Lime", "Fig", "Kiwi"]]',
        '[{"Fig": 1, "Kiwi": 2, "Lime": 3}, {"Lime": 1, "Kiwi": 3, "Fig": 2.0}]',
        '{"poll": "x", "votes": [{"ranks": {"Fig": 1, "Kiwi": 2, "Lime": 3}},\n'
        '{"ranks": {"Fig": 2, "Kiwi": 3, "Lime": 1}}]}',
    ],
)
def test_rankings(ballots: Spelt, text: str) -> None:
    assert ballots(text) == TWO_BALLOTS


CITY = """\
Precinct,1st Choice,2nd Choice,3rd Choice,Count
W-1,Fig,Fig,Kiwi,3
W-1,overvote,Kiwi,undervote,2
W-2,Lime,Fig|Plum,Kiwi,1
W-2,Undervote.,Lime,skipped,4
W-2,undervote,undervote,undervote,6
"""


def test_a_city_counts_first_mentions_and_passes_over_overvotes(read: Read, ballots: Spelt) -> None:
    assert ballots(CITY) == [
        "3: Fig>Kiwi>rest",
        "2: Kiwi>rest",
        "1: Lime>Kiwi>rest",
        "4: Lime>rest",
    ]
    twice, overvotes = read(CITY).notes
    assert "first mention counts: 3." in twice and overvotes.endswith("--overvote stop): 3.")
    assert ballots(CITY, overvote="stop") == ["3: Fig>Kiwi>rest", "5: Lime>rest"]
    assert read(CITY, overvote="stop").blank == 8
    assert ballots(CITY, unranked="unknown")[0] == "3: Fig>Kiwi?"


def test_contests_are_questions_and_numbers_may_be_candidates(ballots: Spelt) -> None:
    text = (
        "Cast Vote Record,Mayor Choice 1,Mayor Choice 2,Clerk Choice 1,Clerk Choice 2\n"
        "1,2170,2171,Lee (5471),Roy\n2,2171,undervote,Lee,undervote\n"
    )
    with pytest.raises(FileError, match=r"(?s)--question.*'Mayor'.*'Clerk'"):
        ballots(text)
    assert ballots(text, question="mayor") == ["1: 2170>2171", "1: 2171>rest"]
    assert ballots(text, question="2") == ["1: Lee (5471)>Roy", "1: Lee (5471)>rest"]


MARKS = "1,0,0,1\n{0}1,1,0,1\n{0}0,1,0,1\n{0},,,\n"
CONTEST = '"Mayor (Number of positions=1, Number of ranks=2)",'
CLEAR = [f"Choice_6_1:Mayor:{n}:Number of Winners 1:{who}:NON" for n in "12" for who in "AB"]


@pytest.mark.parametrize(
    ("header", "lead"),
    [
        (
            f"Town,5.17,,,,,,\n,,Dam (Vote For=1),Dam (Vote For=1),{CONTEST * 4}\n"
            ",,Yes,No,A(1),B(1),A(2),B(2)\nCvrNumber,BatchId,,,DEM,REP,DEM,REP\n",
            '="1",4,1,0,',
        ),
        ("RowNumber,BoxPosition," + ",".join(CLEAR) + "\n", "1,4,"),
    ],
)
def test_a_column_of_marks_for_each_candidate_and_place(
    ballots: Spelt, header: str, lead: str
) -> None:
    text = header + lead + MARKS.format(lead)
    assert ballots(text) == ["1: A>B", "2: B>rest"]
    assert ballots(text, overvote="stop") == ["1: A>B", "1: B>rest"]


def test_civs(ballots: Spelt) -> None:
    rows = ["1,2,4,4", "4,1,4,4", "2,2,1,No opinion", "3,1,2,4", "2,3,4,4"] * 4
    assert ballots("\n".join(["Fig,Lee, Ann,No,Plum", *rows]), rank=("*",))[:3] == [
        "8: Fig>Lee, Ann>No=Plum",
        "4: Lee, Ann>Fig=No=Plum",
        "4: No>Fig=Lee, Ann?",
    ]
    assert ballots("\n".join(["a,b,c,d", *rows]))[0] == "8: a>b>c=d"
    # The same numbers upside down are ratings.
    ratings = "\n".join(["a,b,c,d", *rows]).translate(str.maketrans("1234", "4321"))
    with pytest.raises(FileError, match="may be scores"):
        ballots(ratings)


def test_a_column_of_mostly_no_opinion_is_an_alternative(ballots: Spelt) -> None:
    text = "a,b,c\n2,3,1\n" + "1,2,No opinion\n" * 3
    assert ballots(text) == ["1: c>a>b", "3: a>b?"]
    assert ballots(text, unranked="worse")[1] == "3: a>b>rest"


@pytest.mark.parametrize("status", ["1", "2", "8", "9", "12", "17", "40", "Imported Spam"])
def test_qualtrics_trials_are_left_out(ballots: Spelt, status: str) -> None:
    header = "Status,ResponseId,Q1_1,Q1_2\nResponse Type,Response ID,Rank - a,Rank - b\n"
    rows = "".join(f"{real},R,1,2\n" for real in (0, 4, 16, 32, 48, "Offline"))
    assert ballots(f"{header}{rows}{status},R,2,1\n") == ["6: a>b"]
    assert ballots(f"{header}{rows}{status},R,2,1\n", rank=("Q1_*",)) == ["6: a>b"]


def test_zero_is_unranked(ballots: Spelt) -> None:
    text = "a,b,c,freq\n3,1,2,5\n0,2,1,2\n0,0,1,1\n"
    assert ballots(text, unranked="worse") == ["5: b>c>a", "2: c>b>rest", "1: c>rest"]


@pytest.mark.parametrize("heading", ["count", "Freq", "frequency", "n", "Number of voters"])
def test_counts(ballots: Spelt, heading: str) -> None:
    assert ballots(f"winner,loser,{heading}\na,b,9\nb,a,1\n") == ["9: a beats b", "1: b beats a"]
    assert ballots(f"rank1,rank2,{heading}\na,b,9\nb,a,1\n") == ["9: a>b", "1: b>a"]
    assert ballots(f"a,b,{heading}\n1,2,9\n2,1,7\n") == ["9: a>b", "7: b>a"]


ARENA = [
    {"id": 1, "model_a": "x", "model_b": "y", "winner": "model_a", "chat": [{"role": "user"}]},
    {"id": 2, "model_a": "y", "model_b": "x", "winner": "model_b", "meta": {"turns": 2}},
    {"id": 3, "model_a": "x", "model_b": "y", "winner": "tie (bothbad)"},
]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, ARENA)),
        json.dumps(ARENA),
        json.dumps(ARENA, indent=2),
        "id,model_a,model_b,prompt,winner_model_a,winner_model_b,winner_tie\n"
        f"5,x,y,{'long ' * 30_000},1,0,0\n9,y,x,p,0,1,0\n3,x,y,p,0,0,1\n",
        "player1,player2,win1,win2,ties\nx,y,2,0,1\n",
        "left,right,label\nx,y,x\ny,x,x\nx,y,tie\n",
        "option_a,option_b,choice\nx,y,A\ny,x,B\nx,y,draw\n",
        "item1,item2,winner\nx,y,1\ny,x,2\nx,y,tie\n",
        "item_chosen,item_not_chosen,tie\nx,y,0\nx,y,\ny,x,1\n",
    ],
    ids=range(9),
)
def test_pairs(ballots: Spelt, text: str) -> None:
    assert ballots(text) == ["2: x beats y", "1: x=y"]


def test_records_are_read_across_chunks(ballots: Spelt, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(source, "_CHUNK", 7)
    late = {"model_a": "y", "model_b": "x", "winner": "model_a", "judge": "j"}
    for text in (
        json.dumps([*ARENA * 400, late]),
        "\n".join(map(json.dumps, [*ARENA * 400, late])),
    ):
        assert ballots(text) == ["j: y beats x", "800: x beats y", "400: x=y"]
        with pytest.raises(FileError, match="record 1201: not JSON"):
            ballots(text[:-5])
    with pytest.raises(FileError, match="not JSON"):
        ballots(json.dumps(ARENA)[:-1])


def test_numbers_are_ids_where_every_pick_is_one_of_those_shown(ballots: Spelt) -> None:
    assert ballots("item1,item2,winner\n2,1,1\n7,2,7\n") == ["1: 1 beats 2", "1: 7 beats 2"]
    text = "item1,item2,winner\n2,1,1\n"
    with pytest.raises(FileError, match=r"--values names, or --values positions"):
        ballots(text)
    assert ballots(text, values="positions") == ["1: 2 beats 1"]
    assert ballots(text, values="names") == ["1: 1 beats 2"]


def test_best_and_worst(ballots: Spelt) -> None:
    text = (
        "Respondent,Item1,Item2,Item3,Item4,Best,Worst\nu,a,b,c,d,b,a\nv,a,b,c,,c,\nw,a,b,c,,,a\n"
    )
    assert ballots(text) == [
        "u: b beats a c d, c beats a, d beats a",
        "v: c beats a b",
        "w: b beats a, c beats a",
    ]


def test_a_row_for_each_alternative(ballots: Spelt) -> None:
    rows = "u,a,2\nv,a,1\nu,b,1\nv,b,1\n"
    assert ballots("user,item,rank\n" + rows) == ["u: b>a", "v: a=b"]
    assert ballots("user,item,rating\n" + rows) == ["u: a>b", "v: a=b"]
    marks = "ballot_id,candidate,rank\n1,a,1\n1,a,2\n1,b,3\n2,a,1\n2,b,1\n2,undervote,2\n2,b,3\n"
    assert ballots(marks) == ["1: a>b", "2: b>rest"]


def test_spellings_that_meet_or_look_like_ids_stay_apart(read: Read, ballots: Spelt) -> None:
    assert ballots("winner,loser\nab,c\nAB,ab\n") == ["1: ab beats c", "1: AB beats ab"]
    assert ballots("winner,loser\nxY7,c\nc,Xy7\n") == ["1: xY7 beats c", "1: c beats Xy7"]
    assert ballots("1st,2nd\na,A\nA,a\n") == ["1: a>A", "1: A>a"]
    typed = "1st,2nd,3rd\nTim,Zoë,\nTIM,Zoë,\nTim,TIM,Zoë\nZoë,TIM,\n"
    assert ballots(typed) == ["3: Tim>Zoë", "1: Zoë>Tim"]
    assert read(typed).notes[0] == "'TIM' is read as 'Tim'."


def test_one_line_says_how_the_file_was_read(read: Read) -> None:
    assert read("Club vote\n" + CITY).summary == (
        "Read 10 ballots on 3 alternatives as rankings, below the header on line 2: "
        "place '1st Choice', '2nd Choice', '3rd Choice'; count 'Count'; not used 'Precinct'; "
        "those unranked are worse."
    )
    assert read("2: A > B\n").summary == "Read 2 ballots on 2 alternatives as ABIF."
