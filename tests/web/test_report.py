"""`askless report`, as Chromium shows it."""

import math
import random

import pytest

from askless import Alternative, Attribute, Ballot, Goal, Ranking, Refit, Settings
from askless_service.cli.settings_options import RULES
from tests.service.voters import beats, prefers, ranked
from tests.web.report_page import cells

MANUAL = Refit(mode="REFIT_MODE_MANUAL")


def two_camps(count, rng):
    """Each voter likes either a, b and c, or x, y and z."""
    for _ in range(count):
        camps = rng.sample(["abc", "xyz"], 2)
        yield [one for camp in camps for one in rng.sample(camp, 3)]


def test_the_numbers_are_the_tallys(client, poll_id, report, page):
    client.create_poll(poll_id, list("cba"), refit=MANUAL)
    client.add_ballots(poll_id, [ranked("abc", count=60), ranked("bca", count=40)])
    sections = report()
    assert page.inner_text(".verdict") == "b wins."
    assert "a beats every other head to head." in sections["Result"]
    assert "Estimated" not in sections["Result"]
    wider = client.tally(poll_id, scope="population").standings
    assert [row[0] for row in cells(page, "result")] == [
        f"{score}\n{one.low:.0f} to {one.high:.0f}"
        for score, one in zip((140, 120, 40), wider, strict=True)
    ]
    assert cells(page, "matrix") == [["", "40", "100"], ["60", "", "60"], ["0", "40", ""]]
    assert "No ballot came from a session" in sections["Questions per voter"]
    for rule in RULES.keys() - {"borda"}:
        assert "The rule is " in report("--rule", rule, "--scope", "voters")["Result"]
        assert page.inner_text(".verdict") == "a wins."
        assert [len(row) for row in cells(page, "result")] == [1, 1, 1]


def test_a_win_by_one_vote_is_a_toss_up_among_others(client, poll_id, report, page):
    client.create_poll(poll_id, list("abc"), refit=MANUAL)
    orders = {"abc": 301, "bac": 300, "cab": 299}
    client.add_ballots(poll_id, [ranked(order, count=count) for order, count in orders.items()])
    report("--rule", "plurality")
    assert page.inner_text(".verdict") == "a wins."
    assert [row[1] for row in cells(page, "result")] == ["1–3"] * 3
    assert all(25 < int(row[2][:-1]) < 45 for row in cells(page, "result"))
    report("--rule", "plurality", "--scope", "population")
    assert page.inner_text(".verdict").startswith("No clear winner. a leads, and its chance")


def test_the_headline_of_an_estimate_follows_its_probability(client, poll_id, report, page):
    rng, names = random.Random(3), [f"Idea {at}" for at in range(30)]
    client.create_poll(poll_id, names, refit=MANUAL)
    client.add_ballots(poll_id, [beats(*rng.sample(names, 2)) for _ in range(40)])
    assert "Estimated" in report()["Result"]
    assert page.inner_text(".verdict").startswith("No clear winner.")
    assert cells(page, "result")[0][0].startswith("≈")
    assert "Estimated" not in report("--counting", "stated")["Result"]
    assert "no fair sample" in page.inner_text(".verdict")
    client.add_ballots(
        poll_id, [[names[7], *rng.sample(names[:7] + names[8:], 29)] for _ in range(60)]
    )
    report()
    assert page.inner_text(".verdict").startswith("Idea 7 very likely wins")


def test_rounds_show_votes_and_transfers(client, poll_id, report, page):
    client.create_poll(poll_id, list("abc"), refit=MANUAL)
    client.add_ballots(poll_id, [ranked("abc", count=8), ranked("bac", count=7)])
    client.add_ballots(poll_id, [ranked("cba", count=3), ranked("c", "UNRANKED_WORSE")])
    assert "Out: c." in report("--rule", "instant-runoff")["Rounds"]
    votes = [[cell.split() for cell in row[:2]] for row in cells(page, "rounds")]
    assert votes[0] == [["7", "+3"], ["10", "elected"]]
    assert votes[2:] == [[["4", "out"], []], [["0"], ["1"]]]
    assert "A seat takes 7 votes" in report("--rule", "stv", "--seats", "2")["Rounds"]
    assert page.inner_text(".verdict") == "Elected: a and b."


