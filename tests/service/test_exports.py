"""A poll, its export, and that export imported again all give the same result."""

import json
import random
import secrets

import pandas as pd
import pytest

from askless import Client, Goal, Reply, Settings
from tests.seeding import reseed
from tests.service.test_command_line import run
from tests.service.voters import beats, ids, prefers, ranked

WORSE, UNKNOWN = "UNRANKED_WORSE", "UNRANKED_UNKNOWN"
WHOLE = [Settings(), Settings(goal=Goal(top_k=2))]
PARTIAL = [
    Settings(goal=Goal(max_questions=3)),
    Settings(subset_size=3),
    Settings(tolerate_mistakes=True, goal=Goal(max_questions=8)),
    Settings(choices_per_question=4, ask_worst=True, goal=Goal(max_questions=3)),
    Settings(choices_per_question=3, goal=Goal(max_questions=4)),
]


@pytest.fixture
def client(embedded):
    reseed(embedded)
    with Client(embedded) as client:
        yield client


@pytest.fixture
def at(embedded):
    """The flags that name a poll of this test's own."""
    prefix = secrets.token_hex(6)
    return lambda name="poll": ("--server", embedded, "--poll", f"{prefix}-{name}")


def tallied(*arguments):
    """Without the order of the alternatives, in which shares and the members of a tie come."""
    result = json.loads(run("tally", *arguments, "--json"))
    # An export holds what stands of a session's answers, and not always each question.
    for standing in result["standings"]:
        del standing["times_shown"]
    result["standings"].sort(key=lambda standing: standing["alternative_id"])
    outcome = result["outcome"]
    ranking = outcome["ranking"]
    ranks = ranking.get("ranks") or range(len(ranking["alternative_ids"]))
    outcome["ranking"] = sorted(zip(ranks, ranking["alternative_ids"], strict=True))
    outcome["winner_ids"].sort()
    shares = [
        list(map(one.get, ("first_id", "second_id", "share", "reverse_share")))
        for one in result["shares"]
    ]
    pairs = {(a, b): share for a, b, share, _ in shares} | {
        (b, a): share for a, b, _, share in shares
    }
    return result | {"shares": pairs}


def winners(*arguments):
    result = tallied(*arguments)["outcome"]
    return result["winner_ids"], int(result["voter_count"])


def assert_all_agree(at, path, rules=("borda", "instant-runoff")):
    run("export", *at(), "-o", path, *["--format", "questions"] * (path.stem == "questions"))
    run("import", path, *at(path.name))
    for rule in rules:
        for counting in ([], ["--counting", "stated"]):
            flags = "--rule", rule, *counting
            assert (
                tallied(*at(), *flags) == tallied(path, *flags) == tallied(*at(path.name), *flags)
            )


@pytest.mark.parametrize("seed", range(6))
def test_any_poll_counts_as_its_json_lines_and_its_questions_do(client, at, tmp_path, seed):
    rng, poll, names = random.Random(seed), at()[-1], list("fcadbe")
    mode = ["BALLOT_MODE_REPLACE", "BALLOT_MODE_ACCUMULATE"][seed % 2]
    client.create_poll(poll, names, ballot_mode=mode, refit={"mode": "REFIT_MODE_MANUAL"})

    def careless(query):
        best, *_, worst = rng.sample(ids(query), len(query.alternatives))
        answer = (best, worst) if query.ask_worst else best
        return rng.choice([Reply.SKIP, Reply.TIE, *[answer] * 8])

    for turn in range(24):
        voter, order = rng.choice(["", "ann", "bo", "cy", "di"]), rng.sample(names, len(names))
        if turn in (8, 16):
            names = rng.sample("abcdefg", 6)
            client.update_poll(poll, alternatives=names)
        elif turn % 6 == 0:
            written = ranked(order[:3], rng.choice([WORSE, UNKNOWN]), voter_id=voter)
            client.add_ballots(poll, [written, beats(*order[:2], count=2)])
        elif turn % 11 == 0:
            session = client.start_session(poll, voter_id=voter).session
            client.finish_session(client.answer(session, ids(session.query)[0]), order)
        else:
            choose, settings = rng.choice([careless, prefers(order)]), rng.choice(WHOLE + PARTIAL)
            client.rank(choose, poll, voter, settings=settings)
    assert_all_agree(at, tmp_path / "poll.jsonl", ["borda" if seed else "instant-runoff"])
    assert_all_agree(at, tmp_path / "questions.csv", ["borda"])
    original, copy = client.get_poll(poll), client.get_poll(at("poll.jsonl")[-1])
    for field in ("alternatives", "withdrawn_alternatives", "ballot_mode", "ballot_count"):
        assert getattr(copy, field) == getattr(original, field)


