from askless.v1 import ballot_pb2 as _ballot_pb2
from askless.v1 import decision_pb2 as _decision_pb2
from askless.v1 import target_pb2 as _target_pb2
from askless.v1 import elicitation_pb2 as _elicitation_pb2
from askless.v1 import poll_pb2 as _poll_pb2
from askless.v1 import prior_pb2 as _prior_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Starter(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STARTER_UNSPECIFIED: _ClassVar[Starter]
    STARTER_API_KEY: _ClassVar[Starter]
    STARTER_SESSION_KEY: _ClassVar[Starter]
STARTER_UNSPECIFIED: Starter
STARTER_API_KEY: Starter
STARTER_SESSION_KEY: Starter

class Head(_message.Message):
    __slots__ = ("incarnation", "revision", "closed", "prior_version", "oldest_prior", "fitted_on", "changes_at_fit", "erasures", "stale", "scheduled_time", "retry_time", "status", "secret", "may_be_settled", "settled")
    INCARNATION_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    CLOSED_FIELD_NUMBER: _ClassVar[int]
    PRIOR_VERSION_FIELD_NUMBER: _ClassVar[int]
    OLDEST_PRIOR_FIELD_NUMBER: _ClassVar[int]
    FITTED_ON_FIELD_NUMBER: _ClassVar[int]
    CHANGES_AT_FIT_FIELD_NUMBER: _ClassVar[int]
    ERASURES_FIELD_NUMBER: _ClassVar[int]
    STALE_FIELD_NUMBER: _ClassVar[int]
    SCHEDULED_TIME_FIELD_NUMBER: _ClassVar[int]
    RETRY_TIME_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    SECRET_FIELD_NUMBER: _ClassVar[int]
    MAY_BE_SETTLED_FIELD_NUMBER: _ClassVar[int]
    SETTLED_FIELD_NUMBER: _ClassVar[int]
    incarnation: bytes
    revision: int
    closed: bool
    prior_version: int
    oldest_prior: int
    fitted_on: int
    changes_at_fit: int
    erasures: int
    stale: bool
    scheduled_time: float
    retry_time: float
    status: _poll_pb2.RefitStatus
    secret: bytes
    may_be_settled: bool
    settled: bytes
    def __init__(self, incarnation: _Optional[bytes] = ..., revision: _Optional[int] = ..., closed: bool = ..., prior_version: _Optional[int] = ..., oldest_prior: _Optional[int] = ..., fitted_on: _Optional[int] = ..., changes_at_fit: _Optional[int] = ..., erasures: _Optional[int] = ..., stale: bool = ..., scheduled_time: _Optional[float] = ..., retry_time: _Optional[float] = ..., status: _Optional[_Union[_poll_pb2.RefitStatus, _Mapping]] = ..., secret: _Optional[bytes] = ..., may_be_settled: bool = ..., settled: _Optional[bytes] = ...) -> None: ...

class Definition(_message.Message):
    __slots__ = ("poll", "withdrawn", "request", "first_attributes")
    POLL_FIELD_NUMBER: _ClassVar[int]
    WITHDRAWN_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    FIRST_ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    poll: _poll_pb2.Poll
    withdrawn: _containers.RepeatedScalarFieldContainer[int]
    request: bytes
    first_attributes: int
    def __init__(self, poll: _Optional[_Union[_poll_pb2.Poll, _Mapping]] = ..., withdrawn: _Optional[_Iterable[int]] = ..., request: _Optional[bytes] = ..., first_attributes: _Optional[int] = ...) -> None: ...

class StoredPrior(_message.Message):
    __slots__ = ("prior", "exposure", "population", "tag_effects", "aim")
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    EXPOSURE_FIELD_NUMBER: _ClassVar[int]
    POPULATION_FIELD_NUMBER: _ClassVar[int]
    TAG_EFFECTS_FIELD_NUMBER: _ClassVar[int]
    AIM_FIELD_NUMBER: _ClassVar[int]
    prior: _prior_pb2.Prior
    exposure: _containers.RepeatedScalarFieldContainer[float]
    population: StoredPopulation
    tag_effects: _containers.RepeatedCompositeFieldContainer[StoredTagEffect]
    aim: StoredAim
    def __init__(self, prior: _Optional[_Union[_prior_pb2.Prior, _Mapping]] = ..., exposure: _Optional[_Iterable[float]] = ..., population: _Optional[_Union[StoredPopulation, _Mapping]] = ..., tag_effects: _Optional[_Iterable[_Union[StoredTagEffect, _Mapping]]] = ..., aim: _Optional[_Union[StoredAim, _Mapping]] = ...) -> None: ...

class StoredAim(_message.Message):
    __slots__ = ("prior", "effect", "diagonal", "contenders", "block", "shown", "noise_shares")
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    EFFECT_FIELD_NUMBER: _ClassVar[int]
    DIAGONAL_FIELD_NUMBER: _ClassVar[int]
    CONTENDERS_FIELD_NUMBER: _ClassVar[int]
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    SHOWN_FIELD_NUMBER: _ClassVar[int]
    NOISE_SHARES_FIELD_NUMBER: _ClassVar[int]
    prior: _prior_pb2.Prior
    effect: str
    diagonal: _containers.RepeatedScalarFieldContainer[float]
    contenders: _containers.RepeatedScalarFieldContainer[int]
    block: _containers.RepeatedScalarFieldContainer[float]
    shown: _containers.RepeatedScalarFieldContainer[float]
    noise_shares: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, prior: _Optional[_Union[_prior_pb2.Prior, _Mapping]] = ..., effect: _Optional[str] = ..., diagonal: _Optional[_Iterable[float]] = ..., contenders: _Optional[_Iterable[int]] = ..., block: _Optional[_Iterable[float]] = ..., shown: _Optional[_Iterable[float]] = ..., noise_shares: _Optional[_Iterable[float]] = ...) -> None: ...

