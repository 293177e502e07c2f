"""Roles that the user names, and the errors that ask for them in place of a guess."""

import re
from collections.abc import Callable
from typing import Any

import pytest

from askless_service.formats.errors import FileError
from askless_service.formats.options import Options
from askless_service.formats.reading import BallotFile

Read = Callable[..., BallotFile]
Spelt = Callable[..., list[str]]


def flags(**given: Any) -> dict[str, Any]:
    """Options, in which a single column needs no tuple."""
    plain = ("values", "unranked", "header")
    return {
        name: value if name in plain or isinstance(value, tuple) else (value,)
        for name, value in given.items()
    }


@pytest.mark.parametrize(
    ("text", "given", "expected"),
    [
        (
            "Wer,Sieger,Verlierer,Mal\nu,a,b,2\n",
            flags(voter="wer", best="Sieger", worst="#3", count="Mal"),
            ["u: a beats b, a beats b"],
        ),
        ("p,q,r\nc,a,b\n", flags(place=("q", "r", "p")), ["1: a>b>c"]),
        ("v_a,v_b,note\na,b,x\n", flags(place="v_*"), ["1: a>b"]),
        ("liste\na > b = c\n", flags(place="liste"), ["1: a>b=c"]),
        (
            'pick\n"Lee, Ann"\n"Roy, Al"\n',
            flags(place="pick", unranked="worse"),
            ["1: Lee, Ann>rest", "1: Roy, Al>rest"],
        ),
        ("a,b,age\n2,1,2\n", flags(rank="*", ignore="age"), ["1: b>a"]),
        (
            "x,y,z,top,flop\na,b,c,3,1\n",
            flags(shown=("x", "y", "z"), best="top", worst="flop", values="positions"),
            ["1: c beats a b, b beats a"],
        ),
        (
            '{"set": [1, 2, 3], "reply": {"top": 2}}',
            flags(shown="set", best="reply.top"),
            ["1: 2 beats 1 3"],
        ),
        (
            "h,g,won\na,b,1\na,b,0\na,b,0.5\n",
            flags(shown=("h", "g"), wins="won"),
            ["1: a beats b", "1: b beats a", "1: a=b"],
        ),
        (
            "who,q,thing,top\nu,1,a,0\nu,2,a,1\nu,1,b,1\nu,2,c,0\n",
            flags(voter="who", task="q", alternative="thing", best="top"),
            ["u: b beats a, a beats c"],
        ),
        (
            "race,driver,position\nr,a,2\nr,b,1\ns,c,1\ns,a,2\n",
            flags(task="race", alternative="driver"),
            ["1: b>a?", "1: c>a?"],
        ),
        ("judge,q,1st,2nd\nu,1,a,b\nu,2,c,a\n", flags(voter="judge", task="q"), ["u: a>b?, c>a?"]),
        ("3,a,b\n2,b,a\n", flags(header=0, count="1"), ["3: a>b", "2: b>a"]),
        ("a,b,c\nc,b,a\n", flags(header=0), ["1: a>b>c", "1: c>b>a"]),
        ("x,y\nwinner,loser\na,b\n", flags(header=2), ["1: a beats b"]),
    ],
)
def test_named_roles(ballots: Spelt, text: str, given: dict[str, Any], expected: list[str]) -> None:
    assert ballots(text, **given) == expected


RANKS = "1,2,3\n2,1,3\n3,1,2\n"


def beside_ranks(heading: str, *cells: object) -> str:
    rows = (f"{cell},{row}" for cell, row in zip(cells, RANKS.split(), strict=True))
    return "\n".join([f"{heading},a,b,c", *rows])


