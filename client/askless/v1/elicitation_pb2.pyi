from askless.v1 import ballot_pb2 as _ballot_pb2
from askless.v1 import prior_pb2 as _prior_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Strategy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STRATEGY_UNSPECIFIED: _ClassVar[Strategy]
    STRATEGY_INSERTION: _ClassVar[Strategy]
    STRATEGY_LEARN_VOTER_MODEL: _ClassVar[Strategy]

class SessionState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SESSION_STATE_UNSPECIFIED: _ClassVar[SessionState]
    SESSION_STATE_ASKING: _ClassVar[SessionState]
    SESSION_STATE_REVIEW: _ClassVar[SessionState]
    SESSION_STATE_DONE: _ClassVar[SessionState]
    SESSION_STATE_SUPERSEDED: _ClassVar[SessionState]
STRATEGY_UNSPECIFIED: Strategy
STRATEGY_INSERTION: Strategy
STRATEGY_LEARN_VOTER_MODEL: Strategy
SESSION_STATE_UNSPECIFIED: SessionState
SESSION_STATE_ASKING: SessionState
SESSION_STATE_REVIEW: SessionState
SESSION_STATE_DONE: SessionState
SESSION_STATE_SUPERSEDED: SessionState

class Goal(_message.Message):
    __slots__ = ("top_k", "accuracy", "max_questions")
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    MAX_QUESTIONS_FIELD_NUMBER: _ClassVar[int]
    top_k: int
    accuracy: float
    max_questions: int
    def __init__(self, top_k: _Optional[int] = ..., accuracy: _Optional[float] = ..., max_questions: _Optional[int] = ...) -> None: ...

class Settings(_message.Message):
    __slots__ = ("goal", "strategy", "choices_per_question", "ask_worst", "tolerate_mistakes", "require_review", "show_estimates", "subset_size")
    GOAL_FIELD_NUMBER: _ClassVar[int]
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    CHOICES_PER_QUESTION_FIELD_NUMBER: _ClassVar[int]
    ASK_WORST_FIELD_NUMBER: _ClassVar[int]
    TOLERATE_MISTAKES_FIELD_NUMBER: _ClassVar[int]
    REQUIRE_REVIEW_FIELD_NUMBER: _ClassVar[int]
    SHOW_ESTIMATES_FIELD_NUMBER: _ClassVar[int]
    SUBSET_SIZE_FIELD_NUMBER: _ClassVar[int]
    goal: Goal
    strategy: Strategy
    choices_per_question: int
    ask_worst: bool
    tolerate_mistakes: bool
    require_review: bool
    show_estimates: bool
    subset_size: int
    def __init__(self, goal: _Optional[_Union[Goal, _Mapping]] = ..., strategy: _Optional[_Union[Strategy, str]] = ..., choices_per_question: _Optional[int] = ..., ask_worst: bool = ..., tolerate_mistakes: bool = ..., require_review: bool = ..., show_estimates: bool = ..., subset_size: _Optional[int] = ...) -> None: ...

class Query(_message.Message):
    __slots__ = ("id", "alternatives", "ask_worst")
    ID_FIELD_NUMBER: _ClassVar[int]
    ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    ASK_WORST_FIELD_NUMBER: _ClassVar[int]
    id: str
    alternatives: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Alternative]
    ask_worst: bool
    def __init__(self, id: _Optional[str] = ..., alternatives: _Optional[_Iterable[_Union[_ballot_pb2.Alternative, _Mapping]]] = ..., ask_worst: bool = ...) -> None: ...