def test_groups_have_their_own_results(client, poll_id, report, page):
    client.create_poll(poll_id, list("abc"), refit=MANUAL)
    north, south = {"ward": "<u>north"}, {"ward": "south"}
    ballots = [ranked("abc", count=9, tags=north), ranked("cba", count=4, tags=south)]
    client.add_ballots(poll_id, ballots)
    by_ward = report("--group-by", "ward")["By ward"]
    assert "<u>north (9 voters): a wins." in by_ward
    assert "south (4 voters): c wins." in by_ward
    assert cells(page, "groups") == [["1", "3"], ["2", "2"], ["3", "1"]]
    report("--group-by", "ward", "--group-weight", "<u>north=1", "--group-weight", "south=3")
    assert page.inner_text(".verdict") == "c wins."
    assert "Weighted by ward" in page.inner_text("main > p")
    assert list(report("--where", "ward=south")) == ["Result", "Head to head"]
    assert page.inner_text("main > p").startswith("4 voters · Only where ward is south")


def test_progress_is_that_towards_the_polls_target(client, poll_id, report, page):
    client.create_poll(poll_id, list("abcd"), target={"top_k": 2, "rule": "copeland"}, refit=MANUAL)
    client.add_ballots(poll_id, [ranked("abcd"), ranked("cadb")])
    sections = report()
    assert "The rule is Copeland" in sections["Result"]
    assert page.inner_text(".verdict").startswith("Too close to call.")
    assert "Not settled yet" in sections["Progress"]
    assert "the best 2 under Copeland" in sections["Progress"]
    client.add_ballots(poll_id, [ranked("abcd", count=200)])
    assert "Settled: the confidence is" in report()["Progress"]
    assert page.inner_text(".verdict").startswith("a and b are very likely the best 2.")


@pytest.mark.parametrize("family", ["THURSTONE", "PLACKETT_LUCE"])
def test_the_map_keeps_camps_together_and_changes_no_prior(client, poll_id, report, page, family):
    client.create_poll(poll_id, list("axbycz"), prior_family=f"PRIOR_FAMILY_{family}", refit=MANUAL)
    client.add_ballots(poll_id, [ranked("axbycz", count=6), ranked("zcybxa", count=6)])
    prior = client.fit_prior(poll_id).prior
    client.add_ballots(poll_id, map(ranked, two_camps(200, random.Random(0))))
    assert "212 voters" in report()["What goes together"]
    names = page.locator(".map bdi").all_inner_texts()
    dots = page.locator("circle").evaluate_all(
        "dots => dots.map(dot => [dot.cx.baseVal.value, dot.cy.baseVal.value])"
    )
    at = dict(zip(names, dots, strict=True))
    within = max(math.dist(at[p], at[q]) for camp in ("abc", "xyz") for p in camp for q in camp)
    assert within < min(math.dist(at[p], at[q]) for p in "abc" for q in "xyz")
    assert client.get_prior(poll_id).version == prior.version


@pytest.mark.parametrize(("size", "voters"), [(4, 10), (6, 12), (8, 20), (12, 15), (20, 40)])
def test_random_ballots_get_no_map(client, poll_id, report, size, voters):
    names, rng = [str(at) for at in range(size)], random.Random(size)
    client.create_poll(poll_id, names, refit=MANUAL)
    client.add_ballots(poll_id, [rng.sample(names, size) for _ in range(voters)])
    assert "No two alternatives" in report()["What goes together"]


def test_sessions_cut_short_show_chances_and_their_questions(client, poll_id, report, page):
    client.create_poll(poll_id, list("abcxyz"), settings=Settings(goal=Goal(max_questions=4)))
    for order in two_camps(20, random.Random(1)):
        client.rank(prefers(order), poll_id)
    sections = report()
    assert "had they been asked everything" in sections["Result"]
    assert "4.0 questions on average" in sections["Questions per voter"]
    assert "Without learning" not in sections["Questions per voter"]
    assert page.locator(".trend").count() == 1