@pytest.mark.parametrize(
    ("text", "advice", "given", "first"),
    [
        (beside_ranks("Age", 31, 45, 27), "--ignore 'Age'", flags(ignore="Age"), "1: a>b>c"),
        (beside_ranks("Anzahl", 40, 9, 2), "--count 'Anzahl'", flags(count="Anzahl"), "40: a>b>c"),
        (beside_ranks("Group", 1, 2, 1), "--tag 'Group'", flags(tag="Group"), "1: a>b>c"),
        (beside_ranks("Ideas", "", "", ""), "--ignore 'Ideas'", flags(ignore="Ideas"), "1: a>b>c"),
        (beside_ranks("judge", "u", "u", "v"), "--voter 'judge'", flags(voter="judge"), "u: a>b>c"),
        ("winner,loser,Mal\na,b,9\nb,a,1\n", "--count 'Mal'", flags(count="Mal"), "9: a beats b"),
        ("1st,2nd,count,weight\na,b,2,3\n", "--count", flags(count="weight"), "3: a>b"),
        (
            "a,b,c\n1,2,weiß nicht\n1,2,weiß nicht\n2,3,1\n",
            "--blank 'weiß nicht'",
            flags(blank="Weiß nicht", unranked="unknown"),
            "2: a>b?",
        ),
        (
            "a,b,c\n0,1,2\n1,0,2\n",
            "--values ranks-from-0",
            flags(values="ranks-from-0"),
            "1: a>b>c",
        ),
        ("a,b,c\n0,1,2\n1,0,2\n", "--blank 0", flags(blank="0", unranked="worse"), "1: b>c>rest"),
        ("a,b\n1 (worst),2 (best)\n", "--values scores", flags(values="scores"), "1: b>a"),
        (
            "1st,2nd,3rd\n7,0,0\n8,9,7\n",
            "--blank '0'",
            flags(blank="0", unranked="worse"),
            "1: 7>rest",
        ),
        (
            "1st,2nd,3rd\n" + "a,nix,nix\n" * 5 + "b,a,nix\n",
            "--blank 'nix'",
            flags(blank="nix", unranked="worse"),
            "5: a>rest",
        ),
        (
            "Year,a,b,c\n1st,1,2,\n2nd,2,1,3\n1st,3,2,1\n",
            "--tag 'Year'",
            flags(tag="Year", unranked="worse"),
            "1: a>b>rest",
        ),
        ("a,b,c\n3,2,0\n0,3,2\n", "--values scores", flags(values="scores"), "1: a>b>c"),
        ("Date,1st,2nd,Total\n1/2/26,a,b,12\n", "--count 'Total'", flags(count="Total"), "12: a>b"),
        (
            "first,second,winner\na,b,b\n",
            "--best 'winner'",
            flags(shown=("first", "second")),
            "1: b beats a",
        ),
        ("Time,1st,2nd,Weight\n9:00,a,b,70\n", "--tag 'Weight'", flags(tag="Weight"), "1: a>b"),
        ("1st,2nd,Last\na,b,c\nc,a,b\n", "--place", flags(place="*"), "1: a>b>c"),
        ("2,1,3\n1,2,3\n", "--header 0", flags(header=0, values="ranks"), "1: 2>1>3"),
        (
            "Fruit,Al,Bo\nfig,1,3\nkiwi,2,1\nlime,3,2\n",
            "--alternative 'Fruit'",
            flags(alternative="Fruit", values="ranks"),
            "1: fig>kiwi>lime",
        ),
        (
            "h,g,hg,gg\na,b,2,1\nb,c,0,3\n",
            "--shown",
            flags(shown=("h", "g"), wins=("hg", "gg")),
            "2: a beats b",
        ),
        (
            "left,right,choice\na,b,0\na,b,1\n",
            "--wins",
            flags(shown=("right", "left"), wins="choice"),
            "1: a beats b",
        ),
    ],
)
def test_doubt_is_an_error_whose_advice_works(
    ballots: Spelt, text: str, advice: str, given: dict[str, Any], first: str
) -> None:
    with pytest.raises(FileError, match=re.escape(advice)):
        ballots(text)
    assert ballots(text, **given)[0] == first


@pytest.mark.parametrize("values", ["ranks", "scores"])
@pytest.mark.parametrize(
    "text",
    [
        beside_ranks("Age", 31, 45, 27),
        "Price,Frequency,Comfort\n5,4,4\n3,5,2\n",
        "2,1,3\n1,2,3\n",
        ",a,b\na,,1\nb,2,\n",
        "x,y,win1,win2\na,b,2,1\nc,d,1,2\n",
        "4.5,3.5\n2.5,1\n",
        "home,away,goals1,goals2\na,b,2,1\nb,a,1,1\n",
        "Smith,Jo,Lee,Al\n1,2\n2,1\n",
    ],
)
def test_no_values_flag_makes_nonsense(read: Read, text: str, values: str) -> None:
    with pytest.raises(FileError):
        read(text, values=values, unranked="worse")


