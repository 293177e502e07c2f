"""Renews the docs' pictures of the demo and the report. Needs Chromium.

python -m benchmarks.screenshots
"""

import random
import shutil
import threading
from base64 import b64encode
from functools import partial
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

import askless
from askless_service.demo.backend import Backend
from askless_service.demo.holidays import ALTERNATIVES, TITLE, simulated_ranking
from askless_service.demo.made_up import made_up_service
from askless_service.report.page import report_page

_FOLDER = Path(__file__).parents[1] / "docs/img"


def _phone_screens(page: Page, url: str) -> list[bytes]:
    """A question, the voter's result, and a poll with a target once it has settled."""
    ranking, screens = simulated_ranking(random.Random(3)), []
    page.goto(url)
    while page.wait_for_selector("main[aria-busy=false]") and page.is_visible("#asking"):
        if page.inner_text("#count").startswith("Question 7 "):
            screens.append(page.screenshot())
        shown = page.locator(".choice:visible span").all_inner_texts()
        page.get_by_role("button", name=min(shown, key=ranking.index)).tap()
    screens.append(page.screenshot())
    page.goto(f"{url}/settling.html")
    page.get_by_text("Settled", exact=True).wait_for(timeout=600_000)
    return [*screens, page.screenshot(animations="disabled")]


def _demo(browser: Browser) -> None:
    with Backend("127.0.0.1", 0) as backend, made_up_service(backend) as (service_url, routes):
        threading.Thread(target=backend.serve, args=(service_url, TITLE, routes)).start()
        try:
            phone = browser.new_page(viewport={"width": 375, "height": 720}, has_touch=True)
            screens = _phone_screens(phone, backend.url)
        finally:
            backend.shutdown()
    page = browser.new_page(viewport={"width": 900, "height": 557})
    images = "".join(
        f'<img width=290 src="data:image/png;base64,{b64encode(one).decode()}">' for one in screens
    )
    page.set_content(f'<body style="margin: 0; display: flex; gap: 15px">{images}')
    page.screenshot(path=_FOLDER / "demo.png")


def _choose(ranking: list[str], query: askless.Query) -> str:
    return min((one.id for one in query.alternatives), key=ranking.index)


def _report(browser: Browser) -> None:
    rng, page = random.Random(1), browser.new_page(viewport={"width": 860, "height": 1040})
    with askless.local() as client:
        client.create_poll("holidays", ALTERNATIVES, title=TITLE, target={"top_k": 1})
        for _ in range(100):
            client.rank(partial(_choose, simulated_ranking(rng)), "holidays")
        page.set_content(report_page(client, "holidays"))
    page.screenshot(path=_FOLDER / "report.png")


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        _demo(browser)
        _report(browser)


if __name__ == "__main__":
    main()
