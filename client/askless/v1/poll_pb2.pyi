from askless.v1 import ballot_pb2 as _ballot_pb2
from askless.v1 import elicitation_pb2 as _elicitation_pb2
from askless.v1 import prior_pb2 as _prior_pb2
from askless.v1 import target_pb2 as _target_pb2
from google.protobuf import field_mask_pb2 as _field_mask_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class BallotMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    BALLOT_MODE_UNSPECIFIED: _ClassVar[BallotMode]
    BALLOT_MODE_REPLACE: _ClassVar[BallotMode]
    BALLOT_MODE_ACCUMULATE: _ClassVar[BallotMode]

class RefitMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REFIT_MODE_UNSPECIFIED: _ClassVar[RefitMode]
    REFIT_MODE_ON_CHANGE: _ClassVar[RefitMode]
    REFIT_MODE_SCHEDULED: _ClassVar[RefitMode]
    REFIT_MODE_MANUAL: _ClassVar[RefitMode]

class EventType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EVENT_TYPE_UNSPECIFIED: _ClassVar[EventType]
    EVENT_TYPE_BALLOT_CAST: _ClassVar[EventType]
    EVENT_TYPE_BALLOT_WITHDRAWN: _ClassVar[EventType]
    EVENT_TYPE_BALLOTS_ADDED: _ClassVar[EventType]
    EVENT_TYPE_VOTER_ERASED: _ClassVar[EventType]
    EVENT_TYPE_REFIT: _ClassVar[EventType]
    EVENT_TYPE_POLL_CLOSED: _ClassVar[EventType]
    EVENT_TYPE_POLL_RESTORED: _ClassVar[EventType]
    EVENT_TYPE_SETTLED: _ClassVar[EventType]
BALLOT_MODE_UNSPECIFIED: BallotMode
BALLOT_MODE_REPLACE: BallotMode
BALLOT_MODE_ACCUMULATE: BallotMode
REFIT_MODE_UNSPECIFIED: RefitMode
REFIT_MODE_ON_CHANGE: RefitMode
REFIT_MODE_SCHEDULED: RefitMode
REFIT_MODE_MANUAL: RefitMode
EVENT_TYPE_UNSPECIFIED: EventType
EVENT_TYPE_BALLOT_CAST: EventType
EVENT_TYPE_BALLOT_WITHDRAWN: EventType
EVENT_TYPE_BALLOTS_ADDED: EventType
EVENT_TYPE_VOTER_ERASED: EventType
EVENT_TYPE_REFIT: EventType
EVENT_TYPE_POLL_CLOSED: EventType
EVENT_TYPE_POLL_RESTORED: EventType
EVENT_TYPE_SETTLED: EventType

class Poll(_message.Message):
    __slots__ = ("id", "title", "alternatives", "attributes", "settings", "prior_family", "refit", "ballot_count", "prior_version", "ballot_mode", "closed", "refit_status", "withdrawn_alternatives", "etag", "target")
    ID_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FAMILY_FIELD_NUMBER: _ClassVar[int]
    REFIT_FIELD_NUMBER: _ClassVar[int]
    BALLOT_COUNT_FIELD_NUMBER: _ClassVar[int]
    PRIOR_VERSION_FIELD_NUMBER: _ClassVar[int]
    BALLOT_MODE_FIELD_NUMBER: _ClassVar[int]
    CLOSED_FIELD_NUMBER: _ClassVar[int]
    REFIT_STATUS_FIELD_NUMBER: _ClassVar[int]
    WITHDRAWN_ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    id: str
    title: str
    alternatives: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Alternative]
    attributes: _containers.RepeatedCompositeFieldContainer[Attribute]
    settings: _elicitation_pb2.Settings
    prior_family: _prior_pb2.PriorFamily
    refit: Refit
    ballot_count: int
    prior_version: int
    ballot_mode: BallotMode
    closed: bool
    refit_status: RefitStatus
    withdrawn_alternatives: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Alternative]
    etag: str
    target: _target_pb2.Target
    def __init__(self, id: _Optional[str] = ..., title: _Optional[str] = ..., alternatives: _Optional[_Iterable[_Union[_ballot_pb2.Alternative, _Mapping]]] = ..., attributes: _Optional[_Iterable[_Union[Attribute, _Mapping]]] = ..., settings: _Optional[_Union[_elicitation_pb2.Settings, _Mapping]] = ..., prior_family: _Optional[_Union[_prior_pb2.PriorFamily, str]] = ..., refit: _Optional[_Union[Refit, _Mapping]] = ..., ballot_count: _Optional[int] = ..., prior_version: _Optional[int] = ..., ballot_mode: _Optional[_Union[BallotMode, str]] = ..., closed: bool = ..., refit_status: _Optional[_Union[RefitStatus, _Mapping]] = ..., withdrawn_alternatives: _Optional[_Iterable[_Union[_ballot_pb2.Alternative, _Mapping]]] = ..., etag: _Optional[str] = ..., target: _Optional[_Union[_target_pb2.Target, _Mapping]] = ...) -> None: ...

