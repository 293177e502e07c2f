"""A backup is a file, which anything may have altered. The engine's kernels trust their input."""

import math
import random

import pytest

from askless import Alternative, Attribute, Client, Goal, Prior, Refit, Reply, Settings
from askless.v1 import poll_pb2 as polls
from askless_service.app import records
from askless_service.app.records.records_pb2 import BackupPage, Entry, StoredPrior
from askless_service.engine import statements as say
from tests.service.voters import complete, ids, prefers, ranked, refused, spelt


@pytest.fixture(scope="module")
def client(embedded):
    with Client(embedded) as client:
        yield client


def export(client, poll_id, token=""):
    return client.call(polls.ExportPollRequest(poll_id=poll_id, page_token=token))


def restore(client, poll_id, data, page=0):
    client.call(polls.RestorePollRequest(poll_id=poll_id, request_id="r", page=page, data=data))


@pytest.fixture(scope="module")
def backup(client):
    """One page, with a prior, added ballots, and sessions of each kind."""
    sizes = [Alternative(id=id_, numbers={"size": at}) for at, id_ in enumerate("abcdef")]
    for alternative in sizes:
        alternative.categories["kind"] = "x"
    attributes = [Attribute(name="size"), Attribute(name="kind", categories=["x", "y"])]
    manual = Refit(mode="REFIT_MODE_MANUAL")
    client.create_poll("whole", sizes, attributes=attributes, refit=manual)
    client.add_ballots("whole", [ranked("abcdef", count=20), ranked("fedcba", voter_id="added")])
    client.fit_prior("whole")
    client.rank(prefers("abcdef"), "whole", "done", settings=Settings(goal=Goal(top_k=2)))
    new = Alternative(id="g", numbers={"size": 9}, categories={"kind": "y"})
    stated = Prior(mallows={"reference": list("abcdef"), "phi": 0.5})
    for voter_id, fields in {
        "some": {"alternatives": ["b", "d", new]},
        "sorting": {"settings": Settings(strategy="STRATEGY_INSERTION"), "prior": stated},
    }.items():
        session = client.start_session("whole", voter_id, **fields).session
        client.answer(session, prefers("abcdefg")(session.query))
    data = export(client, "whole").data
    client.delete_poll("whole")
    return data


class Parts:
    """A page's records by name, to alter and put together again."""

    def __init__(self, data):
        self.page, self.parsed = records.decode(BackupPage, data), {}
        self.head, self.definition = self.page.head, self.page.definition
        kinds = {records.ENTRY: Entry, records.PRIOR: StoredPrior, records.STATED_PRIOR: Prior}
        for record in self.page.records:
            if kind := kinds.get(record.key[:1]):
                self.parsed[record.key] = message = records.decode(kind, record.value)
                if kind is Entry:
                    name = message.ballots[0].voter_id or "anonymous"
                    setattr(self, name, message.ballots[0])
                    setattr(self, f"{name}_session", message.session)
                else:
                    setattr(self, "fitted" if kind is StoredPrior else "stated", message)

    def altered(self, path, value):
        *parents, field = path.split(".")
        message = self
        for name in parents:
            message = message[int(name)] if name.isdigit() else getattr(message, name)
        message.ClearField(field)
        message.MergeFrom(type(message)(**{field: value}))
        for record in self.page.records:
            if record.key in self.parsed:
                record.value = records.encode(self.parsed[record.key])
        return records.encode(self.page)


ALTERATIONS = [
    ("anonymous.offered", 801),
    ("anonymous.statements", say.order([0, 800])),
    ("anonymous.statements", say.order([0, 1, 0])),
    ("anonymous.statements", say.worse([0, 1])),
    ("anonymous.statements", say.rest(6)),
    ("anonymous.statements", [*say.order([0]), 15]),
    ("anonymous.statements", say.order([0]) + say.rest(6) + say.rest(6)),
    ("anonymous.reviewed", say.order([0]) + say.rest(7)),
    ("anonymous.reviewed", say.skip([0, 1])),
    ("anonymous.count", -5),
    ("added.count", 2),
    ("some.members", [1, 800]),
    ("some.members", [3, 3]),
    ("some.values", b"short"),
    ("some.values", bytes(8) + b"\0\0\0\0\0\0\x22\x40"),
    ("some.values", b"\xff" * 8 + bytes(8)),
    ("some_session.pending", [0, 3]),
    ("some_session.pending", [1, 1]),
    ("some_session.pending", []),
    ("some_session.query_nonces", [1]),
    ("some_session.previous_ballot", say.order([0, 3])),
    ("some_session.settings", Settings(choices_per_question=60)),
    ("some_session.made_up", True),
    ("some_session.state", 9),
    ("some_session.stated_prior", b"absent"),
    ("done_session.result", say.order([6])),
    ("done_session.result", []),
    ("sorting_session.insertion.chain", b"\x20\x03"),
    ("sorting_session.insertion.chain", b"\xff\xff"),
    ("sorting_session.insertion.chain", b"odd"),
    ("sorting_session.insertion.slots", bytes(8)),
    ("sorting_session.insertion.taken", 800),
    ("stated.mallows.reference", list("abc")),
    ("fitted.prior.alternative_ids", list("abcdez")),
    ("fitted.prior.thurstone.components.0.means", [0.0]),
    ("fitted.prior.thurstone.components.0.variances", [math.nan] * 6),
    ("fitted.prior.version", 7),
    ("fitted.exposure", [1.0]),
    ("fitted.population.mean", [0.0]),
    ("fitted.population.mean_covariance", []),
    ("fitted.population.camp_shares", [1.5]),
    ("fitted.population.common_terms", [10**6]),
    ("fitted.population.level_shares", [1.0]),
    ("fitted.population.attributes", 99),
    ("head.prior_version", 2**60),
    ("head.retry_time", math.inf),
    ("definition.withdrawn", [800]),
    ("definition.poll.alternatives.1.id", "a"),
    ("definition.poll.alternatives.1.numbers", {}),
    ("definition.poll.settings", Settings(choices_per_question=60)),
]