class StoredTagEffect(_message.Message):
    __slots__ = ("name", "values", "shares", "log_odds", "shifts")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    LOG_ODDS_FIELD_NUMBER: _ClassVar[int]
    SHIFTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    values: _containers.RepeatedScalarFieldContainer[str]
    shares: _containers.RepeatedScalarFieldContainer[float]
    log_odds: _containers.RepeatedScalarFieldContainer[float]
    shifts: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., values: _Optional[_Iterable[str]] = ..., shares: _Optional[_Iterable[float]] = ..., log_odds: _Optional[_Iterable[float]] = ..., shifts: _Optional[_Iterable[float]] = ...) -> None: ...

class StoredPopulation(_message.Message):
    __slots__ = ("mean", "mean_covariance", "covariance_root", "root_errors", "misfit", "voters", "attributes", "common_terms", "camp_shares", "level_shares", "term_count_shares", "term_sums", "term_size", "asked")
    MEAN_FIELD_NUMBER: _ClassVar[int]
    MEAN_COVARIANCE_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_ROOT_FIELD_NUMBER: _ClassVar[int]
    ROOT_ERRORS_FIELD_NUMBER: _ClassVar[int]
    MISFIT_FIELD_NUMBER: _ClassVar[int]
    VOTERS_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    COMMON_TERMS_FIELD_NUMBER: _ClassVar[int]
    CAMP_SHARES_FIELD_NUMBER: _ClassVar[int]
    LEVEL_SHARES_FIELD_NUMBER: _ClassVar[int]
    TERM_COUNT_SHARES_FIELD_NUMBER: _ClassVar[int]
    TERM_SUMS_FIELD_NUMBER: _ClassVar[int]
    TERM_SIZE_FIELD_NUMBER: _ClassVar[int]
    ASKED_FIELD_NUMBER: _ClassVar[int]
    mean: _containers.RepeatedScalarFieldContainer[float]
    mean_covariance: _containers.RepeatedScalarFieldContainer[float]
    covariance_root: _containers.RepeatedScalarFieldContainer[float]
    root_errors: _containers.RepeatedScalarFieldContainer[float]
    misfit: float
    voters: float
    attributes: int
    common_terms: _containers.RepeatedScalarFieldContainer[int]
    camp_shares: _containers.RepeatedScalarFieldContainer[float]
    level_shares: _containers.RepeatedScalarFieldContainer[float]
    term_count_shares: _containers.RepeatedScalarFieldContainer[float]
    term_sums: _containers.RepeatedScalarFieldContainer[float]
    term_size: float
    asked: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, mean: _Optional[_Iterable[float]] = ..., mean_covariance: _Optional[_Iterable[float]] = ..., covariance_root: _Optional[_Iterable[float]] = ..., root_errors: _Optional[_Iterable[float]] = ..., misfit: _Optional[float] = ..., voters: _Optional[float] = ..., attributes: _Optional[int] = ..., common_terms: _Optional[_Iterable[int]] = ..., camp_shares: _Optional[_Iterable[float]] = ..., level_shares: _Optional[_Iterable[float]] = ..., term_count_shares: _Optional[_Iterable[float]] = ..., term_sums: _Optional[_Iterable[float]] = ..., term_size: _Optional[float] = ..., asked: _Optional[_Iterable[float]] = ...) -> None: ...