class Refit(_message.Message):
    __slots__ = ("mode", "cron", "time_zone")
    MODE_FIELD_NUMBER: _ClassVar[int]
    CRON_FIELD_NUMBER: _ClassVar[int]
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    mode: RefitMode
    cron: str
    time_zone: str
    def __init__(self, mode: _Optional[_Union[RefitMode, str]] = ..., cron: _Optional[str] = ..., time_zone: _Optional[str] = ...) -> None: ...

class Attribute(_message.Message):
    __slots__ = ("name", "categories", "min", "max")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CATEGORIES_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    name: str
    categories: _containers.RepeatedScalarFieldContainer[str]
    min: float
    max: float
    def __init__(self, name: _Optional[str] = ..., categories: _Optional[_Iterable[str]] = ..., min: _Optional[float] = ..., max: _Optional[float] = ...) -> None: ...

class VoterModel(_message.Message):
    __slots__ = ("effects", "comparisons", "prior_version", "limits", "accuracy", "interactions")
    EFFECTS_FIELD_NUMBER: _ClassVar[int]
    COMPARISONS_FIELD_NUMBER: _ClassVar[int]
    PRIOR_VERSION_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    INTERACTIONS_FIELD_NUMBER: _ClassVar[int]
    effects: _containers.RepeatedCompositeFieldContainer[Effect]
    comparisons: int
    prior_version: int
    limits: _containers.RepeatedCompositeFieldContainer[Limit]
    accuracy: float
    interactions: _containers.RepeatedCompositeFieldContainer[Interaction]
    def __init__(self, effects: _Optional[_Iterable[_Union[Effect, _Mapping]]] = ..., comparisons: _Optional[int] = ..., prior_version: _Optional[int] = ..., limits: _Optional[_Iterable[_Union[Limit, _Mapping]]] = ..., accuracy: _Optional[float] = ..., interactions: _Optional[_Iterable[_Union[Interaction, _Mapping]]] = ...) -> None: ...

class Interaction(_message.Message):
    __slots__ = ("attributes", "values", "points", "low", "high", "summary")
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    attributes: _containers.RepeatedScalarFieldContainer[str]
    values: _containers.RepeatedScalarFieldContainer[str]
    points: float
    low: float
    high: float
    summary: str
    def __init__(self, attributes: _Optional[_Iterable[str]] = ..., values: _Optional[_Iterable[str]] = ..., points: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., summary: _Optional[str] = ...) -> None: ...

