"""`askless polls`."""

import json
import secrets

import pytest

from askless import Client, Goal, Settings
from tests.service.test_command_line import run
from tests.service.voters import ranked


@pytest.fixture
def polls(embedded):
    return lambda *arguments, **how: run("polls", *arguments, "--server", embedded, **how)


@pytest.fixture
def name():
    return f"team-{secrets.token_hex(6)}"


def test_a_polls_whole_life(embedded, polls, name):
    assert "with 3 alternatives" in polls("create", name, *"abc", "--title", "Lunch\x1b[2J")
    assert "already is a poll" in polls("create", name, *"ab", fails=True)
    with Client(embedded) as client:
        client.add_ballots(name, [ranked("abc", count=2)])
        client.update_poll(name, alternatives=list("ab"))
    assert polls("list", "--prefix", name).split()[4:] == [name, "Lunch", "[2J", "open", "2"]
    shown = polls("show", name)
    assert "Alternatives:\n  a\n  b\n\nWithdrawn:\n  c" in shown and "\x1b" not in shown
    assert "is closed, with 2 ballots" in polls("close", name)
    (listed,) = json.loads(polls("list", "--prefix", name, "--json"))["polls"]
    assert (listed["id"], listed["closed"]) == (name, True)
    assert "its 2 ballots" in polls("delete", name, keys="n\n", fails=True)
    assert "Aborted" in polls("delete", name, keys="", fails=True)
    assert "Deleted" in polls("delete", name, keys="y\n")
    assert "There is no poll" in polls("show", name, fails=True)
    assert polls("list", "--prefix", name) == "There are no polls.\n"


def test_every_setting_reaches_the_poll(embedded, polls, name):
    flags = (
        "--accuracy 0.9 --max-questions 9 --choices 3 --worst --tolerate-mistakes --subset-size 4"
    )
    flags += " --require-review --show-estimates --family mallows --ballot-mode accumulate"
    polls(
        "create",
        name,
        *"abcde",
        *flags.split(),
        "--refit",
        "0 3 * * *",
        "--time-zone",
        "Asia/Tokyo",
    )
    with Client(embedded) as client:
        assert client.get_poll(name).settings == Settings(
            goal=Goal(accuracy=0.9, max_questions=9),
            choices_per_question=3,
            ask_worst=True,
            tolerate_mistakes=True,
            subset_size=4,
            require_review=True,
            show_estimates=True,
        )
    assert set(polls("show", name).splitlines()) >= {
        "settings.goal.accuracy: 0.9",
        "prior_family: mallows",
        "ballot_mode: accumulate",
        "refit.mode: scheduled",
        "refit.time_zone: Asia/Tokyo",
    }
    assert json.loads(polls("delete", name, "--yes", "--json"))["refit"]["cron"] == "0 3 * * *"


def test_alternatives_come_from_a_file_and_bad_flags_make_no_poll(polls, name, tmp_path):
    (file := tmp_path / "flats.csv").write_text("id,rent\nattic,700\nloft,900\n")
    assert "either" in polls("create", name, "a", "--alternatives", file, fails=True)
    assert "refit" in polls("create", name, "a", "b", "--refit", "daily", fails=True)
    flags = "--strategy", "learn-voter-model", "--refit", "manual", "--json"
    poll = json.loads(polls("create", name, "--alternatives", file, *flags))
    assert [one["numbers"]["rent"] for one in poll["alternatives"]] == [700, 900]
    assert poll["settings"]["strategy"] == "STRATEGY_LEARN_VOTER_MODEL"
    assert poll["refit"]["mode"] == "REFIT_MODE_MANUAL"


def test_a_target_is_set_and_shown(polls, name):
    assert "--target-top" in polls("create", name, *"abc", "--close-when-settled", fails=True)
    flags = "--target-top 2 --target-rule schulze --confidence 0.9 --close-when-settled"
    polls("create", name, *"abc", *flags.split())
    assert set(polls("show", name).splitlines()) >= {
        "target.top_k: 2",
        "target.rule: schulze",
        "target.confidence: 0.9",
        "target.close_when_settled: True",
    }
    polls("create", name + "2", *"abc", "--target-top", 0)
    assert "target" in polls("show", name + "2")
    assert "target" in json.loads(polls("show", name + "2", "--json"))
