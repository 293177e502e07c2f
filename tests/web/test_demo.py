"""`askless demo` with its made-up poll, in Chromium."""

import json
import random
import signal
import socket
import time
from contextlib import contextmanager
from math import factorial, log2
from statistics import mean
from subprocess import STDOUT
from urllib.parse import urlsplit
from urllib.request import urlopen

import psutil
import pytest
from playwright.sync_api import expect

from askless_service.demo.holidays import ALTERNATIVES, simulated_ranking
from askless_service.demo.made_up import POLL, create_poll
from tests.service.voters import prefers
from tests.web.harness import running
from tests.web.voting_page import fits, hurry, number, press, settle, shown, tap, touch

ALPHABETICAL = "(a, b) => ({ bestId: a })"


@contextmanager
def demo(*flags):
    with running("demo", "--no-open", *flags) as process:
        yield process, process.stdout.readline().split()[-1]


@pytest.fixture(scope="module")
def url(browser):
    with demo() as (process, url):
        yield url
        process.terminate()
        assert process.wait() == 0


@pytest.mark.usefixtures("quick_reader")
def test_tapping_gives_ones_own_ranking_and_the_groups(page, url):
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.goto(url)
    assert number(page) == 1
    hurry(page, ALPHABETICAL, leave=1)
    asked = number(page)
    tap(page, min(shown(page)))
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Ranked in {asked} questions")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    settle(page)
    own = page.locator("#own span").all_inner_texts()
    assert len(own) == 10
    assert own == sorted(page.locator("#group span").all_inner_texts())
    assert page.locator("#costs b").all_inner_texts() == [str(asked), "22", "45"]
    assert fits(page)
    assert page.locator("#own mark").count() == 0
    page.reload()
    expect(page.locator("#own span")).to_have_text(own)
    tap(page, "Next voter")
    assert number(page) == 1
    assert hosts == {"127.0.0.1"}


def test_a_double_tap_is_one_answer(page, url):
    page.goto(url)
    for answered, gap in enumerate((0.03, 0.1, 0.2, 0.3)):
        assert number(page) == answered + 1
        touch(page, ".choice", began := time.time())
        touch(page, ".choice", began + gap)
    assert number(page) == 5
    touch(page, ".undo", began := time.time())
    touch(page, ".undo", began + 0.2)
    assert number(page) == 4


@pytest.mark.parametrize("key", ["Enter", "1"])
def test_a_held_key_is_one_answer(page, url, key):
    page.goto(url)
    press(page, "Tab")
    for _ in range(4):
        page.keyboard.down(key)
        assert number(page) == 2


def test_a_press_that_began_before_the_question_was_drawn_is_no_answer(page, url):
    page.goto(url)
    press(page, "1")
    page.keyboard.press("Tab")
    held = []
    page.route("**/Answer", lambda route: held.append(route))
    with page.expect_request("**/Answer"):
        press(page, "1")
    page.keyboard.down("Space")
    page.unroute_all()
    assert number(page) == 3
    page.keyboard.up("Space")
    assert number(page) == 3


@pytest.mark.usefixtures("quick_reader")
def test_skipping_everything_marks_every_place_as_a_guess(page, url):
    page.goto(url)
    hurry(page, "() => ({ skip: true })")
    assert page.locator("#own mark").all_inner_texts() == ["guess"] * 10
    assert "all of this is a guess" in page.inner_text("#caveat")
    assert "Ranked" not in page.inner_text("#headline")
    assert not page.is_visible("#savings")


@pytest.mark.parametrize(
    ("reply", "places", "mark"), [("tie", ["=1", "=1"], "tie"), ("skip", ["1?", "2?"], "guess")]
)
@pytest.mark.usefixtures("quick_reader")
def test_just_the_tied_or_guessed_places_are_marked(page, url, reply, places, mark):
    page.goto(url)
    hurry(page, f"(a, b) => b === 'Forest camping' ? {{ {reply}: true }} : {{ bestId: a }}")
    assert page.locator("#own small").all_inner_texts() == [*places, *map(str, range(3, 11))]
    assert page.locator("#own mark").all_inner_texts() == [mark] * 2


