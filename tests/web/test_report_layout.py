"""The report on a phone and on paper, with long labels in several scripts."""

import random
import re
import subprocess
from itertools import combinations

import pytest

from askless import Refit
from tests.service.voters import ranked
from tests.web.harness import need
from tests.web.report_page import cells

MANUAL = Refit(mode="REFIT_MODE_MANUAL")


LABELS = [
    "東京スカイツリーと浅草寺をめぐる一日観光ツアー（昼食付き）",
    "WWW MUNICIPAL WASTEWATER MANAGEMENT WORKS",
    "京都の紅葉",
    "חוף הים של תל אביב",
    "ים המלח",
    *(f"Candidate {at} of a rather long list" for at in range(35)),
]


@pytest.fixture
def large(client, poll_id):
    """Millions of voters. Those who like one of the first three labels dislike the next two."""
    rng, leanings = random.Random(4), [1, 1, 1, -2, -2] + [0] * 35

    def ballot():
        taste = rng.gauss(0, 1)
        worth = [taste * one - at / 5 + rng.gauss(0, 1) for at, one in enumerate(leanings)]
        order = [label for _, label in sorted(zip(worth, LABELS, strict=True), reverse=True)]
        return ranked(order, count=20_001)

    client.create_poll(poll_id, LABELS, refit=MANUAL)
    client.add_ballots(poll_id, [ballot() for _ in range(80)])


def test_a_phone_shows_whole_labels_in_their_order_and_the_uncertainty(large, report, page):
    report()
    assert set(LABELS[:5]) < set(page.locator(".map bdi").all_inner_texts())
    boxes = [one.bounding_box() for one in page.locator("svg .name").all()]
    for a, b in combinations(boxes, 2):
        assert any(
            a[at] + a[size] <= b[at] + 1 or b[at] + b[size] <= a[at] + 1
            for at, size in (("x", "width"), ("y", "height"))
        )
    hebrew = page.locator(".pairs li").first.locator("bdi")
    assert set(hebrew.all_inner_texts()) == set(LABELS[3:5])
    assert hebrew.first.bounding_box()["x"] < hebrew.last.bounding_box()["x"]
    for width in (320, 390):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.locator(".scrolls").first.evaluate("box => box.scrollWidth <= box.clientWidth")
    assert page.locator(".result tbody tr:visible").count() == 25
    page.get_by_label("Show all 40").check()
    assert page.locator(".result tbody tr:visible").count() == 40
    assert "light-dark" not in page.content()


def test_print_loses_no_number_and_starts_on_the_first_page(large, report, page, tmp_path):
    page.emulate_media(color_scheme="dark")
    report("--rule", "instant-runoff")
    page.pdf(path=(path := tmp_path / "report.pdf"), format="A4")
    command = [need("pdftotext"), "-layout", path, "-"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Chance to win" in printed.partition("\f")[0]
    page.emulate_media(media="print")
    assert page.locator(".result tbody tr:visible").count() == 40
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(29, 27, 46)"
    for row in cells(page, "matrix") + cells(page, "rounds") + cells(page, "result"):
        figures = [re.escape(cell.split()[0]) for cell in row if cell]
        assert re.search(r"\s+".join(figures), printed), row