@pytest.mark.parametrize("name", ["poll.csv", "poll.toi", "poll.jsonl", "questions.csv"])
def test_no_export_elects_a_withdrawn_alternative_or_counts_a_voter_twice(
    client, at, tmp_path, name
):
    poll, rng = at()[-1], random.Random(0)
    client.create_poll(poll, list("xabcd"), ballot_mode="BALLOT_MODE_ACCUMULATE")
    client.add_ballots(poll, [ranked("xab", WORSE, count=3), ranked("xb", WORSE)])
    for voter in ["ann", "ann", ""]:
        client.rank(prefers(["x", *rng.sample("abcd", 4)]), poll, voter)
    client.update_poll(poll, alternatives=list("abcd"))
    assert_all_agree(at, tmp_path / name)
    assert "x" not in tallied(tmp_path / name)["outcome"]["scores"]


@pytest.mark.parametrize("name", ["poll.csv", "poll.toi"])
def test_single_rankings_keep_how_they_were_asked(client, at, tmp_path, name):
    poll, rng, pair = at()[-1], random.Random(0), beats("c", "d", count=2)
    client.create_poll(poll, list("abcde"), settings=Settings(subset_size=3))
    for _ in range(8):
        client.rank(prefers(rng.sample("abcde", 5)), poll)
    pair.fallible = True
    client.add_ballots(poll, [pair, beats("c", "d"), ranked("cd", UNKNOWN, count=4)])
    assert_all_agree(at, tmp_path / name, ["borda"])
    assert tallied(tmp_path / name)["counting"] == "COUNTING_ESTIMATED"
    copied = client.list_ballots(at(name)[-1])
    assert sum(ballot.count for ballot in copied if not ballot.elicited) == 4


