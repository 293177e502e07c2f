"""Fits of a census that is too large to hold, against those of the same ballots held whole."""

from dataclasses import replace

import numpy as np
import pytest

from askless.v1 import elicitation_pb2 as pb
from askless.v1 import prior_pb2
from askless_service.app.priors import fits, samples
from askless_service.engine import statements as say
from askless_service.engine.fitting.luce import large
from askless_service.engine.profile import Profile
from tests.engine.test_census import mixed_ballots

IDS = list("dafcbe")
LUCE = pb.FitPriorRequest(family=prior_pb2.PRIOR_FAMILY_PLACKETT_LUCE, standard_errors=True)
MALLOWS = pb.FitPriorRequest(family=prior_pb2.PRIOR_FAMILY_MALLOWS)


def rankings(count, size=6):
    utilities = np.linspace(1, 0, size) + np.random.default_rng(0).gumbel(size=(count, size))
    return Profile.of_rankings(size, np.argsort(-utilities))


def fitted(request, ballots, ids=IDS):
    """The fit, which must be the same for the ballots in another order and other bundles."""
    rows = np.repeat(np.arange(len(ballots)), ballots.counts.astype(int))
    apart = ballots.take(np.random.default_rng(1).permutation(rows), np.ones(len(rows)))
    found = fits.fit_profile(request, ids, ballots)
    assert fits.fit_profile(request, ids, apart) == found
    return found


def assert_streamed_is_whole(ballots, ids, monkeypatch):
    whole = fits.fit_profile(LUCE, ids, ballots)
    monkeypatch.setattr(large, "_MOST_TOKENS", 1500)
    monkeypatch.setattr(large, "_BATCH_TOKENS", 2000)
    assert samples.read_profile(ballots, ids, LUCE.family).stream
    found = fitted(LUCE, ballots, ids)
    for name in ("weights", "standard_errors"):
        own, expected = (getattr(one.prior.plackett_luce, name)[:] for one in (found, whole))
        assert own == pytest.approx(expected, rel=1e-6)
    assert found.log_likelihood == pytest.approx(whole.log_likelihood)
    assert (found.converged, found.ballots_used) == (True, whole.ballots_used)
    assert found.degeneracy == whole.degeneracy
    return found


def test_a_streamed_plackett_luce_fit_is_exact(monkeypatch):
    ballots = mixed_ballots(150, 0).followed_by(rankings(1500))
    assert_streamed_is_whole(ballots, IDS, monkeypatch)


def test_a_streamed_fit_knows_who_seldom_wins_from_who_never_does(monkeypatch):
    seldom, never, absent = 6, 7, 8
    ballots = rankings(1500)
    orders = np.pad(ballots.tokens.reshape(-1, 6) >> say.LINK_BITS, ((0, 0), (0, 2)))
    orders[:, 6:] = seldom, never
    ballots = replace(Profile.of_rankings(8, orders), size=9)
    ballots = ballots.followed_by(Profile.of(9, [say.order([seldom, 0])]))
    ids = [*IDS, "seldom", "never", "absent"]
    found = assert_streamed_is_whole(ballots, ids, monkeypatch).degeneracy
    assert (found.never_win_ids, found.never_appear_ids) == ([ids[never]], [ids[absent]])


def test_a_sample_of_partial_orders_claims_no_more_than_it_is_worth(monkeypatch):
    ballots = mixed_ballots(1500, 0)
    whole = fits.fit_profile(LUCE, IDS, ballots)
    monkeypatch.setattr(large, "_MOST_JOINT", 40)
    found = fitted(LUCE, ballots)
    assert (found.converged, found.ballots_used) == (False, whole.ballots_used)
    own, exact = found.prior.plackett_luce, whole.prior.plackett_luce
    assert min(own.standard_errors) > 2 * max(exact.standard_errors)
    errors = np.log(np.divide(own.weights, exact.weights))
    assert (np.abs(errors - errors.mean()) < 3 * np.array(own.standard_errors)).all()
    assert found.log_likelihood == pytest.approx(whole.log_likelihood, rel=0.2)


@pytest.mark.parametrize("loose", [False, True])
def test_a_pooled_mallows_fit_is_that_of_all_the_ballots(loose, monkeypatch):
    ends = [say.tiers([[0, 1, 2], [3, 4, 5]]), say.order([4, 1]) + say.rest(6), []]
    ballots = rankings(1500).followed_by(mixed_ballots(60, 0) if loose else Profile.of(6, ends))
    whole = fits.fit_profile(MALLOWS, IDS, ballots)
    monkeypatch.setattr(samples, "_MOST_HELD", 50)
    assert samples.read_profile(ballots, IDS, MALLOWS.family).pool
    found = fitted(MALLOWS, ballots)
    assert found.prior.mallows.phi == pytest.approx(
        whole.prior.mallows.phi, rel=1e-3 if loose else 1e-9
    )
    assert found.log_likelihood == pytest.approx(whole.log_likelihood, rel=1e-3 if loose else 1e-9)
    found.prior.mallows.phi = whole.prior.mallows.phi
    assert (found.prior, found.converged, found.ballots_used) == (
        whole.prior,
        True,
        whole.ballots_used,
    )


def test_a_mixture_from_a_sample_says_so_and_finds_no_camps_in_its_copies(monkeypatch):
    monkeypatch.setattr(samples, "_MOST_TOKENS", 3000)
    ballots, request = rankings(3000, 9), pb.FitPriorRequest(family="PRIOR_FAMILY_MALLOWS_MIXTURE")
    found = fits.fit_profile(
        request, list("abcdefghi"), replace(ballots, counts=np.full(3000, 1000.0))
    )
    assert (found.converged, found.ballots_used) == (False, 3_000_000)
    assert len(found.prior.mallows_mixture.components) <= 3
