import re
import secrets

import pytest
from click.testing import CliRunner

from askless import Client
from askless_service.cli.main import askless
from tests.web.harness import KEY, ORIGIN, need, web_service


@pytest.fixture(scope="session")
def service():
    with web_service("--api-key", KEY, "--session-key", "web", "--cors-origin", ORIGIN) as running:
        yield running


@pytest.fixture
def client(service):
    with Client(service.address, key=KEY) as client:
        yield client


@pytest.fixture
def poll_id():
    return secrets.token_hex(4)


@pytest.fixture
def started(client, poll_id):
    client.create_poll(poll_id, list("abcde"))
    return client.start_session(poll_id)


# Playwright keeps an event loop running, which must be gone before any asyncio test starts.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = need("chromium")
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=program))
        browser.close()


@pytest.fixture
def page(browser):
    """A phone's screen. The test fails if a script does."""
    from playwright.sync_api import expect

    expect.set_options(timeout=90_000)
    with browser.new_context(viewport={"width": 375, "height": 667}, has_touch=True) as context:
        context.set_default_timeout(90_000)
        errors = []
        context.on("weberror", lambda failure: errors.append(failure.error))
        yield context.new_page()
        assert not errors


@pytest.fixture
def quick_reader(page):
    """Spares a test the voting page's pause after each screen, which has tests of its own."""

    def without_pause(route):
        script, found = re.subn(r"READING_MS = \d+", "READING_MS = 0", route.fetch().text())
        assert found
        route.fulfill(body=script, content_type="text/javascript")

    page.context.route("**/input.js", without_pause)


@pytest.fixture
def run_report(service, poll_id):
    flags = ["report", "--server", service.address, "--api-key", KEY, "--poll", poll_id]
    return lambda *more: CliRunner().invoke(askless, [*flags, *more], catch_exceptions=False)


@pytest.fixture
def report(run_report, page, tmp_path):
    """Opens the poll's report, and returns the text of its sections by their titles."""

    def report(*flags):
        result = run_report("-o", str(path := tmp_path / "report.html"), *flags)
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