def test_markup_stays_text(client, poll_id, report, page):
    labels = ["<script>alert(1)</script>", '"><img src=x>', "</svg>&amp;", "w" * 4000]
    title = "</title><script>alert(2)</script>"
    attribute = Attribute(name="<u>kind</u>", categories=["<u>", "<s>"])
    alternatives = [
        Alternative(id=id_, label=label, categories={attribute.name: attribute.categories[at % 2]})
        for at, (id_, label) in enumerate(zip("abcd", labels, strict=True))
    ]
    client.create_poll(poll_id, alternatives, title=title, attributes=[attribute], refit=MANUAL)
    orders = ["abcd", "bacd", "cdab", "dcab", "abdc", "cdba"] * 10
    client.add_ballots(poll_id, [ranked(one, voter_id=str(at)) for at, one in enumerate(orders)])
    client.fit_prior(poll_id)
    sections = report()
    assert page.title() == page.inner_text("h1") == title
    assert all(label in sections["Result"] for label in labels[:3])
    assert "<u>kind</u>" in sections["What matters to the average voter"]
    assert page.locator("svg .name").count() == 4
    assert page.locator("script, img, u, s").count() == 0


def test_no_ballots_and_then_one_that_says_nothing(client, poll_id, report):
    client.create_poll(poll_id, list("abc"))
    assert list(report()) == ["There are no ballots yet."]
    client.add_ballots(poll_id, [Ballot(skips=[{"offered_ids": "ab"}])])
    sections = report()
    assert "none wins" in sections["Result"]
    assert "too few ballots" in sections["What goes together"]


def test_ballots_that_all_tie(client, poll_id, report):
    client.create_poll(poll_id, list("abc"), refit=MANUAL)
    tie = Ranking(alternative_ids=list("abc"), ranks=[1, 1, 1])
    client.add_ballots(poll_id, [Ballot(rankings=[tie], count=20)])
    assert "a, b and c tie for first place" in report()["Result"]


def test_one_alternative(client, poll_id, report):
    client.create_poll(poll_id, ["only"])
    client.add_ballots(poll_id, [Ballot(rankings=[Ranking(alternative_ids=["only"])])])
    assert list(report()) == ["Result", "Questions per voter"]


def test_thousands_of_alternatives(client, poll_id, report, page, tmp_path):
    names, rng = [f"item {at}" for at in range(3000)], random.Random(2)
    client.create_poll(poll_id, names, refit=MANUAL)
    subsets = [ranked(rng.sample(names, 8), "UNRANKED_UNKNOWN") for _ in range(100)]
    client.add_ballots(poll_id, subsets)
    assert "the leading 20" in report()["Head to head"]
    assert page.locator(".result tbody tr").count() == 3000
    assert (tmp_path / "report.html").stat().st_size < 2**20


def test_attributes_without_alternatives(client, poll_id, report, page):
    attributes = [
        Attribute(name="price", min=2e5, max=1.4e6),
        Attribute(name="built", min=1950, max=2020),
    ]
    client.create_poll(poll_id, attributes=attributes, refit=MANUAL)
    for voter in range(12):
        if voter == 9:
            assert "no model yet" in report()["What matters to the average voter"]
        if voter == 10:
            client.fit_prior(poll_id)
        client.rank(
            lambda query: min(query.alternatives, key=lambda one: one.numbers["price"]),
            poll_id,
            str(voter),
        )
    sections = report()
    assert list(sections) == ["What matters to the average voter", "Questions per voter"]
    assert page.inner_text(".verdict").startswith("price matters most")
    for words in ("12 voters", "like 200,000 best and 1.4 million least", "1950"):
        assert words in sections["What matters to the average voter"]
    assert min(int(row[0].split()[0]) for row in cells(page, "effects")) < -50


def test_failures_are_plain_and_write_nothing(client, poll_id, run_report, tmp_path):
    assert run_report("-o", str(tmp_path / "report.html")).exit_code == 1
    client.create_poll(poll_id, ["a"])
    assert "Cannot write" in run_report("-o", str(tmp_path / "missing/report.html")).output
    assert not list(tmp_path.iterdir())
