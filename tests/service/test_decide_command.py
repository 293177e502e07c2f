"""`askless decide` and `askless model`."""

import secrets

import pytest

from askless import Client
from tests.service.charity import charity, large, near
from tests.service.test_command_line import run


@pytest.fixture
def here(embedded):
    with Client(embedded) as client:
        poll = charity(client, secrets.token_hex(6), ann=near, bob=near, cat=large)
    return "--server", embedded, "--poll", poll


def test_a_model_is_shown_stated_and_cleared(here):
    cat = "model", *here, "--voter", "cat"
    learnt = run(*cat)
    assert "Learnt from 20 comparisons" in learnt
    points = "--points", "people", 20, 0, "--points", "people", 500, -30
    shown = run(*cat, *points, "--max", "minutes", 30, "--refuse", "kind", "pantry")
    assert "people, as the voter stated: 20 is worth +0 points; 500 is worth -30 points." in shown
    assert "minutes, as the voter stated: never over 30." in shown
    assert shown == run(*cat)
    assert "'miles' is no attribute" in run(*cat, "--max", "miles", 3, fails=True)
    assert "not a valid float" in run(*cat, "--points", "people", "many", 3, fails=True)
    assert run(*cat, "--clear") == learnt