class StoredBallot(_message.Message):
    __slots__ = ("voter_id", "count", "statements", "reviewed", "fallible", "offered", "members", "extras", "sequence", "erased_voter_id", "values", "elicited", "amends", "tags", "cast_time", "unfinished")
    VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    STATEMENTS_FIELD_NUMBER: _ClassVar[int]
    REVIEWED_FIELD_NUMBER: _ClassVar[int]
    FALLIBLE_FIELD_NUMBER: _ClassVar[int]
    OFFERED_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    EXTRAS_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    ERASED_VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    ELICITED_FIELD_NUMBER: _ClassVar[int]
    AMENDS_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    CAST_TIME_FIELD_NUMBER: _ClassVar[int]
    UNFINISHED_FIELD_NUMBER: _ClassVar[int]
    voter_id: str
    count: int
    statements: _containers.RepeatedScalarFieldContainer[int]
    reviewed: _containers.RepeatedScalarFieldContainer[int]
    fallible: bool
    offered: int
    members: _containers.RepeatedScalarFieldContainer[int]
    extras: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Alternative]
    sequence: int
    erased_voter_id: bytes
    values: bytes
    elicited: bool
    amends: bool
    tags: bytes
    cast_time: int
    unfinished: bool
    def __init__(self, voter_id: _Optional[str] = ..., count: _Optional[int] = ..., statements: _Optional[_Iterable[int]] = ..., reviewed: _Optional[_Iterable[int]] = ..., fallible: bool = ..., offered: _Optional[int] = ..., members: _Optional[_Iterable[int]] = ..., extras: _Optional[_Iterable[_Union[_ballot_pb2.Alternative, _Mapping]]] = ..., sequence: _Optional[int] = ..., erased_voter_id: _Optional[bytes] = ..., values: _Optional[bytes] = ..., elicited: bool = ..., amends: bool = ..., tags: _Optional[bytes] = ..., cast_time: _Optional[int] = ..., unfinished: bool = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("ballots", "session", "create_time", "deleted_session", "stated", "salt", "receipt", "deleted_turn")
    BALLOTS_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    DELETED_SESSION_FIELD_NUMBER: _ClassVar[int]
    STATED_FIELD_NUMBER: _ClassVar[int]
    SALT_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    DELETED_TURN_FIELD_NUMBER: _ClassVar[int]
    ballots: _containers.RepeatedCompositeFieldContainer[StoredBallot]
    session: StoredSession
    create_time: int
    deleted_session: bool
    stated: StatedModel
    salt: bytes
    receipt: bytes
    deleted_turn: DeletedTurn
    def __init__(self, ballots: _Optional[_Iterable[_Union[StoredBallot, _Mapping]]] = ..., session: _Optional[_Union[StoredSession, _Mapping]] = ..., create_time: _Optional[int] = ..., deleted_session: bool = ..., stated: _Optional[_Union[StatedModel, _Mapping]] = ..., salt: _Optional[bytes] = ..., receipt: _Optional[bytes] = ..., deleted_turn: _Optional[_Union[DeletedTurn, _Mapping]] = ...) -> None: ...

class DeletedTurn(_message.Message):
    __slots__ = ("voter_id", "sequence", "by_session_key")
    VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    BY_SESSION_KEY_FIELD_NUMBER: _ClassVar[int]
    voter_id: str
    sequence: int
    by_session_key: bool
    def __init__(self, voter_id: _Optional[str] = ..., sequence: _Optional[int] = ..., by_session_key: bool = ...) -> None: ...

class StatedModel(_message.Message):
    __slots__ = ("voter_id", "effects", "limits")
    VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    EFFECTS_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    voter_id: str
    effects: _containers.RepeatedCompositeFieldContainer[_poll_pb2.Effect]
    limits: _containers.RepeatedCompositeFieldContainer[_poll_pb2.Limit]
    def __init__(self, voter_id: _Optional[str] = ..., effects: _Optional[_Iterable[_Union[_poll_pb2.Effect, _Mapping]]] = ..., limits: _Optional[_Iterable[_Union[_poll_pb2.Limit, _Mapping]]] = ...) -> None: ...

class StoredSession(_message.Message):
    __slots__ = ("state", "revision", "secret", "request", "settings", "prior_version", "stated_prior", "pending", "query_nonces", "undone", "result", "exact", "accuracy", "questions_left", "consistency", "previous_ballot", "insertion", "personal", "made_up", "starter", "restart", "blank", "previous_fallible", "age", "answer_ticks", "began_earlier", "kept", "previous_unchanged", "established", "last_answer_ticks", "case", "aimed", "parallel", "checking")
    STATE_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    SECRET_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    PRIOR_VERSION_FIELD_NUMBER: _ClassVar[int]
    STATED_PRIOR_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    QUERY_NONCES_FIELD_NUMBER: _ClassVar[int]
    UNDONE_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    EXACT_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    QUESTIONS_LEFT_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_BALLOT_FIELD_NUMBER: _ClassVar[int]
    INSERTION_FIELD_NUMBER: _ClassVar[int]
    PERSONAL_FIELD_NUMBER: _ClassVar[int]
    MADE_UP_FIELD_NUMBER: _ClassVar[int]
    STARTER_FIELD_NUMBER: _ClassVar[int]
    RESTART_FIELD_NUMBER: _ClassVar[int]
    BLANK_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_FALLIBLE_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    ANSWER_TICKS_FIELD_NUMBER: _ClassVar[int]
    BEGAN_EARLIER_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_UNCHANGED_FIELD_NUMBER: _ClassVar[int]
    ESTABLISHED_FIELD_NUMBER: _ClassVar[int]
    LAST_ANSWER_TICKS_FIELD_NUMBER: _ClassVar[int]
    CASE_FIELD_NUMBER: _ClassVar[int]
    AIMED_FIELD_NUMBER: _ClassVar[int]
    PARALLEL_FIELD_NUMBER: _ClassVar[int]
    CHECKING_FIELD_NUMBER: _ClassVar[int]
    state: _elicitation_pb2.SessionState
    revision: int
    secret: bytes
    request: bytes
    settings: _elicitation_pb2.Settings
    prior_version: int
    stated_prior: bytes
    pending: _containers.RepeatedScalarFieldContainer[int]
    query_nonces: _containers.RepeatedScalarFieldContainer[int]
    undone: _containers.RepeatedScalarFieldContainer[str]
    result: _containers.RepeatedScalarFieldContainer[int]
    exact: bool
    accuracy: float
    questions_left: float
    consistency: float
    previous_ballot: _containers.RepeatedScalarFieldContainer[int]
    insertion: StoredInsertion
    personal: bool
    made_up: bool
    starter: Starter
    restart: bool
    blank: bool
    previous_fallible: bool
    age: int
    answer_ticks: _containers.RepeatedScalarFieldContainer[int]
    began_earlier: bool
    kept: _containers.RepeatedScalarFieldContainer[int]
    previous_unchanged: bool
    established: _containers.RepeatedScalarFieldContainer[int]
    last_answer_ticks: int
    case: CaseAim
    aimed: bool
    parallel: bool
    checking: bool
    def __init__(self, state: _Optional[_Union[_elicitation_pb2.SessionState, str]] = ..., revision: _Optional[int] = ..., secret: _Optional[bytes] = ..., request: _Optional[bytes] = ..., settings: _Optional[_Union[_elicitation_pb2.Settings, _Mapping]] = ..., prior_version: _Optional[int] = ..., stated_prior: _Optional[bytes] = ..., pending: _Optional[_Iterable[int]] = ..., query_nonces: _Optional[_Iterable[int]] = ..., undone: _Optional[_Iterable[str]] = ..., result: _Optional[_Iterable[int]] = ..., exact: bool = ..., accuracy: _Optional[float] = ..., questions_left: _Optional[float] = ..., consistency: _Optional[float] = ..., previous_ballot: _Optional[_Iterable[int]] = ..., insertion: _Optional[_Union[StoredInsertion, _Mapping]] = ..., personal: bool = ..., made_up: bool = ..., starter: _Optional[_Union[Starter, str]] = ..., restart: bool = ..., blank: bool = ..., previous_fallible: bool = ..., age: _Optional[int] = ..., answer_ticks: _Optional[_Iterable[int]] = ..., began_earlier: bool = ..., kept: _Optional[_Iterable[int]] = ..., previous_unchanged: bool = ..., established: _Optional[_Iterable[int]] = ..., last_answer_ticks: _Optional[int] = ..., case: _Optional[_Union[CaseAim, _Mapping]] = ..., aimed: bool = ..., parallel: bool = ..., checking: bool = ...) -> None: ...

class CaseAim(_message.Message):
    __slots__ = ("decision", "firsts", "seconds", "leads", "deviations", "margins", "least_value", "said")
    DECISION_FIELD_NUMBER: _ClassVar[int]
    FIRSTS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    LEADS_FIELD_NUMBER: _ClassVar[int]
    DEVIATIONS_FIELD_NUMBER: _ClassVar[int]
    MARGINS_FIELD_NUMBER: _ClassVar[int]
    LEAST_VALUE_FIELD_NUMBER: _ClassVar[int]
    SAID_FIELD_NUMBER: _ClassVar[int]
    decision: bytes
    firsts: _containers.RepeatedScalarFieldContainer[int]
    seconds: _containers.RepeatedScalarFieldContainer[int]
    leads: _containers.RepeatedScalarFieldContainer[float]
    deviations: _containers.RepeatedScalarFieldContainer[float]
    margins: bool
    least_value: float
    said: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, decision: _Optional[bytes] = ..., firsts: _Optional[_Iterable[int]] = ..., seconds: _Optional[_Iterable[int]] = ..., leads: _Optional[_Iterable[float]] = ..., deviations: _Optional[_Iterable[float]] = ..., margins: bool = ..., least_value: _Optional[float] = ..., said: _Optional[_Iterable[int]] = ...) -> None: ...

