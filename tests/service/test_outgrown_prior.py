"""Decide, once more voters have come than the prior was fitted on."""

import random

import pytest

from askless import Refit
from tests.service.test_virtual_democracy import ATTRIBUTES, CASE, imported, lavish, thrifty


def test_win_probabilities_are_those_of_a_fresh_fit(client, poll_id):
    """The late voters answered once each, so their models lean on the early voters' taste."""
    rng = random.Random(0)
    client.create_poll(poll_id, attributes=ATTRIBUTES, refit=Refit(mode="REFIT_MODE_MANUAL"))
    client.add_ballots(poll_id, [imported(f"early {n}", thrifty, rng) for n in range(30)])
    client.fit_prior(poll_id)
    late = [imported(f"late {n}", lavish, rng) for n in range(200)]
    for ballot in late:
        del ballot.choices[1:]
    client.add_ballots(poll_id, late)
    stale = client.decide(poll_id, CASE)
    client.fit_prior(poll_id)
    fresh = client.decide(poll_id, CASE)
    assert (stale.prior_version, fresh.prior_version) == (1, 2)
    assert (stale.outcome.winner_ids, fresh.outcome.winner_ids) == (["a"], ["c"])
    expected = dict(fresh.outcome.win_probabilities)
    assert dict(stale.outcome.win_probabilities) == pytest.approx(expected, abs=0.01)
