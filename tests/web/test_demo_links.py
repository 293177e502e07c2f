"""`askless demo --poll`: a real poll, opened from voters' links, in Chromium."""

import socket
from contextlib import contextmanager
from subprocess import STDOUT

import pytest
from playwright.sync_api import expect

from askless import Alternative, Attribute, Client, Goal, Settings
from askless_service.demo.links import obstacle
from tests.client.relay import Relay
from tests.service.voters import counted
from tests.web.harness import KEY, running, web_service
from tests.web.voting_page import fits, number, settle, shown, tap


@pytest.fixture(scope="module")
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def service(port):
    with web_service("--api-key", KEY, "--cors-origin", f"http://127.0.0.1:{port}") as started:
        yield started


@pytest.fixture
def flags(service, poll_id):
    return "demo", "--server", service.address, "--api-key", KEY, "--poll", poll_id


@pytest.fixture
def links(flags, service, port):
    @contextmanager
    def links(*voters):
        named = [f"--voter={voter}" for voter in voters]
        with running(*flags, "--port", port, "--service-url", service.url, *named) as process:
            yield [process.stdout.readline().split()[-1] for _ in voters]

    return links


def test_each_link_is_one_voters_and_holds_only_their_token(page, client, poll_id, links, service):
    title, labels = "<b>Lunch</b>", ["<img src=x>", "w" * 200]
    alternatives = [Alternative(id=id_, label=one) for id_, one in zip("ab", labels, strict=True)]
    client.create_poll(poll_id, alternatives, title=title)
    with links("ann", "bob") as (ann, bob):
        url, token = ann.split("#")
        with Client(service.address, key=token) as app:
            assert app.next_query("").id == client.get_voter(poll_id, "ann").sessions[0].id
        page.goto(ann)
        assert sorted(shown(page)) == labels
        assert page.inner_text("#title") == title
        assert fits(page)
        tap(page, labels[0])
        expect(page.locator("#own span")).to_have_text(labels)
        assert page.get_by_role("button").all_inner_texts()[0].startswith("Undo")
        assert page.get_by_role("button").count() == 1
        assert page.request.get(f"{url}result").status == 404
        assert page.request.post(f"{url}session").status == 404
        with page.expect_event("load"):
            page.goto(bob)
        tap(page, labels[1])
        settle(page)
        assert counted(client, poll_id) == ["ab", "ba"]
        client.close_poll(poll_id)
        tap(page, "Undo")
        expect(page.get_by_role("alert")).to_contain_text("is closed")
        for wrong in (ann[:-4], url):
            page.goto("about:blank")
            page.goto(wrong)
            expect(page.get_by_role("alert")).to_contain_text("needs a valid link")
    with links("ann") as again:
        assert again == [ann]


def test_best_and_worst_of_several_and_then_a_review(page, client, poll_id, links):
    settings = Settings(choices_per_question=3, ask_worst=True, require_review=True)
    client.create_poll(poll_id, ["one", "two", "three"], settings=settings)
    with links("ann") as [link]:
        page.goto(link)
        for name in ("three", "Undo", "one", "three"):
            tap(page, name)
        expect(page.locator("#own span")).to_have_text(["one", "two", "three"])
        assert not counted(client, poll_id)
        tap(page, "Cast my ballot")
        expect(page.locator("#headline")).to_have_text("Ranked in 1 question")
        assert counted(client, poll_id) == ["onetwothree"]


def test_profiles_show_their_attributes_and_end_with_no_ranking(page, client, poll_id, links):
    year, settings = Attribute(name="built", min=1950, max=2020), {"goal": Goal(max_questions=1)}
    client.create_poll(poll_id, attributes=[year], settings=settings)
    with links("ann") as [link]:
        page.goto(link)
        assert number(page) == 1
        assert "," not in page.inner_text(".choice small")
        page.get_by_role("button", name="built").first.tap()
        expect(page.locator("#caveat")).to_contain_text("Thank you")
        assert client.get_poll(poll_id).ballot_count == 1


def test_a_service_that_would_refuse_the_page_is_named(client, poll_id, flags, service, port):
    client.create_poll(poll_id, ["a", "b"])
    more = "--port", port, "--service-url", service.url, "--page-url", "https://vote.example.org/a"
    with running(*flags, *more, stderr=STDOUT) as process:
        assert "with --cors-origin https://vote.example.org." in process.stdout.read()


def test_no_proxy_is_asked_whether_a_service_on_this_machine_takes_the_page(
    service, port, monkeypatch
):
    with Relay(service.url) as proxy:
        monkeypatch.setenv("http_proxy", f"http://{proxy.address}")
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.delenv("NO_PROXY", raising=False)
        assert obstacle(f"http://127.0.0.1:{port}", service.url) == ""
        assert not proxy.sent