@pytest.mark.parametrize("heading", ["No", "Name", "Frequency", "Votes"])
def test_a_column_that_completes_the_rankings_is_an_alternative(
    ballots: Spelt, heading: str
) -> None:
    assert ballots(f"a,{heading},b\n{RANKS}")[0] == f"1: a>{heading}>b"
    assert ballots(f"x [a],Other,x [b]\n{RANKS}")[0] == "1: x [a]>Other>x [b]"


def test_a_candidate_called_ward_is_known_by_the_gaps_that_she_fills(ballots: Spelt) -> None:
    text = "a,Ward,b,c\n2,1,,\n1,,2,\n,1,,2\n"
    assert ballots(text, unranked="worse") == ["1: Ward>a>rest", "1: a>b>rest", "1: Ward>c>rest"]
    assert ballots("a,Ward,b\n1,3,2\n2,1,1\n") == ["1: a>b", "1: b>a"]


def test_missing_values_of_r_end_a_ballot_but_sodium_is_a_name(ballots: Spelt) -> None:
    assert ballots("1st,2nd,3rd\na,NA,NA\nb,a,NA\n", unranked="worse") == ["1: a>rest", "1: b>a"]
    assert ballots("1st,2nd\nNa,K\nK,Na\n") == ["1: Na>K", "1: K>Na"]


def test_columns_become_tags(read: Read) -> None:
    text = "Ward,tag [age],1st,2nd\nN,old,a,b\nS,,a,b\nN,old,a,b\n"
    found = [(ballot.count, dict(ballot.tags)) for ballot in read(text, tag=("ward",)).ballots]
    assert found == [(2, {"Ward": "N", "age": "old"}), (1, {"Ward": "S"})]
    pairs = "judge,team,winner,loser\nu,red,a,b\nu,,b,a\n"
    assert [dict(one.tags) for one in read(pairs, tag=("team",)).ballots] == [{"team": "red"}]
    with pytest.raises(FileError, match=r"line 4: .* both 'red', 'blue'.* --ignore 'judge'"):
        read(pairs + "u,blue,a,b\n", tag=("team",))


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        ("a,b\n1,2\n", flags(best="c"), "no column 'c' for --best: the columns are 'a', 'b'"),
        ("a,b\nx,y\n", flags(best="a"), "needs --best and --worst, or --shown"),
        ("3,a,b\n2,b,a\n", flags(header=0), "Add --count '1'"),
        ("a,b\nx,y\n", flags(best="*"), "--best takes one column"),
        ("a,b\nx,y\n", flags(best="a", place="b"), "do not go together"),
        ("a,a,b\nx,y,z\n", flags(place="a"), "Name one of '#1', '#2'"),
        ("a,b\nx,1\n", flags(alternative="a", rank="b"), "--voter or --task"),
        ("user,item,rank\nu,a,1\nu,a,2\n", {}, "line 2: .*'a' twice.*--task"),
        ("model_a,model_b,winner_model_a,winner_model_b\nx,y,0.6,0.4\n", {}, "not a whole number"),
        ("t,a,b\n" + "x" * 200 + ",1,2\n", flags(tag="t"), "line 2: .*limit of 128"),
        ("t,a,b\n" + "".join(f"t{n},1,2\n" for n in range(1001)), flags(tag="t"), "1,000 values"),
        ('[{"winner": "a", "loser": "b"}, 3]', {}, "record 2: expected an object"),
        ('[{"winner": "\\ud800", "loser": "b"}]', {}, "record 1: .*half of a character"),
        ("[" * 100_000, {}, "nested too deeply"),
    ],
    ids=range(14),
)
def test_errors(read: Read, text: str, given: dict[str, Any], message: str) -> None:
    with pytest.raises(FileError, match=message):
        read(text, **given)


def test_a_mapping_gives_the_roles_that_flags_lack() -> None:
    mapped = Options(best=("x",)).with_columns({"best": "a", "shown": ["b", 3], "ignore": 0})
    assert mapped == Options(best=("x",), shown=("b", "3"), ignore=("0",))
    with pytest.raises(ValueError, match="'winner' is none of the roles"):
        Options().with_columns({"winner": "a"})
