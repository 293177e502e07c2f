"""`askless report`, as Chromium shows it."""

import math
import random

import pytest
from click.testing import CliRunner

from askless import Alternative, Attribute, Ballot, Goal, Ranking, Refit, Settings
from askless_service.cli.main import askless
from askless_service.cli.settings_options import RULES
from tests.service.voters import prefers, ranked
from tests.web.harness import KEY

MANUAL = Refit(mode="REFIT_MODE_MANUAL")


@pytest.fixture
def run(service, poll_id):
    flags = ["report", "--server", service.address, "--api-key", KEY, "--poll", poll_id]
    return lambda *more: CliRunner().invoke(askless, [*flags, *more], catch_exceptions=False)


@pytest.fixture
def report(run, page, tmp_path):
    """Opens the poll's report, and returns the text of its sections by their titles."""

    def report(*flags):
        result = run("-o", str(path := tmp_path / "report.html"), *flags)
        assert result.exit_code == 0, result.output
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert '"nan' not in path.read_text()
        texts = page.locator("section").all_inner_texts()
        return {text.partition("\n")[0]: text for text in texts}

    return report


def cells(page, kind):
    rows = page.locator(f".{kind} tbody tr").all()
    return [row.locator("td").all_inner_texts() for row in rows]


def two_camps(count, rng):
    """Each voter likes either a, b and c, or x, y and z."""
    for _ in range(count):
        camps = rng.sample(["abc", "xyz"], 2)
        yield [one for camp in camps for one in rng.sample(camp, 3)]


def test_the_numbers_are_the_tallys(client, poll_id, report, page):
    client.create_poll(poll_id, list("cba"), refit=MANUAL)
    client.add_ballots(poll_id, [ranked("abc", count=60), ranked("bca", count=40)])
    sections = report()
    assert "b wins, but a beats every other head to head." in sections["Result"]
    assert cells(page, "result") == [
        ["", "140.0", "-20 ± 19"],
        ["", "120.0", "+20 ± 19"],
        ["", "40.0", ""],
    ]
    assert cells(page, "matrix") == [["", "40", "100"], ["60", "", "60"], ["0", "40", ""]]
    assert "No ballot came from a session" in sections["Questions per voter"]
    for rule in RULES.keys() - {"borda"}:
        assert "a wins, and beats" in report("--rule", rule)["Result"]


@pytest.mark.parametrize("family", ["THURSTONE", "PLACKETT_LUCE"])
def test_the_map_keeps_camps_together_and_changes_no_prior(client, poll_id, report, page, family):
    client.create_poll(poll_id, list("axbycz"), prior_family=f"PRIOR_FAMILY_{family}", refit=MANUAL)
    client.add_ballots(poll_id, map(ranked, two_camps(200, random.Random(0))))
    prior = client.fit_prior(poll_id).prior
    report()
    names = page.locator("svg .name").all_text_contents()
    dots = page.locator("circle").evaluate_all(
        "dots => dots.map(dot => [dot.cx.baseVal.value, dot.cy.baseVal.value])"
    )
    at = dict(zip(names, dots, strict=True))
    within = max(math.dist(at[p], at[q]) for camp in ("abc", "xyz") for p in camp for q in camp)
    assert within < min(math.dist(at[p], at[q]) for p in "abc" for q in "xyz")
    assert client.get_prior(poll_id).version == prior.version


def test_sessions_cut_short_show_chances_and_their_questions(client, poll_id, report, page):
    client.create_poll(poll_id, list("abcxyz"), settings=Settings(goal=Goal(max_questions=4)))
    for order in two_camps(20, random.Random(1)):
        client.rank(prefers(order), poll_id)
    sections = report()
    assert "Chance to win" in sections["Result"]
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
    orders = ["abcd", "bacd", "cdab", "dcab", "abdc", "cdba"] * 5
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
    attributes = [Attribute(name="price", min=1, max=9), Attribute(name="size", min=0, max=1)]
    client.create_poll(poll_id, attributes=attributes, refit=MANUAL)
    for voter in range(12):
        client.rank(
            lambda query: min(query.alternatives, key=lambda one: one.numbers["price"]),
            poll_id,
            str(voter),
        )
    assert "no model yet" in report()["What matters to the average voter"]
    client.fit_prior(poll_id)
    assert list(report()) == ["What matters to the average voter", "Questions per voter"]
    assert page.inner_text(".effects th").startswith("price")
    assert min(int(row[1]) for row in cells(page, "effects")) < -50


def test_failures_are_plain_and_write_nothing(client, poll_id, run, tmp_path):
    assert run("-o", str(tmp_path / "report.html")).exit_code == 1
    client.create_poll(poll_id, ["a"])
    assert "Cannot write" in run("-o", str(tmp_path / "missing/report.html")).output
    assert not list(tmp_path.iterdir())