@pytest.mark.usefixtures("quick_reader")
def test_undo_after_the_end_keeps_left_and_right(page, url):
    page.goto(url)
    hurry(page, ALPHABETICAL, leave=4)
    seen = []
    while page.is_visible("#asking"):
        seen.append(shown(page))
        tap(page, min(seen[-1]))
        settle(page)
    for cards in reversed(seen):
        press(page, "u")
        assert shown(page) == cards


@pytest.mark.usefixtures("quick_reader")
def test_a_leftover_tab_cannot_undo_the_last_voters_ballot(page, url):
    page.goto(url)
    hurry(page, ALPHABETICAL)
    voters = page.request.get(f"{url}/result").json()["outcome"]["voterCount"]
    # As in a tab that was frozen, and has heard nothing.
    page.evaluate("window.onstorage = null")
    other = page.context.new_page()
    other.goto(url)
    tap(other, "Next voter")
    assert number(other) == 1
    with page.expect_event("load"):
        tap(page, "Undo")
    assert number(page) == 1
    assert page.request.get(f"{url}/result").json()["outcome"]["voterCount"] == voters


@pytest.mark.parametrize("size", [(320, 568), (390, 664), (667, 320), (844, 340), (568, 260)])
@pytest.mark.usefixtures("quick_reader")
def test_every_button_is_on_the_screen(page, url, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.goto(url)
    settle(page)
    assert fits(page)
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    assert page.get_by_role("button").count() == 5


@pytest.fixture
def hang_ups():
    """Under nohup, a process that the test starts would ignore them."""
    earlier = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, earlier)


@pytest.mark.usefixtures("hang_ups")
def test_a_hang_up_ends_the_service_and_the_page_says_so_until_a_restart(page):
    with demo() as (process, url):
        page.goto(url)
        hurry(page, ALPHABETICAL)
        with urlopen(f"{url}/poll") as reply:
            service = urlsplit(json.load(reply)["serviceUrl"])
        process.send_signal(signal.SIGHUP)
        assert process.wait() == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((service.hostname, service.port))
    page.mouse.wheel(0, 5000)
    tap(page, "Undo")
    with demo("--port", urlsplit(url).port):
        expect(page.get_by_role("button", name="Try again")).to_be_in_viewport(ratio=1)
        expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
        with page.expect_event("load"):
            tap(page, "Try again")
        assert number(page) == 1


def test_a_poll_with_a_target_is_seen_to_settle(page, url):
    page.goto(f"{url}/settling.html")
    expect(page.locator("#verdict")).to_have_text("Settled", timeout=300_000)
    voters, questions = (
        int(part.split()[0].replace(",", "")) for part in page.inner_text("#count").split(", ")
    )
    assert questions == 5 * voters
    assert float(page.get_attribute("#progress", "value")) >= 0.95
    assert page.locator("#group li").count() == 10
    assert fits(page)


def test_the_simulated_voters_save_about_what_real_ones_do(client):
    create_poll(client)
    rng, prior = random.Random(2), client.get_prior(POLL)
    voters = [prefers(simulated_ranking(rng)) for _ in range(60)]
    asked = [client.rank(one, alternatives=ALTERNATIVES, prior=prior) for one in voters]
    assert 0.03 < 1 - mean(one.questions_answered for one in asked) / log2(factorial(10)) < 0.15


@pytest.mark.usefixtures("quick_reader")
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


def test_a_lost_reply_and_a_double_tap_count_once(page, url):
    # Before the page loads, as one that is open may still get a call past a new route.
    page.route("**/Answer", lambda route: (route.fetch(), route.abort()))
    page.goto(url)
    settle(page)
    page.keyboard.type("11")
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    page.unroute_all(behavior="wait")
    assert number(page) == 2
    expect(page.locator("#problem")).to_be_hidden()


@pytest.mark.usefixtures("quick_reader")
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


def test_a_killed_demo_leaves_no_service():
    with demo() as (process, _):
        children = psutil.Process(process.pid).children()
        process.kill()
    alive = children
    for _ in range(600):
        if not (alive := [one for one in alive if is_running(one)]):
            break
        time.sleep(0.1)
    for one in alive:
        one.terminate()
    assert children
    assert not alive


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