class StoredInsertion(_message.Message):
    __slots__ = ("chain", "slots", "taken", "low", "high")
    CHAIN_FIELD_NUMBER: _ClassVar[int]
    SLOTS_FIELD_NUMBER: _ClassVar[int]
    TAKEN_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    chain: bytes
    slots: bytes
    taken: int
    low: float
    high: float
    def __init__(self, chain: _Optional[bytes] = ..., slots: _Optional[bytes] = ..., taken: _Optional[int] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class Voter(_message.Message):
    __slots__ = ("entries", "cast", "newest_session", "sequence", "newest_by_session_key", "amending", "stated", "parallel")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    CAST_FIELD_NUMBER: _ClassVar[int]
    NEWEST_SESSION_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    NEWEST_BY_SESSION_KEY_FIELD_NUMBER: _ClassVar[int]
    AMENDING_FIELD_NUMBER: _ClassVar[int]
    STATED_FIELD_NUMBER: _ClassVar[int]
    PARALLEL_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedScalarFieldContainer[bytes]
    cast: _containers.RepeatedScalarFieldContainer[int]
    newest_session: int
    sequence: int
    newest_by_session_key: int
    amending: _containers.RepeatedScalarFieldContainer[int]
    stated: bytes
    parallel: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, entries: _Optional[_Iterable[bytes]] = ..., cast: _Optional[_Iterable[int]] = ..., newest_session: _Optional[int] = ..., sequence: _Optional[int] = ..., newest_by_session_key: _Optional[int] = ..., amending: _Optional[_Iterable[int]] = ..., stated: _Optional[bytes] = ..., parallel: _Optional[_Iterable[int]] = ...) -> None: ...