def test_a_file_counts_a_repeated_voter_as_a_poll_does(at, tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text("voter_id,Oak,Elm\n" + "ann,1,2\n" * 3 + "bo,1,2\nbo,2,1\ncy,2,1\n")
    run("import", path, *at())
    assert winners(path) == winners(*at()) == (["Elm"], 3)
    assert run("fit", path, "--family", "mallows").startswith("3 ballots")


def test_reversing_a_file_of_pairs_changes_nothing(tmp_path):
    rng, results = random.Random(0), []
    rows = [",".join([rng.choice("jk-"), *rng.sample("abcdef", 2)]) for _ in range(60)]
    for step in (1, -1):
        path = tmp_path / f"pairs{step}.csv"
        path.write_text("\n".join(["judge,winner,loser", *rows[::step]]))
        result, stated = tallied(path), tallied(path, "--counting", "stated")
        assert result["counting"] == "COUNTING_ESTIMATED"
        fitted = sorted(run("fit", path, "--family", "plackett-luce").splitlines())
        results.append([result["outcome"], stated["outcome"]["scores"], fitted])
    assert results[0] == results[1]
    assert "may mislead" in run("tally", path, "--counting", "stated")


def test_a_judges_second_file_adds_to_the_first_and_a_grown_one_is_noticed(client, at, tmp_path):
    def answers():
        return sum(len(ballot.choices) for ballot in client.list_ballots(at()[-1]))

    path, rows = tmp_path / "week.csv", ["j,Oak,Elm", "j,Oak,Ash", "k,Oak,Elm", "k,Elm,Ash"]
    for week in (rows, ["j,Elm,Ash"], rows[::-1]):
        path.write_text("\n".join(["judge,winner,loser", *week]))
        run("import", path, *at())
    assert (answers(), winners(*at())) == (5, (["Oak"], 2))
    path.write_text("\n".join(["judge,winner,loser", *rows, "j,Elm,Ash", "k,Oak,Elm"]))
    assert "all 5 ballots or answers" in run("import", path, *at(), fails=True)
    run("import", path, *at(), "--overlap", "skip")
    assert answers() == 6


def test_a_grown_export_is_never_counted_twice_unasked(client, at, tmp_path):
    def imported(rows, *flags, fails=False):
        (path := tmp_path / "form.csv").write_text("Rank [Oak],Rank [Elm],Rank [Ash]\n" + rows)
        return run("import", path, *at(), *flags, fails=fails)

    monday, tuesday = "1,2,3\n" * 2, "1,2,3\n" * 3 + "2,1,3\n" * 2
    imported("3,2,1\n" * 4)
    client.rank(prefers(["Oak", "Elm", "Ash"]), at()[-1])
    assert "7 ballots, 2 of them new" in imported(monday)
    assert "--overlap skip" in imported(tuesday, fails=True)
    assert "10 ballots, 3 of them new" in imported(tuesday, "--overlap", "skip")
    assert "10 ballots, 0 of them new" in imported(tuesday)
    assert "16 ballots, 6 of them new" in imported(tuesday + "1,3,2\n", "--overlap", "add")
    assert "18 ballots, 2 of them new" in imported(monday, "--import-id", "another town")


def test_the_command_names_what_was_never_compared(client, at):
    client.create_poll(at()[-1], list("abc"))
    client.add_ballots(at()[-1], [ranked("a", UNKNOWN)])
    assert "Winner: none" in run("tally", *at())
    client.add_ballots(at()[-1], [ranked("ba", UNKNOWN)])
    assert "Never compared, and so last: c" in run("tally", *at(), "--rule", "schulze")


@pytest.mark.parametrize(
    ("fields", "counting"),
    [({}, "STATED"), ({"sessionId": "s"}, "ESTIMATED"), ({"questions": 1}, "ESTIMATED")],
)
def test_an_export_of_the_first_release_shows_what_was_elicited(tmp_path, fields, counting):
    ballot = {"rankings": [{"alternativeIds": ["a", "b"], "unranked": UNKNOWN}], **fields}
    lines = [{"alternatives": [{"id": id_} for id_ in "abc"]}, ballot]
    (path := tmp_path / "old.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert tallied(path)["counting"] == f"COUNTING_{counting}"


def test_a_long_poll_keeps_short_ballots_through_export_and_import(client, at, tmp_path):
    poll, names = at()[-1], [f"n{number}" for number in range(300)]
    client.create_poll(poll, names, refit={"mode": "REFIT_MODE_MANUAL"})
    client.add_ballots(poll, [ranked(["n7", "n5", "n9"], WORSE, count=2), ranked(["n5"], WORSE)])
    client.update_poll(poll, alternatives=[*names[:5], *names[6:], "new"])
    client.add_ballots(poll, [ranked(["new", "n9"], WORSE)])
    assert_all_agree(at, tmp_path / "poll.jsonl", ["borda", "plurality"])
    assert max(one.ByteSize() for one in client.list_ballots(at("poll.jsonl")[-1])) < 50


def test_pandas_takes_a_best_and_worst_poll_and_its_utilities(client, at, tmp_path):
    poll, path, asked = at()[-1], tmp_path / "poll.csv", []
    client.create_poll(poll, list("abcdef"), settings=PARTIAL[3])

    def choose(query):
        picks = prefers("fbdace")(query)
        asked.append("".join([*sorted(ids(query)), *picks]))
        return picks

    for voter in ("ann", "bo"):
        client.rank(choose, poll, voter, tags={"age": "=60+"})
    assert "(questions)" in run("export", *at(), "-o", path)
    table = pd.read_csv(path, parse_dates=["time"])
    columns = ["shown_1", "shown_2", "shown_3", "shown_4", "best", "worst"]
    assert list(map("".join, table[columns].fillna("").to_numpy())) == asked
    assert list(table.voter_id + table.question.astype(str))[2:4] == ["ann3", "bo1"]
    assert table.time.is_monotonic_increasing
    assert table.time.dt.year.min() > 2020
    assert set(table["tag [age]"]) == {"'=60+"}
    run("export", *at(), "-o", path, "--format", "utilities")
    table = pd.read_csv(path, index_col="voter_id")
    for id_, utility in client.get_voter(poll, "bo").utilities.items():
        assert table.loc["bo", f"utility [{id_}]"] == pytest.approx(utility)