class Effect(_message.Message):
    __slots__ = ("attribute", "importance", "levels", "summary", "stated")
    ATTRIBUTE_FIELD_NUMBER: _ClassVar[int]
    IMPORTANCE_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    STATED_FIELD_NUMBER: _ClassVar[int]
    attribute: str
    importance: float
    levels: _containers.RepeatedCompositeFieldContainer[Level]
    summary: str
    stated: bool
    def __init__(self, attribute: _Optional[str] = ..., importance: _Optional[float] = ..., levels: _Optional[_Iterable[_Union[Level, _Mapping]]] = ..., summary: _Optional[str] = ..., stated: bool = ...) -> None: ...

class Limit(_message.Message):
    __slots__ = ("attribute", "min", "max", "refused_categories")
    ATTRIBUTE_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    REFUSED_CATEGORIES_FIELD_NUMBER: _ClassVar[int]
    attribute: str
    min: float
    max: float
    refused_categories: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, attribute: _Optional[str] = ..., min: _Optional[float] = ..., max: _Optional[float] = ..., refused_categories: _Optional[_Iterable[str]] = ...) -> None: ...

class Level(_message.Message):
    __slots__ = ("number", "category", "points", "low", "high")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    CATEGORY_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    number: float
    category: str
    points: float
    low: float
    high: float
    def __init__(self, number: _Optional[float] = ..., category: _Optional[str] = ..., points: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class RefitStatus(_message.Message):
    __slots__ = ("last_time", "last_error", "last_seconds", "ballots_used", "next_time")
    LAST_TIME_FIELD_NUMBER: _ClassVar[int]
    LAST_ERROR_FIELD_NUMBER: _ClassVar[int]
    LAST_SECONDS_FIELD_NUMBER: _ClassVar[int]
    BALLOTS_USED_FIELD_NUMBER: _ClassVar[int]
    NEXT_TIME_FIELD_NUMBER: _ClassVar[int]
    last_time: _timestamp_pb2.Timestamp
    last_error: str
    last_seconds: float
    ballots_used: int
    next_time: _timestamp_pb2.Timestamp
    def __init__(self, last_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., last_error: _Optional[str] = ..., last_seconds: _Optional[float] = ..., ballots_used: _Optional[int] = ..., next_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class CreatePollRequest(_message.Message):
    __slots__ = ("poll", "request_id")
    POLL_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    poll: Poll
    request_id: str
    def __init__(self, poll: _Optional[_Union[Poll, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class CreatePollResponse(_message.Message):
    __slots__ = ("poll",)
    POLL_FIELD_NUMBER: _ClassVar[int]
    poll: Poll
    def __init__(self, poll: _Optional[_Union[Poll, _Mapping]] = ...) -> None: ...

class GetPollRequest(_message.Message):
    __slots__ = ("poll_id",)
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    def __init__(self, poll_id: _Optional[str] = ...) -> None: ...

class GetPollResponse(_message.Message):
    __slots__ = ("poll",)
    POLL_FIELD_NUMBER: _ClassVar[int]
    poll: Poll
    def __init__(self, poll: _Optional[_Union[Poll, _Mapping]] = ...) -> None: ...

class ListPollsRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "id_prefix")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    ID_PREFIX_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    id_prefix: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., id_prefix: _Optional[str] = ...) -> None: ...

class ListPollsResponse(_message.Message):
    __slots__ = ("polls", "next_page_token")
    POLLS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    polls: _containers.RepeatedCompositeFieldContainer[Poll]
    next_page_token: str
    def __init__(self, polls: _Optional[_Iterable[_Union[Poll, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class UpdatePollRequest(_message.Message):
    __slots__ = ("poll", "update_mask")
    POLL_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MASK_FIELD_NUMBER: _ClassVar[int]
    poll: Poll
    update_mask: _field_mask_pb2.FieldMask
    def __init__(self, poll: _Optional[_Union[Poll, _Mapping]] = ..., update_mask: _Optional[_Union[_field_mask_pb2.FieldMask, _Mapping]] = ...) -> None: ...

class UpdatePollResponse(_message.Message):
    __slots__ = ("poll",)
    POLL_FIELD_NUMBER: _ClassVar[int]
    poll: Poll
    def __init__(self, poll: _Optional[_Union[Poll, _Mapping]] = ...) -> None: ...

class AddAlternativesRequest(_message.Message):
    __slots__ = ("poll_id", "alternatives")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    alternatives: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Alternative]
    def __init__(self, poll_id: _Optional[str] = ..., alternatives: _Optional[_Iterable[_Union[_ballot_pb2.Alternative, _Mapping]]] = ...) -> None: ...

class AddAlternativesResponse(_message.Message):
    __slots__ = ("poll",)
    POLL_FIELD_NUMBER: _ClassVar[int]
    poll: Poll
    def __init__(self, poll: _Optional[_Union[Poll, _Mapping]] = ...) -> None: ...

class ClosePollRequest(_message.Message):
    __slots__ = ("poll_id",)
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    def __init__(self, poll_id: _Optional[str] = ...) -> None: ...

class ClosePollResponse(_message.Message):
    __slots__ = ("poll",)
    POLL_FIELD_NUMBER: _ClassVar[int]
    poll: Poll
    def __init__(self, poll: _Optional[_Union[Poll, _Mapping]] = ...) -> None: ...

class DeletePollRequest(_message.Message):
    __slots__ = ("poll_id",)
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    def __init__(self, poll_id: _Optional[str] = ...) -> None: ...

class DeletePollResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AddBallotsRequest(_message.Message):
    __slots__ = ("poll_id", "ballots", "request_id")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    BALLOTS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    ballots: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Ballot]
    request_id: str
    def __init__(self, poll_id: _Optional[str] = ..., ballots: _Optional[_Iterable[_Union[_ballot_pb2.Ballot, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class AddBallotsResponse(_message.Message):
    __slots__ = ("ballot_count",)
    BALLOT_COUNT_FIELD_NUMBER: _ClassVar[int]
    ballot_count: int
    def __init__(self, ballot_count: _Optional[int] = ...) -> None: ...

class StageBallotsRequest(_message.Message):
    __slots__ = ("poll_id", "import_id", "batch", "ballots")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    IMPORT_ID_FIELD_NUMBER: _ClassVar[int]
    BATCH_FIELD_NUMBER: _ClassVar[int]
    BALLOTS_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    import_id: str
    batch: int
    ballots: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Ballot]
    def __init__(self, poll_id: _Optional[str] = ..., import_id: _Optional[str] = ..., batch: _Optional[int] = ..., ballots: _Optional[_Iterable[_Union[_ballot_pb2.Ballot, _Mapping]]] = ...) -> None: ...

class StageBallotsResponse(_message.Message):
    __slots__ = ("committed",)
    COMMITTED_FIELD_NUMBER: _ClassVar[int]
    committed: bool
    def __init__(self, committed: bool = ...) -> None: ...

class CommitImportRequest(_message.Message):
    __slots__ = ("poll_id", "import_id", "batches")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    IMPORT_ID_FIELD_NUMBER: _ClassVar[int]
    BATCHES_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    import_id: str
    batches: int
    def __init__(self, poll_id: _Optional[str] = ..., import_id: _Optional[str] = ..., batches: _Optional[int] = ...) -> None: ...

class CommitImportResponse(_message.Message):
    __slots__ = ("ballot_count",)
    BALLOT_COUNT_FIELD_NUMBER: _ClassVar[int]
    ballot_count: int
    def __init__(self, ballot_count: _Optional[int] = ...) -> None: ...

class ListBallotsRequest(_message.Message):
    __slots__ = ("poll_id", "page_size", "page_token", "include_unfinished", "include_answers")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_UNFINISHED_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_ANSWERS_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    page_size: int
    page_token: str
    include_unfinished: bool
    include_answers: bool
    def __init__(self, poll_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., include_unfinished: bool = ..., include_answers: bool = ...) -> None: ...

class ListBallotsResponse(_message.Message):
    __slots__ = ("ballots", "next_page_token", "import_starts")
    BALLOTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    IMPORT_STARTS_FIELD_NUMBER: _ClassVar[int]
    ballots: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Ballot]
    next_page_token: str
    import_starts: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, ballots: _Optional[_Iterable[_Union[_ballot_pb2.Ballot, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., import_starts: _Optional[_Iterable[int]] = ...) -> None: ...

class ListSessionsRequest(_message.Message):
    __slots__ = ("poll_id", "state", "page_size", "page_token")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    state: _elicitation_pb2.SessionState
    page_size: int
    page_token: str
    def __init__(self, poll_id: _Optional[str] = ..., state: _Optional[_Union[_elicitation_pb2.SessionState, str]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListSessionsResponse(_message.Message):
    __slots__ = ("sessions", "next_page_token")
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[_elicitation_pb2.Session]
    next_page_token: str
    def __init__(self, sessions: _Optional[_Iterable[_Union[_elicitation_pb2.Session, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("type", "cursor", "time", "session_id", "voter_id", "count", "prior_version")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    PRIOR_VERSION_FIELD_NUMBER: _ClassVar[int]
    type: EventType
    cursor: str
    time: _timestamp_pb2.Timestamp
    session_id: str
    voter_id: str
    count: int
    prior_version: int
    def __init__(self, type: _Optional[_Union[EventType, str]] = ..., cursor: _Optional[str] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., session_id: _Optional[str] = ..., voter_id: _Optional[str] = ..., count: _Optional[int] = ..., prior_version: _Optional[int] = ...) -> None: ...

class ListEventsRequest(_message.Message):
    __slots__ = ("poll_id", "cursor", "wait_seconds", "page_size")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    WAIT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    cursor: str
    wait_seconds: float
    page_size: int
    def __init__(self, poll_id: _Optional[str] = ..., cursor: _Optional[str] = ..., wait_seconds: _Optional[float] = ..., page_size: _Optional[int] = ...) -> None: ...

class ListEventsResponse(_message.Message):
    __slots__ = ("events", "cursor")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    cursor: str
    def __init__(self, events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., cursor: _Optional[str] = ...) -> None: ...

class GetPriorRequest(_message.Message):
    __slots__ = ("poll_id", "fresh")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    FRESH_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    fresh: bool
    def __init__(self, poll_id: _Optional[str] = ..., fresh: bool = ...) -> None: ...

class GetPriorResponse(_message.Message):
    __slots__ = ("prior", "average_voter", "ballots_used")
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    AVERAGE_VOTER_FIELD_NUMBER: _ClassVar[int]
    BALLOTS_USED_FIELD_NUMBER: _ClassVar[int]
    prior: _prior_pb2.Prior
    average_voter: VoterModel
    ballots_used: int
    def __init__(self, prior: _Optional[_Union[_prior_pb2.Prior, _Mapping]] = ..., average_voter: _Optional[_Union[VoterModel, _Mapping]] = ..., ballots_used: _Optional[int] = ...) -> None: ...

class GetVoterRequest(_message.Message):
    __slots__ = ("poll_id", "voter_id")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    voter_id: str
    def __init__(self, poll_id: _Optional[str] = ..., voter_id: _Optional[str] = ...) -> None: ...

class GetVoterResponse(_message.Message):
    __slots__ = ("ballots", "sessions", "model", "utilities", "tags", "unfinished_ballots", "reliability")
    class UtilitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class TagsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    BALLOTS_FIELD_NUMBER: _ClassVar[int]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    UTILITIES_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    UNFINISHED_BALLOTS_FIELD_NUMBER: _ClassVar[int]
    RELIABILITY_FIELD_NUMBER: _ClassVar[int]
    ballots: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Ballot]
    sessions: _containers.RepeatedCompositeFieldContainer[_elicitation_pb2.Session]
    model: VoterModel
    utilities: _containers.ScalarMap[str, float]
    tags: _containers.ScalarMap[str, str]
    unfinished_ballots: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Ballot]
    reliability: float
    def __init__(self, ballots: _Optional[_Iterable[_Union[_ballot_pb2.Ballot, _Mapping]]] = ..., sessions: _Optional[_Iterable[_Union[_elicitation_pb2.Session, _Mapping]]] = ..., model: _Optional[_Union[VoterModel, _Mapping]] = ..., utilities: _Optional[_Mapping[str, float]] = ..., tags: _Optional[_Mapping[str, str]] = ..., unfinished_ballots: _Optional[_Iterable[_Union[_ballot_pb2.Ballot, _Mapping]]] = ..., reliability: _Optional[float] = ...) -> None: ...

class ListVotersRequest(_message.Message):
    __slots__ = ("poll_id", "page_size", "page_token")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    page_size: int
    page_token: str
    def __init__(self, poll_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListVotersResponse(_message.Message):
    __slots__ = ("voters", "next_page_token")
    VOTERS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    voters: _containers.RepeatedCompositeFieldContainer[VoterSummary]
    next_page_token: str
    def __init__(self, voters: _Optional[_Iterable[_Union[VoterSummary, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class VoterSummary(_message.Message):
    __slots__ = ("id", "tags", "comparisons", "utilities", "reliability")
    class TagsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class UtilitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    COMPARISONS_FIELD_NUMBER: _ClassVar[int]
    UTILITIES_FIELD_NUMBER: _ClassVar[int]
    RELIABILITY_FIELD_NUMBER: _ClassVar[int]
    id: str
    tags: _containers.ScalarMap[str, str]
    comparisons: int
    utilities: _containers.ScalarMap[str, float]
    reliability: float
    def __init__(self, id: _Optional[str] = ..., tags: _Optional[_Mapping[str, str]] = ..., comparisons: _Optional[int] = ..., utilities: _Optional[_Mapping[str, float]] = ..., reliability: _Optional[float] = ...) -> None: ...

class SetVoterModelRequest(_message.Message):
    __slots__ = ("poll_id", "voter_id", "effects", "limits")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    EFFECTS_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    voter_id: str
    effects: _containers.RepeatedCompositeFieldContainer[Effect]
    limits: _containers.RepeatedCompositeFieldContainer[Limit]
    def __init__(self, poll_id: _Optional[str] = ..., voter_id: _Optional[str] = ..., effects: _Optional[_Iterable[_Union[Effect, _Mapping]]] = ..., limits: _Optional[_Iterable[_Union[Limit, _Mapping]]] = ...) -> None: ...

class SetVoterModelResponse(_message.Message):
    __slots__ = ("model",)
    MODEL_FIELD_NUMBER: _ClassVar[int]
    model: VoterModel
    def __init__(self, model: _Optional[_Union[VoterModel, _Mapping]] = ...) -> None: ...

class DeleteVoterRequest(_message.Message):
    __slots__ = ("poll_id", "voter_id")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    voter_id: str
    def __init__(self, poll_id: _Optional[str] = ..., voter_id: _Optional[str] = ...) -> None: ...

class DeleteVoterResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ExportPollRequest(_message.Message):
    __slots__ = ("poll_id", "page_token")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    page_token: str
    def __init__(self, poll_id: _Optional[str] = ..., page_token: _Optional[str] = ...) -> None: ...

class ExportPollResponse(_message.Message):
    __slots__ = ("data", "next_page_token")
    DATA_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    next_page_token: str
    def __init__(self, data: _Optional[bytes] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class RestorePollRequest(_message.Message):
    __slots__ = ("poll_id", "request_id", "page", "data")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    request_id: str
    page: int
    data: bytes
    def __init__(self, poll_id: _Optional[str] = ..., request_id: _Optional[str] = ..., page: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...

class RestorePollResponse(_message.Message):
    __slots__ = ("done",)
    DONE_FIELD_NUMBER: _ClassVar[int]
    done: bool
    def __init__(self, done: bool = ...) -> None: ...