class Session(_message.Message):
    __slots__ = ("id", "query", "state", "ranking", "exact", "accuracy", "questions_answered", "expected_questions_left", "alternatives", "undo_query_id", "revision", "voter_id", "create_time", "update_time", "guessed_ids")
    ID_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    RANKING_FIELD_NUMBER: _ClassVar[int]
    EXACT_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    QUESTIONS_ANSWERED_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_QUESTIONS_LEFT_FIELD_NUMBER: _ClassVar[int]
    ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    UNDO_QUERY_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    UPDATE_TIME_FIELD_NUMBER: _ClassVar[int]
    GUESSED_IDS_FIELD_NUMBER: _ClassVar[int]
    id: str
    query: Query
    state: SessionState
    ranking: _ballot_pb2.Ranking
    exact: bool
    accuracy: float
    questions_answered: int
    expected_questions_left: float
    alternatives: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Alternative]
    undo_query_id: str
    revision: int
    voter_id: str
    create_time: _timestamp_pb2.Timestamp
    update_time: _timestamp_pb2.Timestamp
    guessed_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., query: _Optional[_Union[Query, _Mapping]] = ..., state: _Optional[_Union[SessionState, str]] = ..., ranking: _Optional[_Union[_ballot_pb2.Ranking, _Mapping]] = ..., exact: bool = ..., accuracy: _Optional[float] = ..., questions_answered: _Optional[int] = ..., expected_questions_left: _Optional[float] = ..., alternatives: _Optional[_Iterable[_Union[_ballot_pb2.Alternative, _Mapping]]] = ..., undo_query_id: _Optional[str] = ..., revision: _Optional[int] = ..., voter_id: _Optional[str] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., update_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., guessed_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class StartSessionRequest(_message.Message):
    __slots__ = ("poll_id", "voter_id", "alternatives", "prior", "settings", "request_id", "restart", "tags", "keep_answers", "reconsider_ids", "decision_id", "parallel")
    class TagsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    RESTART_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    KEEP_ANSWERS_FIELD_NUMBER: _ClassVar[int]
    RECONSIDER_IDS_FIELD_NUMBER: _ClassVar[int]
    DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    PARALLEL_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    voter_id: str
    alternatives: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Alternative]
    prior: _prior_pb2.Prior
    settings: Settings
    request_id: str
    restart: bool
    tags: _containers.ScalarMap[str, str]
    keep_answers: bool
    reconsider_ids: _containers.RepeatedScalarFieldContainer[str]
    decision_id: str
    parallel: bool
    def __init__(self, poll_id: _Optional[str] = ..., voter_id: _Optional[str] = ..., alternatives: _Optional[_Iterable[_Union[_ballot_pb2.Alternative, _Mapping]]] = ..., prior: _Optional[_Union[_prior_pb2.Prior, _Mapping]] = ..., settings: _Optional[_Union[Settings, _Mapping]] = ..., request_id: _Optional[str] = ..., restart: bool = ..., tags: _Optional[_Mapping[str, str]] = ..., keep_answers: bool = ..., reconsider_ids: _Optional[_Iterable[str]] = ..., decision_id: _Optional[str] = ..., parallel: bool = ...) -> None: ...

class StartSessionResponse(_message.Message):
    __slots__ = ("session", "session_token")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SESSION_TOKEN_FIELD_NUMBER: _ClassVar[int]
    session: Session
    session_token: str
    def __init__(self, session: _Optional[_Union[Session, _Mapping]] = ..., session_token: _Optional[str] = ...) -> None: ...

class NextQueryRequest(_message.Message):
    __slots__ = ("session_id",)
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    def __init__(self, session_id: _Optional[str] = ...) -> None: ...

class NextQueryResponse(_message.Message):
    __slots__ = ("session",)
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: Session
    def __init__(self, session: _Optional[_Union[Session, _Mapping]] = ...) -> None: ...

class AnswerRequest(_message.Message):
    __slots__ = ("session_id", "query_id", "best_id", "tie", "skip", "worst_id")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    QUERY_ID_FIELD_NUMBER: _ClassVar[int]
    BEST_ID_FIELD_NUMBER: _ClassVar[int]
    TIE_FIELD_NUMBER: _ClassVar[int]
    SKIP_FIELD_NUMBER: _ClassVar[int]
    WORST_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    query_id: str
    best_id: str
    tie: bool
    skip: bool
    worst_id: str
    def __init__(self, session_id: _Optional[str] = ..., query_id: _Optional[str] = ..., best_id: _Optional[str] = ..., tie: bool = ..., skip: bool = ..., worst_id: _Optional[str] = ...) -> None: ...

class AnswerResponse(_message.Message):
    __slots__ = ("session",)
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: Session
    def __init__(self, session: _Optional[_Union[Session, _Mapping]] = ...) -> None: ...

class StreamAnswersRequest(_message.Message):
    __slots__ = ("answer", "more")
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    answer: AnswerRequest
    more: _containers.RepeatedCompositeFieldContainer[AnswerRequest]
    def __init__(self, answer: _Optional[_Union[AnswerRequest, _Mapping]] = ..., more: _Optional[_Iterable[_Union[AnswerRequest, _Mapping]]] = ...) -> None: ...

class StreamAnswersResponse(_message.Message):
    __slots__ = ("session_id", "session", "refusal", "more")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    session: Session
    refusal: Refusal
    more: _containers.RepeatedCompositeFieldContainer[StreamAnswersResponse]
    def __init__(self, session_id: _Optional[str] = ..., session: _Optional[_Union[Session, _Mapping]] = ..., refusal: _Optional[_Union[Refusal, _Mapping]] = ..., more: _Optional[_Iterable[_Union[StreamAnswersResponse, _Mapping]]] = ...) -> None: ...

