"""A poll's definition: checking what a caller wants, and keeping it in the stored form."""

from askless.v1 import poll_pb2 as pb
from askless.v1.prior_pb2 import PRIOR_FAMILY_THURSTONE
from askless_service.app.polls import refit_schedule
from askless_service.app.polls.attributes import check_attributes, values_of
from askless_service.app.polls.roster import check_alternatives, labelled
from askless_service.app.polls.settings import check_family, check_settings
from askless_service.app.polls.targets import check_target, fill_defaults
from askless_service.app.records.records_pb2 import Definition
from askless_service.app.runtime import heavy, limits
from askless_service.app.runtime.errors import InvalidError

CHANGEABLE = ("title", "alternatives", "attributes", "settings", "prior_family", "refit", "target")
# So many are checked and stored in the time that one record takes.
_ALTERNATIVES_TO_A_RECORD = 4


def check_poll(poll: pb.Poll, now: float) -> float:
    """The next cron time, or zero, of a poll as its caller wants it. Checks every field."""
    heavy.check(records=len(poll.alternatives) // _ALTERNATIVES_TO_A_RECORD)
    limits.check_id("poll.id", poll.id)
    limits.check_size("poll.title", len(poll.title.encode()), limits.TEXT_BYTES, "bytes")
    if not poll.alternatives and not poll.attributes:
        raise InvalidError("poll.alternatives", "needs at least one, or attributes")
    check_alternatives("poll.alternatives", poll.alternatives, limits.POLL_ALTERNATIVES)
    check_attributes("poll.attributes", poll.attributes)
    values_of("poll.alternatives", poll.attributes, poll.alternatives)
    check_settings("poll.settings", poll.settings, attributes=bool(poll.attributes))
    check_family("poll.prior_family", poll.prior_family, len(poll.alternatives))
    check_target(poll)
    if poll.ballot_mode not in pb.BallotMode.values():
        raise InvalidError("poll.ballot_mode", "is not a known mode")
    try:
        return refit_schedule.next_cron_time(poll.refit, now)
    except InvalidError as error:
        raise error.within("poll.refit") from None


def copy_fields(poll: pb.Poll, source: pb.Poll, fields: tuple[str, ...]) -> None:
    for field in fields:
        poll.ClearField(field)
    # An empty target is that of the whole order, so an absent one must stay absent.
    present = [field for field in fields if field != "target" or source.HasField(field)]
    poll.MergeFrom(pb.Poll(**{field: getattr(source, field) for field in present}))


def apply_fields(definition: Definition, wanted: pb.Poll, fields: tuple[str, ...]) -> None:
    """Copies fields, but keeps every alternative at its number, withdrawn if it is not wanted."""
    ever = {alternative.id: alternative for alternative in definition.poll.alternatives}
    listed = {alternative.id: labelled(alternative) for alternative in wanted.alternatives}
    ever |= listed
    unit = "alternatives, withdrawn ones included,"
    limits.check_size("poll.alternatives", len(ever), 2 * limits.POLL_ALTERNATIVES, unit)
    copy_fields(definition.poll, wanted, fields)
    copy_fields(definition.poll, pb.Poll(alternatives=ever.values()), ("alternatives",))
    definition.withdrawn[:] = [at for at, id_ in enumerate(ever) if id_ not in listed]
    definition.poll.prior_family = definition.poll.prior_family or PRIOR_FAMILY_THURSTONE
    if definition.poll.HasField("target"):
        fill_defaults(definition.poll.target)