class TagIndex(_message.Message):
    __slots__ = ("names",)
    class NamesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: TagValues
        def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[TagValues, _Mapping]] = ...) -> None: ...
    NAMES_FIELD_NUMBER: _ClassVar[int]
    names: _containers.MessageMap[int, TagValues]
    def __init__(self, names: _Optional[_Mapping[int, TagValues]] = ...) -> None: ...

class TagValues(_message.Message):
    __slots__ = ("holders",)
    class HoldersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    HOLDERS_FIELD_NUMBER: _ClassVar[int]
    holders: _containers.ScalarMap[int, int]
    def __init__(self, holders: _Optional[_Mapping[int, int]] = ...) -> None: ...

class Receipt(_message.Message):
    __slots__ = ("request", "session")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    request: bytes
    session: bytes
    def __init__(self, request: _Optional[bytes] = ..., session: _Optional[bytes] = ...) -> None: ...

class StagedBatch(_message.Message):
    __slots__ = ("entries", "anonymous_voters", "named", "tags")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    ANONYMOUS_VOTERS_FIELD_NUMBER: _ClassVar[int]
    NAMED_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedScalarFieldContainer[bytes]
    anonymous_voters: int
    named: _containers.RepeatedCompositeFieldContainer[StoredBallot]
    tags: TagIndex
    def __init__(self, entries: _Optional[_Iterable[bytes]] = ..., anonymous_voters: _Optional[int] = ..., named: _Optional[_Iterable[_Union[StoredBallot, _Mapping]]] = ..., tags: _Optional[_Union[TagIndex, _Mapping]] = ...) -> None: ...

