"""`askless decide` and `askless model`."""

import json
import secrets

import pytest

from askless import Client
from tests.service.charity import charity, large, near
from tests.service.test_command_line import run


@pytest.fixture
def here(embedded):
    with Client(embedded) as client:
        poll = charity(client, secrets.token_hex(6), ann=near, bob=near, cat=large)
    return "--server", embedded, "--poll", poll


def test_a_model_is_shown_stated_and_cleared(here):
    cat = "model", *here, "--voter", "cat"
    learnt = run(*cat)
    assert "Learnt from 20 comparisons" in learnt
    points = "--points", "people", 20, 0, "--points", "people", 500, -30
    shown = run(*cat, *points, "--max", "minutes", 30, "--refuse", "kind", "pantry")
    assert "people, as the voter stated: 20 is worth +0 points; 500 is worth -30 points." in shown
    assert "minutes, as the voter stated: never over 30." in shown
    assert shown == run(*cat)
    assert "'miles' is no attribute" in run(*cat, "--max", "miles", 3, fails=True)
    assert "is not a number" in run(*cat, "--points", "people", "many", 3, fails=True)
    assert run(*cat, "--clear") == learnt


CASE = "Name,Minutes,people,kind,phone\n"
CASE += "Harbour,10,60,Shelter,555\nElm \x1b[2J Street,50,480,pantry,7\n"


def test_a_case_is_read_from_a_file_explained_kept_and_recounted(here, tmp_path):
    (case := tmp_path / "case.csv").write_text(CASE)
    run("model", *here, "--voter", "bob", "--max", "minutes", 30)
    shown = run("decide", case, *here, "--id", "monday", "--votes")
    assert "Winner: Harbour" in shown
    assert "67% of the vote puts Harbour above Elm" in shown
    assert shown.index("\nminutes ") < shown.index("\npeople ")
    assert "Street breaks the stated limits of: bob" in shown
    assert "model, as stated" in shown
    assert "\x1b" not in shown
    assert run("decide", *here, "--id", "monday", "--votes") == shown
    assert "Winner: Elm" in run(
        "decide", case, *here, "--weight", "cat=3", "--weight", "ann=1", "--brief"
    )
    assert "A recount of monday. Kept as two" in run(
        "decide", *here, "--id", "monday", "--recount", "--keep-as", "two"
    )
    listed = json.loads(run("decide", *here, "--list", "--json"))["decisions"]
    assert [one["decision_id"] for one in listed] == ["monday", "two"]
    assert "Harbour" in run("decide", *here, "--list")
    assert "NAME=NUMBER" in run("decide", case, *here, "--weight", "cat", fails=True)
    assert "Give a FILE" in run("decide", *here, fails=True)
    case.write_text(CASE.replace("Minutes", "miles"))
    assert "no value for the attribute 'minutes'" in run("decide", case, *here, fails=True)


def test_a_flag_for_ballot_files_is_refused_and_not_ignored():
    assert "No such option" in run("decide", "--poll", "p", "--voter", "ann", fails=True)


def test_a_doubtful_case_names_voters_whom_ask_can_question(here, tmp_path):
    (case := tmp_path / "case.csv").write_text(
        "id,minutes,people,kind\na,9,9,pantry\nb,9,9,pantry\n"
    )
    assert "Not yet 90.0% sure. Ask: " in run(
        "decide", case, *here, "--id", "d", "--confidence", 0.9
    )
    run("ask", *here, "--voter", "ann", "--decision", "d", keys="1\n")
    assert "Answered about this very case: ann" in run("decide", *here, "--id", "d", "--recount")