@pytest.mark.parametrize(("path", "value"), ALTERATIONS, ids=[path for path, _ in ALTERATIONS])
def test_an_inconsistent_page_is_refused_and_leaves_no_poll(client, backup, poll_id, path, value):
    with refused("INVALID_ARGUMENT", "data"):
        restore(client, poll_id, Parts(backup).altered(path, value))
    with refused("NOT_FOUND", "POLL_NOT_FOUND"):
        client.get_poll(poll_id)


def test_the_unaltered_page_is_taken_and_its_sessions_go_on(client, backup, poll_id):
    restore(client, poll_id, Parts(backup).altered("definition.poll.title", "Copy"))
    for voter_id, order in (("sorting", "abcdef"), ("some", "bdg")):
        (session,) = client.get_voter(poll_id, voter_id).sessions
        assert spelt(complete(client, session, prefers(order)).ranking) == order
    assert client.get_poll(poll_id).ballot_count == 24


def test_a_later_page_is_checked_against_the_earlier_ones(client, backup, poll_id):
    first = records.decode(BackupPage, backup)
    first.last = False
    restore(client, poll_id, records.encode(first))
    stray = Entry(ballots=[{"offered": 801, "statements": say.order([800, 0])}])
    shorter = records.decode(BackupPage, backup).definition
    del shorter.poll.alternatives[3:]
    for fields in (
        {"records": [{"key": records.ENTRY + b"new", "value": records.encode(stray)}]},
        {"records": [{"key": records.ENTRY + b"new", "value": b""}]},
        {"records": [record for record in first.records if record.key[:1] == records.RECEIPT]},
        {"definition": shorter},
    ):
        with refused("INVALID_ARGUMENT", "data"):
            restore(client, poll_id, records.encode(BackupPage(number=1, last=True, **fields)), 1)


def test_an_export_takes_in_alternatives_that_are_added_meanwhile(client, poll):
    client.update_poll(poll, refit=Refit(mode="REFIT_MODE_MANUAL"))
    client.add_ballots(poll, [ranked("abcdef", voter_id=str(n)) for n in range(1100)])
    pages = [export(client, poll)]
    client.add_alternatives(poll, ["g"])
    client.add_ballots(poll, [ranked("gabcdef")])
    while token := pages[-1].next_page_token:
        pages.append(export(client, poll, token))
    for number, page in enumerate(pages):
        restore(client, poll + "2", page.data, number)
    assert client.list_ballots(poll + "2") == client.list_ballots(poll)
    assert client.get_poll(poll + "2").alternatives == client.get_poll(poll).alternatives


@pytest.mark.parametrize("family", ["THURSTONE", "MALLOWS_MIXTURE", "UNIFORM", "made up"])
def test_whatever_sessions_leave_behind_is_restored(client, poll_id, family):
    rng, manual = random.Random(0), Refit(mode="REFIT_MODE_MANUAL")
    kinds = [Settings(goal=Goal(max_questions=3))]
    if family == "made up":
        client.create_poll(poll_id, attributes=[Attribute(name="size", max=9)], refit=manual)
    else:
        client.create_poll(
            poll_id, list("abcdef"), prior_family=f"PRIOR_FAMILY_{family}", refit=manual
        )
        client.add_ballots(poll_id, [ranked("ba", "UNRANKED_WORSE", count=20)])
        client.fit_prior(poll_id)
        kinds += [
            Settings(strategy="STRATEGY_INSERTION"),
            Settings(choices_per_question=4, ask_worst=True, subset_size=5),
            Settings(tolerate_mistakes=True, require_review=True),
            Settings(goal=Goal(top_k=2)),
        ]
    for _ in range(60):
        voter_id = rng.choice(["ann", "bo", "cy", ""])
        session = client.start_session(poll_id, voter_id, settings=rng.choice(kinds)).session
        while session.HasField("query") and rng.random() < 0.9:
            best, worst = rng.sample(ids(session.query), 2)
            pick = (best, worst) if session.query.ask_worst else best
            session = client.answer(session, rng.choice([*[pick] * 5, *Reply]))
    if family != "made up":
        client.update_poll(poll_id, alternatives=list("bcdefg"))
    client.close_poll(poll_id)
    client.delete_voter(poll_id, "cy")
    restore(client, poll_id + "2", export(client, poll_id).data)
    assert client.get_poll(poll_id + "2").ballot_count == client.get_poll(poll_id).ballot_count