class Refusal(_message.Message):
    __slots__ = ("code", "message", "reason", "field")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    reason: str
    field: str
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ..., reason: _Optional[str] = ..., field: _Optional[str] = ...) -> None: ...

class UndoRequest(_message.Message):
    __slots__ = ("session_id", "query_id")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    QUERY_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    query_id: str
    def __init__(self, session_id: _Optional[str] = ..., query_id: _Optional[str] = ...) -> None: ...

class UndoResponse(_message.Message):
    __slots__ = ("session",)
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: Session
    def __init__(self, session: _Optional[_Union[Session, _Mapping]] = ...) -> None: ...

class FinishSessionRequest(_message.Message):
    __slots__ = ("session_id", "ranking", "revision")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    RANKING_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    ranking: _ballot_pb2.Ranking
    revision: int
    def __init__(self, session_id: _Optional[str] = ..., ranking: _Optional[_Union[_ballot_pb2.Ranking, _Mapping]] = ..., revision: _Optional[int] = ...) -> None: ...

class FinishSessionResponse(_message.Message):
    __slots__ = ("session",)
    SESSION_FIELD_NUMBER: _ClassVar[int]
    session: Session
    def __init__(self, session: _Optional[_Union[Session, _Mapping]] = ...) -> None: ...

class DeleteSessionRequest(_message.Message):
    __slots__ = ("session_id",)
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    def __init__(self, session_id: _Optional[str] = ...) -> None: ...

class DeleteSessionResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class FitPriorRequest(_message.Message):
    __slots__ = ("poll_id", "alternatives", "ballots", "family", "components", "validate_only", "standard_errors")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    BALLOTS_FIELD_NUMBER: _ClassVar[int]
    FAMILY_FIELD_NUMBER: _ClassVar[int]
    COMPONENTS_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    STANDARD_ERRORS_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    alternatives: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Alternative]
    ballots: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Ballot]
    family: _prior_pb2.PriorFamily
    components: int
    validate_only: bool
    standard_errors: bool
    def __init__(self, poll_id: _Optional[str] = ..., alternatives: _Optional[_Iterable[_Union[_ballot_pb2.Alternative, _Mapping]]] = ..., ballots: _Optional[_Iterable[_Union[_ballot_pb2.Ballot, _Mapping]]] = ..., family: _Optional[_Union[_prior_pb2.PriorFamily, str]] = ..., components: _Optional[int] = ..., validate_only: bool = ..., standard_errors: bool = ...) -> None: ...

class FitPriorResponse(_message.Message):
    __slots__ = ("prior", "ballots_used", "log_likelihood", "iterations", "converged", "degeneracy")
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    BALLOTS_USED_FIELD_NUMBER: _ClassVar[int]
    LOG_LIKELIHOOD_FIELD_NUMBER: _ClassVar[int]
    ITERATIONS_FIELD_NUMBER: _ClassVar[int]
    CONVERGED_FIELD_NUMBER: _ClassVar[int]
    DEGENERACY_FIELD_NUMBER: _ClassVar[int]
    prior: _prior_pb2.Prior
    ballots_used: int
    log_likelihood: float
    iterations: int
    converged: bool
    degeneracy: Degeneracy
    def __init__(self, prior: _Optional[_Union[_prior_pb2.Prior, _Mapping]] = ..., ballots_used: _Optional[int] = ..., log_likelihood: _Optional[float] = ..., iterations: _Optional[int] = ..., converged: bool = ..., degeneracy: _Optional[_Union[Degeneracy, _Mapping]] = ...) -> None: ...

class Degeneracy(_message.Message):
    __slots__ = ("never_win_ids", "never_lose_ids", "never_appear_ids", "groups")
    NEVER_WIN_IDS_FIELD_NUMBER: _ClassVar[int]
    NEVER_LOSE_IDS_FIELD_NUMBER: _ClassVar[int]
    NEVER_APPEAR_IDS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    never_win_ids: _containers.RepeatedScalarFieldContainer[str]
    never_lose_ids: _containers.RepeatedScalarFieldContainer[str]
    never_appear_ids: _containers.RepeatedScalarFieldContainer[str]
    groups: _containers.RepeatedCompositeFieldContainer[Group]
    def __init__(self, never_win_ids: _Optional[_Iterable[str]] = ..., never_lose_ids: _Optional[_Iterable[str]] = ..., never_appear_ids: _Optional[_Iterable[str]] = ..., groups: _Optional[_Iterable[_Union[Group, _Mapping]]] = ...) -> None: ...

class Group(_message.Message):
    __slots__ = ("alternative_ids",)
    ALTERNATIVE_IDS_FIELD_NUMBER: _ClassVar[int]
    alternative_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, alternative_ids: _Optional[_Iterable[str]] = ...) -> None: ...
