import json
import math
import random
import secrets

import pytest
from click.testing import CliRunner

from askless import Client, Reply, Settings
from askless_service.cli.main import askless
from tests.service.voters import complete, counted, ids, prefers, ranked, refused, spelt

HEADER = "# TITLE: Lunch\n# NUMBER ALTERNATIVES: 5\n" + "".join(
    f"# ALTERNATIVE NAME {number}: {name}\n" for number, name in enumerate("abcde", 1)
)


def run(*arguments, keys=None, fails=False):
    result = CliRunner().invoke(
        askless, list(map(str, arguments)), input=keys, catch_exceptions=False
    )
    assert bool(result.exit_code) == fails, result.output
    return result.output if fails else result.stdout


@pytest.fixture
def ballots(tmp_path):
    """Sixty voters who mostly agree on a to e, and five who name only a."""
    rng = random.Random(0)
    orders = [sorted(range(1, 6), key=lambda n: n + rng.gauss(0, 0.7)) for _ in range(60)]
    path = tmp_path / "lunch.soi"
    path.write_text(HEADER + "".join(f"1: {','.join(map(str, o))}\n" for o in orders) + "5: 1\n")
    return path


@pytest.fixture
def here(embedded):
    return "--server", embedded, "--poll", f"poll-{secrets.token_hex(6)}"


def test_import_ask_and_tally(here, ballots):
    assert "--unranked" in run("import", ballots, *here, fails=True)
    assert "65 ballots, 65 of them new" in run("import", ballots, *here, "--unranked", "worse")
    ballots.write_bytes(b"\xef\xbb\xbf" + ballots.read_bytes().replace(b"\n", b"\r\n"))
    assert "65 ballots, 0 of them new" in run("import", ballots, *here, "--unranked", "worse")
    assert "is in use, from 65 ballots" in run("refit", *here)
    assert "Aborted" in run("ask", *here, "--voter", "ann", keys="1\nq\n", fails=True)
    shown = run("ask", *here, "--voter", "ann", keys="x\nu\n" + "1\n" * 12)
    assert shown.index("Question 2 of about") < shown.index("Question 1 of about")
    assert "   5. " in shown
    assert "Winner: a" in run("tally", *here, "--rule", "schulze")
    assert json.loads(run("tally", *here, "--json"))["outcome"]["voter_count"] == "66"
    assert "Condorcet winner: a" in run("tally", ballots, "--unranked", "worse")


def test_ask_needs_no_server_and_can_undo_the_last_answer():
    shown = run("ask", "tea", "coffee\x1b[2J", keys="1\nu\nt\n\n")
    assert "\x1b" not in shown
    assert shown.count("Your ranking after 1 question:") == 2
    assert "   1. tea\n   1. coffee" in shown


def test_a_file_for_another_poll_is_refused_and_a_partial_one_harms_nobody(here, ballots):
    with Client(here[1]) as client:
        client.create_poll(here[3], list("abcd"))
        assert "no alternative 'e'" in run(
            "import", ballots, *here, "--unranked", "worse", fails=True
        )
        client.update_poll(here[3], alternatives=list("abcdef"))
        run("import", ballots, *here, "--unranked", "worse")
        assert all(one.share == 0 for one in client.tally(here[3]).shares if one.second_id == "f")


def test_a_poll_can_be_made_from_a_table_of_alternatives(here, tmp_path):
    table = tmp_path / "flats.csv"
    table.write_text("name,rent,area\nA,900,north\nB,1200,south\nC,700,north\n")
    for _ in range(2):
        assert "has 3 alternatives" in run("import", "--alternatives", table, *here)
    with Client(here[1]) as client:
        rent, area = client.get_poll(here[3]).attributes
    assert (rent.min, rent.max, area.categories) == (700, 1200, ["north", "south"])


