"""Kept decisions in a backup: the kinds of their records, and checks of those."""

from google.protobuf.message import Message

from askless.v1.decision_pb2 import DecideResponse
from askless_service.app.backups.entries import require
from askless_service.app.records import Transaction
from askless_service.app.records.records_pb2 import DecisionSession, DecisionStamp, StoredDecision
from askless_service.app.voter_models import kept

KINDS: dict[bytes, type[Message]] = {
    kept.SUMMARY: StoredDecision,
    kept.NAMES: DecideResponse,
    kept.PREDICTIONS: DecideResponse,
    kept.SESSION: DecisionSession,
}


def check_decision(key: bytes, stored: StoredDecision, latest_time: int) -> None:
    """Its case needs no check here, as a recount or a session takes it for a caller's."""
    time = stored.summary.time
    require(0 <= time.seconds < latest_time and 0 <= time.nanos < 10**9, "decision.time")
    require(key == kept.SUMMARY + kept.stamp_of(stored.summary), "decision.decision_id")
    require(len(stored.first_count) == kept.STAMP_BYTES, "decision.first_count")
    require(stored.pages <= kept.MOST_PAGES, "decision.pages")


def index(transaction: Transaction, found: dict[bytes, Message]) -> None:
    """Lets the decisions among a page's records be found by their ids."""
    for key, record in found.items():
        if isinstance(record, StoredDecision):
            stamp = DecisionStamp(stamp=key.removeprefix(kept.SUMMARY))
            transaction.put(kept.id_key(record.summary.decision_id), stamp)
