"""Calls of every RPC, with requests, replies or stored records as large as the limits allow."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import grpc
import numpy as np

from askless import Alternative, AsklessError, Attribute, Ballot, Client, Ranking, Refit
from askless.v1 import elicitation_pb2, poll_pb2, prior_pb2
from benchmarks import calls, crowd
from benchmarks.ways import WayClient

_MANUAL = Refit(mode="REFIT_MODE_MANUAL")
# With these, 5,000 alternatives nearly fill a request.
_NAMES = [f"the attribute {number:03}" for number in range(200)]
_ATTRIBUTES = [Attribute(name=name, min=0, max=1) for name in _NAMES]

Case = tuple[str, Callable[[], object]]


def wordy(count: int, label_bytes: int = 4000) -> list[Alternative]:
    return [Alternative(id=str(at), label="x" * label_bytes) for at in range(count)]


def _described(count: int, prefix: str = "") -> list[Alternative]:
    rows = enumerate(np.random.default_rng(0).random((count, len(_NAMES))).round(3).tolist())
    return [
        Alternative(id=f"{prefix}{at}", numbers=dict(zip(_NAMES, row, strict=True)))
        for at, row in rows
    ]


def _ranked(ids: list[str], **fields: Any) -> Ballot:
    return Ballot(rankings=[Ranking(alternative_ids=ids, unranked="UNRANKED_UNKNOWN")], **fields)


def _ballots(count: int, voter_id: Callable[[int], str]) -> list[Ballot]:
    orders = enumerate(crowd.rankings(count, 0))
    return [_ranked(order, voter_id=voter_id(at)) for at, order in orders]


def session(client: Client, *arguments: Any, answers: int = 3, **options: Any) -> str:
    """The id of a session that was taken through every call, and is done."""
    now = client.start_session(*arguments, **options).session
    while now.query.alternatives and now.questions_answered < answers:
        now = client.answer(now, min(one.id for one in now.query.alternatives))
    now = client.undo(now)
    now = client.finish_session(client.answer(now, now.query.alternatives[0].id))
    return client.next_query(now.id).id


def _refused(call: Callable[..., object], *arguments: Any, **options: Any) -> None:
    try:
        call(*arguments, **options)
    except AsklessError as error:
        if error.code != grpc.StatusCode.INVALID_ARGUMENT:
            raise
    else:
        raise AssertionError("The call was not refused.")


def _backup(client: Client, poll_id: str) -> Iterator[bytes]:
    token = None
    while token != "":
        page = client.call(poll_pb2.ExportPollRequest(poll_id=poll_id, page_token=token))
        token = page.next_page_token
        yield page.data


def _restore(client: Client, poll_id: str) -> None:
    for number, data in enumerate(islice(_backup(client, poll_id), 3)):
        name = {"poll_id": f"{poll_id} again", "request_id": "r"}
        client.call(poll_pb2.RestorePollRequest(**name, page=number, data=data))


def polls(client: Client) -> Iterator[Case]:
    labelled, subset = wordy(5000), {"subset_size": 500}
    yield "CreatePoll, 4,999 labels of 4 KB", partial(client.create_poll, "wordy", labelled[1:])
    yield "AddAlternatives", partial(client.add_alternatives, "wordy", labelled[:1])
    yield "A session of 500 of them", partial(session, client, "wordy", settings=subset)
    yield "GetPoll", partial(client.get_poll, "wordy")
    yield "UpdatePoll", partial(client.update_poll, "wordy", title="Another")
    yield "ClosePoll", partial(client.close_poll, "wordy")
    yield "ExportPoll and RestorePoll", partial(_restore, client, "wordy")
    create = partial(client.create_poll, attributes=_ATTRIBUTES, refit=_MANUAL)
    yield "CreatePoll, 5,000 of 200 attributes", partial(create, "described", _described(5000))
    yield "A session of 500 of those", partial(session, client, "described", settings=subset)
    for number in range(1000):
        client.create_poll(f"poll {number}", wordy(1000, 1000) if number < 30 else ["a", "b"])
    yield "ListPolls of 1,000, some of them large", client.list_polls


def ballots(client: Client) -> Iterator[Case]:
    client.create_poll("poll", crowd.IDS, refit=_MANUAL, ballot_mode="BALLOT_MODE_ACCUMULATE")
    anonymous, named = _ballots(10_000, lambda _: ""), _ballots(100_000, str)
    add = poll_pb2.AddBallotsRequest(poll_id="poll", ballots=anonymous)
    yield "AddBallots, 10,000", partial(client.call, add)
    yield "An import of 100,000 named voters", partial(client.add_ballots, "poll", named)
    client.add_ballots("poll", _ballots(4000, lambda _: "busy"))
    yield "GetVoter with 4,000 ballots", partial(client.get_voter, "poll", "busy")
    yield "A session of that voter", partial(session, client, "poll", "busy")
    for kind in ("Ballots", "Sessions", "Voters", "Events"):
        request = getattr(poll_pb2, f"List{kind}Request")(poll_id="poll", page_size=10_000)
        yield f"List{kind}, the largest page", partial(client.call, request)
    yield "ExportPoll and RestorePoll of ballots", partial(_restore, client, "poll")
    yield "DeleteVoter with 4,000 ballots", partial(client.delete_voter, "poll", "busy")
    fit = elicitation_pb2.FitPriorRequest(
        alternatives=[Alternative(id=id_) for id_ in crowd.IDS],
        ballots=named,
        family="PRIOR_FAMILY_PLACKETT_LUCE",
    )
    yield "FitPrior, 100,000 ballots sent along", partial(client.call, fit)
    yield "DeletePoll", partial(client.delete_poll, "poll")


def long_lists(client: Client) -> Iterator[Case]:
    ids, rng = [f"{number:0256}" for number in range(5000)], np.random.default_rng(0)
    client.create_poll("long", ids, refit=_MANUAL)
    drawn = [[ids[at] for at in rng.permutation(len(ids))[:50]] for _ in range(200)]
    cast = [_ranked(one, voter_id=str(at), tags={"g": str(at % 4)}) for at, one in enumerate(drawn)]
    client.add_ballots("long", cast)
    tally = partial(client.tally, "long", group_by="g")
    yield "Tally, 5,000 ids of 256 bytes in 4 groups", tally
    yield "The same again", tally
    yield "FitPrior of that poll", partial(client.fit_prior, "long")
    yield "GetPrior", partial(client.get_prior, "long")
    yield "GetVoter, with 5,000 utilities", partial(client.get_voter, "long", "0")
    subset = {"subset_size": 500}
    yield "A session under that prior", partial(session, client, "long", "0", settings=subset)
    client.update_poll("long", target={"top_k": 10})
    visit = partial(session, client, "long", "1", settings={"goal": {"max_questions": 2000}})
    yield "A visit, with a target among the 5,000", partial(visit, answers=50)


def sessions(client: Client) -> Iterator[Case]:
    rank = partial(session, client, alternatives=wordy(500))
    yield "A session of 500 labels of 4 KB", rank
    whole = partial(session, client, alternatives=wordy(500, 1), answers=4000)
    yield "All the answers that rank 500", whole
    careful = {"tolerate_mistakes": True, "choices_per_question": 6}
    yield "Six at a time, with mistakes", partial(rank, settings=careful, answers=30)
    ids = [str(number) for number in range(100_000)]
    prior = prior_pb2.Prior(alternative_ids=ids, plackett_luce={"weights": [1.0] * len(ids)})
    yield "A stated prior over 100,000", partial(rank, prior=prior)
    yield "DeleteSession", partial(client.delete_session, rank(prior=prior))
    client.create_poll("attributes", attributes=_ATTRIBUTES, refit=_MANUAL)
    own = partial(session, client, "attributes", "ann")
    yield "500 new alternatives of 200 attributes", partial(own, alternatives=_described(500))
    yield "Made-up profiles of 200 attributes", own
    yield "GetVoter, with that model", partial(client.get_voter, "attributes", "ann")
    for voter in range(10):
        session(client, "attributes", str(voter))
    yield "FitPrior of 11 such voters", partial(client.fit_prior, "attributes")
    yield "GetPrior, with the average voter", partial(client.get_prior, "attributes")
    yield "Made-up profiles under that prior", own
    effects = {name: {at / 100: at for at in range(100)} for name in _NAMES}
    state = partial(client.set_voter_model, "attributes", "ann", effects)
    yield "SetVoterModel, 200 effects of 100 numbers", state
    client.create_poll("abandoned", crowd.IDS)
    start = partial(client.start_session, "abandoned")
    yield "8,000 open sessions, which fill their cache", lambda: [start() for _ in range(8000)]
    swollen = Alternative(id="a", categories=dict.fromkeys(ids, "x" * 310))
    yield "32 MB in `categories`, refused", partial(_refused, rank, alternatives=[swollen])


def decisions(client: Client) -> Iterator[Case]:
    calls.electorate(client, 2000)
    case = calls.described(np.random.default_rng(0).random((500, 10)).round(3))
    decide, half = partial(client.decide, "voters"), {f"voter {at}": 1 for at in range(1000)}
    yield "Decide, 2,000 voters and 500 alternatives", partial(decide, case)
    yield "Explained, in 5,000,000 numbers", partial(decide, case, weights=half, explain=True)
    yield "Kept, with 1,000,000 places", partial(decide, case, decision_id="kept")
    yield "GetDecision", partial(client.get_decision, "voters", "kept")
    yield "Its recount", partial(client.get_decision, "voters", "kept", recount=True, keep_as="2")
    everyone = {f"voter {at}": 1 for at in range(1_000_000)}
    yield "An electorate of 1,000,000", partial(decide, case[:5], weights=everyone)
    many = dict(islice(everyone.items(), 70_000))
    asked = partial(decide, case[:100], weights=many, decision_id="asked", confidence=0.9)
    yield "Kept, with 70,000 names and whom to ask", asked
    ask = partial(client.rank, lambda query: query.alternatives[0].id, "voters")
    yield "A session for that decision", partial(ask, "voter 0", decision_id="asked")
    overrides = [ask("voter 1", alternatives=case[:2]).id] * 10_000
    yield "10,000 overrides, refused", partial(_refused, decide, case[:2], overrides=overrides)
    yield "ListDecisions", partial(client.list_decisions, "voters")
    yield "DeleteVoter, from those decisions", partial(client.delete_voter, "voters", "voter 2")


def streams(client: WayClient) -> Iterator[Case]:
    started = [client.start_session(alternatives=wordy(500)).session for _ in range(64)]
    first, *more = (
        elicitation_pb2.AnswerRequest(session_id=one.id, query_id=one.query.id, tie=True)
        for one in started
    )

    def send(more: list[elicitation_pb2.AnswerRequest], *, refused: bool) -> None:
        reply = client.stream(elicitation_pb2.StreamAnswersRequest(answer=first, more=more))
        assert reply.HasField("refusal") == refused

    yield "StreamAnswers, 64 at once in sessions of 2 MB", partial(send, more, refused=False)
    empty = [elicitation_pb2.AnswerRequest()] * 250_000
    yield "250,000 at once, refused", partial(send, empty, refused=True)


def all_sizes(client: Client) -> Iterator[Case]:
    """A call moves to a thread or a worker at some size, so the worst may lie just below that."""

    def each(call: Callable[[int], object], most: int) -> Callable[[], object]:
        return lambda: [
            call(size) for size in np.geomspace(most / 64, most, 13, dtype=int).tolist()
        ]

    def vote(size: int) -> None:
        client.create_poll(poll_id := f"of {size}", ["a", "b"], refit=_MANUAL)
        for voter_id in (lambda _: "", str, lambda _: "ann"):
            client.add_ballots(
                poll_id, [_ranked(["a", "b"], voter_id=voter_id(at)) for at in range(size)]
            )
        client.call(poll_pb2.ListBallotsRequest(poll_id=poll_id, page_size=size))
        client.call(poll_pb2.ListVotersRequest(poll_id=poll_id, page_size=size))
        client.get_voter(poll_id, "ann")
        _restore(client, poll_id)
        client.delete_voter(poll_id, "ann")

    def define(size: int) -> None:
        client.create_poll(poll_id := f"with {size}", wordy(size, 1))
        client.update_poll(poll_id, title="Another")
        client.add_ballots(poll_id, [_ranked(["0", "1"])])
        client.tally(poll_id)

    def state(size: int) -> None:
        ids = [str(number) for number in range(size)]
        session(client, alternatives=ids[:9], prior=prior_pb2.Prior(alternative_ids=ids))

    def decide(size: int) -> None:
        voters = {f"voter {at}": 1 for at in range(64 * size)}
        case = calls.described(np.random.default_rng(0).random((size // 8 + 1, 10)))
        client.decide("voters", case[:2], weights=voters, decision_id=f"names {size}")
        client.decide("voters", case, explain=True, decision_id=f"places {size}")
        for decision_id in (f"names {size}", f"places {size}"):
            client.get_decision("voters", decision_id)

    yield "Up to 8,000 ballots: added, listed, backed up and erased", each(vote, 8000)
    yield "Polls of up to 5,000 short ids", each(define, 5000)
    yield "Stated priors over up to 100,000", each(state, 100_000)
    calls.electorate(client, 100)
    yield "Decisions of up to 51,200 names or 100 alternatives", each(decide, 800)
    client.delete_poll("voters")


GROUPS = polls, ballots, long_lists, sessions, streams, all_sizes, decisions
