"""What a process keeps of voters' models: how it follows erasures, and how much memory it takes."""

import gc
import weakref

import pytest

from askless import Poll
from askless.v1 import poll_pb2 as pb
from askless.v1.decision_pb2 import DecideRequest
from askless.v1.elicitation_pb2 import FitPriorRequest
from askless_service.app.ballots.imports import add_ballots
from askless_service.app.ballots.voters import CROWD
from askless_service.app.polls import state
from askless_service.app.polls.lifecycle import close_poll, create_poll
from askless_service.app.priors.refits import fit_prior
from askless_service.app.results.kept_decisions import decide
from askless_service.app.results.voters import delete_voter
from askless_service.app.runtime.caches import CacheSpec
from askless_service.app.runtime.context import Context
from askless_service.app.runtime.workers import ThreadWorkers
from askless_service.app.voter_models import current
from askless_service.store.location import Location
from tests.service.charity import ATTRIBUTES, CASE, MANUAL, ballot, large, near, recipient


@pytest.fixture
async def context(tmp_path):
    """Nothing refits its polls unasked."""
    context = Context(Location(tmp_path), workers=ThreadWorkers())
    yield context
    await context.close()


@pytest.mark.parametrize(
    ("voters", "fitted", "builds"),
    [(CROWD - 1, True, 2), (CROWD + 2, True, 1), (CROWD + 2, False, 2)],
)
@pytest.mark.parametrize("closed", [False, True])
async def test_an_erased_voter_leaves_the_next_decision_and_a_crowds_other_models_stay(
    context, monkeypatch, voters, fitted, builds, closed
):
    built, build = [], current._build
    monkeypatch.setattr(current, "_build", lambda *given: built.append(1) or build(*given))
    ballots = [ballot(f"v{at}", (near, large)[at % 2], answers=2) for at in range(voters)]
    await create_poll(context, pb.CreatePollRequest(poll=Poll(id="p", attributes=ATTRIBUTES)))
    await add_ballots(context, pb.AddBallotsRequest(poll_id="p", ballots=ballots))
    if fitted:
        await fit_prior(context, FitPriorRequest(poll_id="p"))
    if closed:
        await close_poll(context, pb.ClosePollRequest(poll_id="p"))
    request = DecideRequest(poll_id="p", alternatives=CASE, explain=True)
    before = await decide(context, request)

    for voter_id in ("v0", "v1"):
        await delete_voter(context, pb.DeleteVoterRequest(poll_id="p", voter_id=voter_id))
    after = await decide(context, request)
    others = {one.voter_id: one for one in before.predictions if one.voter_id not in ("v0", "v1")}
    named = {one.voter_id: one for one in after.predictions if one.voter_id}
    assert named.keys() == others.keys()
    assert after.outcome.voter_count == voters - 2 * (not closed)
    # Only a crowd's stored prior serves on. Any other fit that the two had shaped is made again.
    assert (len(built), after.prior_version) == (builds, 2 - builds)
    if builds == 1:
        assert all(named[id_].ranking == others[id_].ranking for id_ in named)


async def test_cached_models_are_charged_for_the_polls_that_they_keep_alive(context, monkeypatch):
    monkeypatch.setattr(current, "_SLOTS", CacheSpec(mebibytes=4))
    monkeypatch.setattr(state, "_DEFINITIONS", CacheSpec(mebibytes=1))
    alternatives, rosters = [recipient(str(at), 10, 60) for at in range(100)], []
    for one in alternatives:
        one.label = "x" * 4000
    for poll_id in "abcdefgh":
        poll = Poll(id=poll_id, alternatives=alternatives, attributes=ATTRIBUTES, refit=MANUAL)
        await create_poll(context, pb.CreatePollRequest(poll=poll))
        added = pb.AddBallotsRequest(poll_id=poll_id, ballots=[ballot("ann", near, answers=1)])
        await add_ballots(context, added)
        await decide(context, DecideRequest(poll_id=poll_id, alternatives=CASE))
        rosters.append(weakref.ref((await state.open_poll(context, poll_id))[0].roster))
    gc.collect()
    # Each counts as 1.3 MB.
    assert sum(roster() is not None for roster in rosters) <= 3