@pytest.mark.parametrize("family", ["thurstone", "mallows", "mallows-mixture", "plackett-luce"])
def test_fit(ballots, family):
    flags = ("fit", ballots, "--family", family, "--unranked", "worse")
    fitted = json.loads(run(*flags, "--json"))
    assert family.replace("-", "_") in fitted["prior"]
    assert -65 * math.log(120) < fitted["log_likelihood"] < 0
    assert run(*flags).startswith("65 ballots")


def test_simulate_compares_methods(ballots, tmp_path):
    flags = ["--family", "uniform", "--family", "mallows", "--strategy", "insertion"]
    uniform, mallows = json.loads(run("simulate", ballots, *flags, "--json"))
    assert (uniform["voters"], uniform["log2_factorial"]) == (60, pytest.approx(math.log2(120)))
    assert mallows["questions"] < uniform["questions"]
    assert "thurstone/default" in run("simulate", ballots, "--plot", tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("suffix", [".soi", ".csv", ".jsonl"])
def test_exported_ballots_import_to_the_same_result(here, ballots, tmp_path, suffix):
    run("import", ballots, *here, "--unranked", "worse")
    run("export", *here, "-o", tmp_path / f"out{suffix}")
    copy = (*here[:3], here[3] + "-copy")
    run("import", tmp_path / f"out{suffix}", *copy)
    assert run("tally", *copy, "--json") == run("tally", *here, "--json")


def test_a_backup_moves_a_whole_poll_from_sqlite_to_redis(here, replicas, tmp_path):
    poll, backup = here[3], tmp_path / "poll.backup"
    with Client(here[1]) as old, Client(replicas[0]) as new:
        old.create_poll(poll, list("abcde"), refit={"mode": "REFIT_MODE_MANUAL"})
        added = [ranked("abcde", voter_id=f"v{i}") for i in range(1500)] + [
            ranked("badce", count=9)
        ]
        old.add_ballots(poll, added, import_id="file")
        old.fit_prior(poll)
        old.delete_session(old.rank(prefers("abcde"), poll).id)
        started = old.start_session(poll, "v1", settings=Settings(choices_per_question=3))
        session = old.answer(started.session, ids(started.session.query)[0])
        first = old.start_session(poll, "v2").session
        old.add_ballots(poll, [ranked("cdeab", voter_id="v2")])
        complete(old, first, prefers("edcba"))
        run("export", *here, "-o", backup)
        assert backup.stat().st_mode & 0o077 == 0

        cut = tmp_path / "cut.backup"
        cut.write_bytes(backup.read_bytes()[:-9])
        assert "cut short" in run("import", cut, "--server", replicas[1], fails=True)
        with refused("NOT_FOUND", "POLL_NOT_FOUND"):
            new.get_poll(poll)
        assert "with 1,509 ballots" in run("import", backup, "--server", replicas[1])
        assert "already is a poll" in run("import", backup, "--server", replicas[1], fails=True)

        restored, original = new.get_poll(poll), old.get_poll(poll)
        assert restored.etag != original.etag
        restored.etag = original.etag
        assert restored == original
        for read in ("get_prior", "list_ballots", "tally"):
            assert getattr(new, read)(poll) == getattr(old, read)(poll)
        assert new.get_voter(poll, "v2") == old.get_voter(poll, "v2")
        assert new.add_ballots(poll, added, import_id="file") == 1509
        assert poll in [one.id for one in new.list_polls()]
        with Client(replicas[1], key=started.session_token) as app:
            done = complete(app, app.answer(session, Reply.UNDO), prefers("dceba"))
        assert spelt(done.ranking) == "dceba"
        assert (new.get_poll(poll).ballot_count, counted(new, poll).count("dceba")) == (1509, 1)


def test_tally_refuses_a_top_that_no_request_can_hold(ballots):
    assert "'--top'" in run("tally", ballots, "--top", 2**31, fails=True)


def test_health_and_an_absent_server(embedded):
    assert run("health", "--server", embedded) == "SERVING\n"
    assert "There is no poll 'none'" in run(
        "tally", "--server", embedded, "--poll", "none", fails=True
    )
