"""`askless demo`, in Chromium."""

import re
import socket
from subprocess import STDOUT
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.web.harness import running


@pytest.fixture(scope="module")
def url(browser):
    with running("demo", "--no-open") as process:
        yield process.stdout.readline().split()[-1]
        process.terminate()
        assert process.wait() == 0


def settle(page):
    page.wait_for_selector("main[aria-busy=false]")


def shown(page):
    settle(page)
    return page.locator(".choice span").all_inner_texts()


def number(page):
    settle(page)
    return int(re.search(r"\d+", page.inner_text("#count"))[0])


def press(page, key):
    settle(page)
    page.keyboard.press(key)


def finish(page):
    """Taps in alphabetical order, and returns how often."""
    taps = 0
    while shown(page) and page.is_visible("#asking"):
        page.get_by_role("button", name=min(shown(page))).tap()
        taps += 1
    return taps


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_tapping_gives_ones_own_ranking_and_the_groups(page, url):
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.goto(url)
    assert number(page) == 1
    assert fits(page)
    expect(page.get_by_role("button", name="Skip")).to_be_in_viewport(ratio=1)
    taps = finish(page)
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Ranked in {taps} questions")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    own = page.locator("#own span").all_inner_texts()
    assert len(own) == 10
    assert own == sorted(page.locator("#group span").all_inner_texts())
    assert page.locator("#costs b").all_inner_texts() == [str(taps), "22", "45"]
    assert fits(page)
    assert not page.is_visible("#guessed")
    page.reload()
    expect(page.locator("#own span")).to_have_text(own)
    press(page, "u")
    assert number(page) == taps
    assert finish(page) == 1
    page.get_by_role("button", name="Next voter").tap()
    assert number(page) == 1
    assert hosts == {"127.0.0.1"}


def test_the_keyboard_answers_ties_skips_and_undoes_across_a_reload(page, url):
    page.goto(url)
    first = shown(page)
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    expect(page.get_by_role("status")).to_contain_text(f"{first[0]} or {first[1]}?")
    for key in ("1", "ArrowRight", "t", "S"):
        press(page, key)
        assert number(page) == 2
        press(page, "u")
        assert (number(page), shown(page)) == (1, first)
    press(page, "Tab")
    press(page, "Enter")
    second = shown(page)
    expect(page.get_by_role("button", name=second[0])).to_be_focused()
    page.reload()
    assert (number(page), shown(page)) == (2, second)
    assert 0 < float(page.get_by_role("progressbar").get_attribute("value")) < 1


def test_a_voter_who_skips_everything_is_told_that_the_ranking_is_a_guess(page, url):
    page.goto(url)
    while shown(page) and page.is_visible("#asking"):
        press(page, "s")
    expect(page.locator("#guessed")).to_be_visible()
    expect(page.locator("#own li")).to_have_count(10)


def test_a_lost_reply_and_a_double_tap_count_once(page, url):
    page.goto(url)
    settle(page)
    page.route("**/Answer", lambda route: (route.fetch(), route.abort()))
    page.keyboard.type("11")
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    page.unroute_all(behavior="wait")
    assert number(page) == 2
    expect(page.locator("#problem")).to_be_hidden()


def test_a_second_tab_catches_up(page, url):
    page.goto(url)
    settle(page)
    other = page.context.new_page()
    other.goto(url)
    press(other, "1")
    second = shown(other)
    press(page, "2")
    assert (number(page), shown(page)) == (2, second)


def test_a_used_port_is_named():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        running("demo", "--no-open", "--port", taken.getsockname()[1], stderr=STDOUT) as process,
    ):
        assert "Cannot listen on port" in process.stdout.read()
