"""Reading a backup's page, and checking it against its poll.

A backup is a file that anything may have altered, and the engine's kernels do not check indices.
"""

import numpy as np
from google.protobuf.message import DecodeError, Message

from askless.v1.poll_pb2 import Poll
from askless.v1.prior_pb2 import Prior
from askless_service.app import records
from askless_service.app.backups import decisions, event_log
from askless_service.app.backups.entries import check_entry, require
from askless_service.app.polls.attributes import values_of
from askless_service.app.polls.definitions import check_poll
from askless_service.app.polls.roster import Roster, check_alternatives
from askless_service.app.polls.state import PollState
from askless_service.app.polls.targets import fill_defaults
from askless_service.app.priors import aims, conversion, tag_effects
from askless_service.app.priors.refits import KEPT_PRIORS
from askless_service.app.records import times
from askless_service.app.records.keys import KEPT
from askless_service.app.records.records_pb2 import (
    BackupPage,
    Definition,
    Entry,
    Receipt,
    StoredDecision,
    StoredPrior,
)
from askless_service.app.runtime import limits
from askless_service.app.runtime.errors import InvalidError
from askless_service.app.voter_models.population import population_of
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.voters.population import MOST_CAMPS, MOST_COMMON

_KINDS: dict[bytes, type[Message]] = {
    records.ENTRY: Entry,
    records.RECEIPT: Receipt,
    records.PRIOR: StoredPrior,
    records.STATED_PRIOR: Prior,
    **decisions.KINDS,
}
_LATEST_TIME = times.LATEST // 1000


def parse(data: bytes) -> tuple[BackupPage, dict[bytes, Message]]:
    """The page, and its records by key."""
    try:
        page = records.decode(BackupPage, data or records.FORMAT)
        known = all(_prefix(record.key) in _KINDS and record.value for record in page.records)
        if known and (page.number or page.HasField("definition")):
            found = {
                one.key: records.decode(_KINDS[_prefix(one.key)], one.value) for one in page.records
            }
            return page, found
    except DecodeError:
        pass
    raise InvalidError("data", "is not a page from ExportPoll")


def _prefix(key: bytes) -> bytes:
    return key[: len(KEPT) + 1] if key.startswith(KEPT) else key[:1]


def check(
    page: BackupPage, found: dict[bytes, Message], earlier: Definition | None, now: float
) -> None:
    """Refuses an inconsistent page. `earlier` is the poll as the pages before have defined it."""
    try:
        definition = earlier if earlier and not page.HasField("definition") else page.definition
        poll = PollState("", page.head, definition, Roster.of(definition))
        if page.HasField("definition"):
            _check_definition(poll, earlier, now)
        _check_head(poll, found)
        event_log.check(page)
        for key, record in found.items():
            if isinstance(record, Entry):
                require(len(key) == len(records.ENTRY + records.digest()), "key")
                stated = found.get(records.stated_prior_key(key))
                check_entry(key, record, poll.roster, stated if isinstance(stated, Prior) else None)
            elif isinstance(record, StoredPrior):
                require(key == records.prior_key(record.prior.version), "prior.version")
                _check_prior(poll, record)
            elif isinstance(record, Receipt):
                require(record.session[:1] in (b"", records.ENTRY), "receipt.session")
            elif isinstance(record, StoredDecision):
                decisions.check_decision(key, record, _LATEST_TIME)
    except InvalidError as error:
        raise InvalidError("data", f"is damaged, at {error.message}") from None


def _check_definition(poll: PollState, earlier: Definition | None, now: float) -> None:
    roster, config = poll.roster, poll.config
    require(all(number < len(roster) for number in roster.withdrawn), "poll.withdrawn")
    check_alternatives("poll.alternatives", roster.alternatives, 2 * limits.POLL_ALTERNATIVES)
    offered = Poll()
    offered.CopyFrom(config)
    for number in sorted(roster.withdrawn, reverse=True):
        del offered.alternatives[number]
    check_poll(offered, now)
    if offered.HasField("target"):
        fill_defaults(offered.target)
        require(offered.target == config.target, "poll.target")
    values_of("poll.alternatives", roster.attributes, roster.alternatives, roster.first_attributes)
    require(roster.first_attributes <= len(roster.attributes), "first_attributes")
    if earlier:
        ids = Roster.of(earlier).ids
        require(roster.ids[: len(ids)] == ids, "poll.alternatives")
        require(
            config.attributes[: len(earlier.poll.attributes)] == earlier.poll.attributes[:],
            "poll.attributes",
        )


def _check_head(poll: PollState, found: dict[bytes, Message]) -> None:
    """A later page has an empty head, and so may hold no priors."""
    head, priors = poll.head, {key for key in found if key.startswith(records.PRIOR)}
    require(0 <= head.prior_version < poll.kept_priors.start + KEPT_PRIORS, "head.prior_version")
    require(priors == set(map(records.prior_key, poll.kept_priors)), "head.prior_version")
    require(head.fitted_on >= 0, "head.fitted_on")
    for field in ("scheduled_time", "retry_time"):
        require(0 <= getattr(head, field) < _LATEST_TIME, f"head.{field}")


def _check_prior(poll: PollState, stored: StoredPrior) -> None:
    ids = stored.prior.alternative_ids[:]
    Roster(poll.roster.alternatives).look_up("prior.alternative_ids", ids)
    require(bool(ids) or not stored.prior.WhichOneof("model"), "prior.alternative_ids")
    prior = conversion.to_engine(stored.prior, ids)
    for effect in stored.tag_effects:
        try:
            arrays = tag_effects.effect_of(effect, Thurstone.standing_in_for(prior))
        except ValueError:
            raise InvalidError("prior.tag_effects", "has an array of the wrong form") from None
        finite = all(np.isfinite(array).all() for array in arrays)
        require(finite and (arrays.shares >= 0).all(), "prior.tag_effects")
    exposure = np.array(stored.exposure)
    in_range = (np.isfinite(exposure) & (exposure >= 0)).all()
    require(len(exposure) == len(ids) and in_range, "prior.exposure")
    if stored.HasField("aim"):
        aims.engine_aim(stored.aim, ids)
    if stored.HasField("population"):
        _check_population(poll, stored)


def _check_population(poll: PollState, stored: StoredPrior) -> None:
    own = stored.population
    for field, numbers in own.ListFields():
        require((np.abs(numbers) < 1e30).all(), f"prior.population.{field.name}")
    require(0 < len(poll.roster.attributes) >= own.attributes, "prior.population.attributes")
    require(len(own.common_terms) <= MOST_COMMON, "prior.population.common_terms")
    shares = np.array([*own.camp_shares, *own.level_shares, *own.term_count_shares])
    fits = len(own.camp_shares) <= MOST_CAMPS and sum(own.camp_shares) <= 1
    require(fits and ((shares > 0) & (shares <= 1)).all(), "prior.population.camp_shares")
    require(min(own.misfit, own.voters, own.term_size) >= 0, "prior.population.misfit")
    try:
        with np.errstate(all="raise", under="ignore"):
            population = population_of(poll, stored)
            np.linalg.cholesky(population.mean_covariances)
            usable = (population.term_sums[0] >= 0).all() and population.newcomer.root.size
    except (ValueError, IndexError, FloatingPointError):
        usable = False
    if not usable:
        raise InvalidError("prior.population", "has an array of the wrong form")