class StagedListing(_message.Message):
    __slots__ = ("expire_time",)
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    expire_time: float
    def __init__(self, expire_time: _Optional[float] = ...) -> None: ...

class StoredDecision(_message.Message):
    __slots__ = ("summary", "request", "pages", "named", "first_count")
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    PAGES_FIELD_NUMBER: _ClassVar[int]
    NAMED_FIELD_NUMBER: _ClassVar[int]
    FIRST_COUNT_FIELD_NUMBER: _ClassVar[int]
    summary: _decision_pb2.DecideResponse
    request: bytes
    pages: int
    named: bool
    first_count: bytes
    def __init__(self, summary: _Optional[_Union[_decision_pb2.DecideResponse, _Mapping]] = ..., request: _Optional[bytes] = ..., pages: _Optional[int] = ..., named: bool = ..., first_count: _Optional[bytes] = ...) -> None: ...

class DecisionSession(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DecisionStamp(_message.Message):
    __slots__ = ("stamp",)
    STAMP_FIELD_NUMBER: _ClassVar[int]
    stamp: bytes
    def __init__(self, stamp: _Optional[bytes] = ...) -> None: ...

class BackupPage(_message.Message):
    __slots__ = ("number", "last", "head", "definition", "records", "events")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    DEFINITION_FIELD_NUMBER: _ClassVar[int]
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    number: int
    last: bool
    head: Head
    definition: Definition
    records: _containers.RepeatedCompositeFieldContainer[KeyedRecord]
    events: bytes
    def __init__(self, number: _Optional[int] = ..., last: bool = ..., head: _Optional[_Union[Head, _Mapping]] = ..., definition: _Optional[_Union[Definition, _Mapping]] = ..., records: _Optional[_Iterable[_Union[KeyedRecord, _Mapping]]] = ..., events: _Optional[bytes] = ...) -> None: ...

class KeyedRecord(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    value: bytes
    def __init__(self, key: _Optional[bytes] = ..., value: _Optional[bytes] = ...) -> None: ...

class Restore(_message.Message):
    __slots__ = ("request", "pages", "head", "done")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    PAGES_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    request: bytes
    pages: int
    head: Head
    done: bool
    def __init__(self, request: _Optional[bytes] = ..., pages: _Optional[int] = ..., head: _Optional[_Union[Head, _Mapping]] = ..., done: bool = ...) -> None: ...
