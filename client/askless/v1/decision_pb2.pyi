from askless.v1 import ballot_pb2 as _ballot_pb2
from askless.v1 import poll_pb2 as _poll_pb2
from askless.v1 import target_pb2 as _target_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union
from askless.v1.target_pb2 import Target as Target
from askless.v1.target_pb2 import Rule as Rule
from askless.v1.target_pb2 import Scope as Scope

DESCRIPTOR: _descriptor.FileDescriptor
RULE_UNSPECIFIED: _target_pb2.Rule
RULE_BORDA: _target_pb2.Rule
RULE_PLURALITY: _target_pb2.Rule
RULE_COPELAND: _target_pb2.Rule
RULE_SCHULZE: _target_pb2.Rule
RULE_KEMENY: _target_pb2.Rule
RULE_INSTANT_RUNOFF: _target_pb2.Rule
RULE_STV: _target_pb2.Rule
SCOPE_UNSPECIFIED: _target_pb2.Scope
SCOPE_VOTERS: _target_pb2.Scope
SCOPE_POPULATION: _target_pb2.Scope

class Counting(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    COUNTING_UNSPECIFIED: _ClassVar[Counting]
    COUNTING_STATED: _ClassVar[Counting]
    COUNTING_ESTIMATED: _ClassVar[Counting]

class Source(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SOURCE_UNSPECIFIED: _ClassVar[Source]
    SOURCE_MODEL: _ClassVar[Source]
    SOURCE_SESSION: _ClassVar[Source]
    SOURCE_ANSWERS: _ClassVar[Source]
COUNTING_UNSPECIFIED: Counting
COUNTING_STATED: Counting
COUNTING_ESTIMATED: Counting
SOURCE_UNSPECIFIED: Source
SOURCE_MODEL: Source
SOURCE_SESSION: Source
SOURCE_ANSWERS: Source

class Outcome(_message.Message):
    __slots__ = ("ranking", "scores", "win_probabilities", "voter_count", "winner_ids", "approximate", "rounds", "seats", "quota")
    class ScoresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class WinProbabilitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    RANKING_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    WIN_PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    VOTER_COUNT_FIELD_NUMBER: _ClassVar[int]
    WINNER_IDS_FIELD_NUMBER: _ClassVar[int]
    APPROXIMATE_FIELD_NUMBER: _ClassVar[int]
    ROUNDS_FIELD_NUMBER: _ClassVar[int]
    SEATS_FIELD_NUMBER: _ClassVar[int]
    QUOTA_FIELD_NUMBER: _ClassVar[int]
    ranking: _ballot_pb2.Ranking
    scores: _containers.ScalarMap[str, float]
    win_probabilities: _containers.ScalarMap[str, float]
    voter_count: int
    winner_ids: _containers.RepeatedScalarFieldContainer[str]
    approximate: bool
    rounds: _containers.RepeatedCompositeFieldContainer[Round]
    seats: int
    quota: int
    def __init__(self, ranking: _Optional[_Union[_ballot_pb2.Ranking, _Mapping]] = ..., scores: _Optional[_Mapping[str, float]] = ..., win_probabilities: _Optional[_Mapping[str, float]] = ..., voter_count: _Optional[int] = ..., winner_ids: _Optional[_Iterable[str]] = ..., approximate: bool = ..., rounds: _Optional[_Iterable[_Union[Round, _Mapping]]] = ..., seats: _Optional[int] = ..., quota: _Optional[int] = ...) -> None: ...

class Round(_message.Message):
    __slots__ = ("votes", "elected_ids", "excluded_ids", "surplus_id", "transfers", "exhausted", "by_lot")
    class VotesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class TransfersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    VOTES_FIELD_NUMBER: _ClassVar[int]
    ELECTED_IDS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDED_IDS_FIELD_NUMBER: _ClassVar[int]
    SURPLUS_ID_FIELD_NUMBER: _ClassVar[int]
    TRANSFERS_FIELD_NUMBER: _ClassVar[int]
    EXHAUSTED_FIELD_NUMBER: _ClassVar[int]
    BY_LOT_FIELD_NUMBER: _ClassVar[int]
    votes: _containers.ScalarMap[str, float]
    elected_ids: _containers.RepeatedScalarFieldContainer[str]
    excluded_ids: _containers.RepeatedScalarFieldContainer[str]
    surplus_id: str
    transfers: _containers.ScalarMap[str, float]
    exhausted: float
    by_lot: bool
    def __init__(self, votes: _Optional[_Mapping[str, float]] = ..., elected_ids: _Optional[_Iterable[str]] = ..., excluded_ids: _Optional[_Iterable[str]] = ..., surplus_id: _Optional[str] = ..., transfers: _Optional[_Mapping[str, float]] = ..., exhausted: _Optional[float] = ..., by_lot: bool = ...) -> None: ...

class TallyRequest(_message.Message):
    __slots__ = ("poll_id", "rule", "counting", "scope", "top_k", "seats", "where", "group_by", "group_weights")
    class WhereEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class GroupWeightsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    COUNTING_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    SEATS_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    GROUP_BY_FIELD_NUMBER: _ClassVar[int]
    GROUP_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    rule: _target_pb2.Rule
    counting: Counting
    scope: _target_pb2.Scope
    top_k: int
    seats: int
    where: _containers.ScalarMap[str, str]
    group_by: str
    group_weights: _containers.ScalarMap[str, float]
    def __init__(self, poll_id: _Optional[str] = ..., rule: _Optional[_Union[_target_pb2.Rule, str]] = ..., counting: _Optional[_Union[Counting, str]] = ..., scope: _Optional[_Union[_target_pb2.Scope, str]] = ..., top_k: _Optional[int] = ..., seats: _Optional[int] = ..., where: _Optional[_Mapping[str, str]] = ..., group_by: _Optional[str] = ..., group_weights: _Optional[_Mapping[str, float]] = ...) -> None: ...

class PairwiseShare(_message.Message):
    __slots__ = ("first_id", "second_id", "share", "reverse_share")
    FIRST_ID_FIELD_NUMBER: _ClassVar[int]
    SECOND_ID_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    REVERSE_SHARE_FIELD_NUMBER: _ClassVar[int]
    first_id: str
    second_id: str
    share: float
    reverse_share: float
    def __init__(self, first_id: _Optional[str] = ..., second_id: _Optional[str] = ..., share: _Optional[float] = ..., reverse_share: _Optional[float] = ...) -> None: ...

class TallyResponse(_message.Message):
    __slots__ = ("outcome", "shares", "estimated_share", "condorcet_winner_id", "counting", "uncompared_ids", "unfinished_sessions", "standings", "scope", "top_k", "groups", "group_details", "progress", "rule")
    class GroupsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Outcome
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Outcome, _Mapping]] = ...) -> None: ...
    class GroupDetailsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: GroupDetails
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[GroupDetails, _Mapping]] = ...) -> None: ...
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_SHARE_FIELD_NUMBER: _ClassVar[int]
    CONDORCET_WINNER_ID_FIELD_NUMBER: _ClassVar[int]
    COUNTING_FIELD_NUMBER: _ClassVar[int]
    UNCOMPARED_IDS_FIELD_NUMBER: _ClassVar[int]
    UNFINISHED_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    STANDINGS_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    GROUP_DETAILS_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    outcome: Outcome
    shares: _containers.RepeatedCompositeFieldContainer[PairwiseShare]
    estimated_share: float
    condorcet_winner_id: str
    counting: Counting
    uncompared_ids: _containers.RepeatedScalarFieldContainer[str]
    unfinished_sessions: int
    standings: _containers.RepeatedCompositeFieldContainer[Standing]
    scope: _target_pb2.Scope
    top_k: int
    groups: _containers.MessageMap[str, Outcome]
    group_details: _containers.MessageMap[str, GroupDetails]
    progress: Progress
    rule: _target_pb2.Rule
    def __init__(self, outcome: _Optional[_Union[Outcome, _Mapping]] = ..., shares: _Optional[_Iterable[_Union[PairwiseShare, _Mapping]]] = ..., estimated_share: _Optional[float] = ..., condorcet_winner_id: _Optional[str] = ..., counting: _Optional[_Union[Counting, str]] = ..., uncompared_ids: _Optional[_Iterable[str]] = ..., unfinished_sessions: _Optional[int] = ..., standings: _Optional[_Iterable[_Union[Standing, _Mapping]]] = ..., scope: _Optional[_Union[_target_pb2.Scope, str]] = ..., top_k: _Optional[int] = ..., groups: _Optional[_Mapping[str, Outcome]] = ..., group_details: _Optional[_Mapping[str, GroupDetails]] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., rule: _Optional[_Union[_target_pb2.Rule, str]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("settled", "confidence", "expected_questions_left", "voters_to_ask")
    SETTLED_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_QUESTIONS_LEFT_FIELD_NUMBER: _ClassVar[int]
    VOTERS_TO_ASK_FIELD_NUMBER: _ClassVar[int]
    settled: bool
    confidence: float
    expected_questions_left: float
    voters_to_ask: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, settled: bool = ..., confidence: _Optional[float] = ..., expected_questions_left: _Optional[float] = ..., voters_to_ask: _Optional[_Iterable[str]] = ...) -> None: ...

class GroupDetails(_message.Message):
    __slots__ = ("standings", "estimated_share", "condorcet_winner_id", "uncompared_ids", "voter_weight")
    STANDINGS_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_SHARE_FIELD_NUMBER: _ClassVar[int]
    CONDORCET_WINNER_ID_FIELD_NUMBER: _ClassVar[int]
    UNCOMPARED_IDS_FIELD_NUMBER: _ClassVar[int]
    VOTER_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    standings: _containers.RepeatedCompositeFieldContainer[Standing]
    estimated_share: float
    condorcet_winner_id: str
    uncompared_ids: _containers.RepeatedScalarFieldContainer[str]
    voter_weight: float
    def __init__(self, standings: _Optional[_Iterable[_Union[Standing, _Mapping]]] = ..., estimated_share: _Optional[float] = ..., condorcet_winner_id: _Optional[str] = ..., uncompared_ids: _Optional[_Iterable[str]] = ..., voter_weight: _Optional[float] = ...) -> None: ...

class Standing(_message.Message):
    __slots__ = ("alternative_id", "score", "low", "high", "best_place", "worst_place", "top_probability", "times_shown")
    ALTERNATIVE_ID_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    BEST_PLACE_FIELD_NUMBER: _ClassVar[int]
    WORST_PLACE_FIELD_NUMBER: _ClassVar[int]
    TOP_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    TIMES_SHOWN_FIELD_NUMBER: _ClassVar[int]
    alternative_id: str
    score: float
    low: float
    high: float
    best_place: int
    worst_place: int
    top_probability: float
    times_shown: int
    def __init__(self, alternative_id: _Optional[str] = ..., score: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., best_place: _Optional[int] = ..., worst_place: _Optional[int] = ..., top_probability: _Optional[float] = ..., times_shown: _Optional[int] = ...) -> None: ...

class DecideRequest(_message.Message):
    __slots__ = ("poll_id", "alternatives", "rule", "electorate", "explain", "override_session_ids", "decision_id", "confidence")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    ELECTORATE_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    OVERRIDE_SESSION_IDS_FIELD_NUMBER: _ClassVar[int]
    DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    alternatives: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Alternative]
    rule: _target_pb2.Rule
    electorate: Electorate
    explain: bool
    override_session_ids: _containers.RepeatedScalarFieldContainer[str]
    decision_id: str
    confidence: float
    def __init__(self, poll_id: _Optional[str] = ..., alternatives: _Optional[_Iterable[_Union[_ballot_pb2.Alternative, _Mapping]]] = ..., rule: _Optional[_Union[_target_pb2.Rule, str]] = ..., electorate: _Optional[_Union[Electorate, _Mapping]] = ..., explain: bool = ..., override_session_ids: _Optional[_Iterable[str]] = ..., decision_id: _Optional[str] = ..., confidence: _Optional[float] = ...) -> None: ...

class Electorate(_message.Message):
    __slots__ = ("weights", "group_by", "group_weights")
    class WeightsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class GroupWeightsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    GROUP_BY_FIELD_NUMBER: _ClassVar[int]
    GROUP_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    weights: _containers.ScalarMap[str, float]
    group_by: str
    group_weights: _containers.ScalarMap[str, float]
    def __init__(self, weights: _Optional[_Mapping[str, float]] = ..., group_by: _Optional[str] = ..., group_weights: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Prediction(_message.Message):
    __slots__ = ("voter_id", "ranking", "accuracy", "weight", "source", "session_id", "utilities", "contributions", "stated", "refused_ids")
    VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    RANKING_FIELD_NUMBER: _ClassVar[int]
    ACCURACY_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    UTILITIES_FIELD_NUMBER: _ClassVar[int]
    CONTRIBUTIONS_FIELD_NUMBER: _ClassVar[int]
    STATED_FIELD_NUMBER: _ClassVar[int]
    REFUSED_IDS_FIELD_NUMBER: _ClassVar[int]
    voter_id: str
    ranking: _ballot_pb2.Ranking
    accuracy: float
    weight: float
    source: Source
    session_id: str
    utilities: _containers.RepeatedScalarFieldContainer[float]
    contributions: _containers.RepeatedCompositeFieldContainer[Contribution]
    stated: bool
    refused_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, voter_id: _Optional[str] = ..., ranking: _Optional[_Union[_ballot_pb2.Ranking, _Mapping]] = ..., accuracy: _Optional[float] = ..., weight: _Optional[float] = ..., source: _Optional[_Union[Source, str]] = ..., session_id: _Optional[str] = ..., utilities: _Optional[_Iterable[float]] = ..., contributions: _Optional[_Iterable[_Union[Contribution, _Mapping]]] = ..., stated: bool = ..., refused_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Contribution(_message.Message):
    __slots__ = ("attribute", "utilities", "stated")
    ATTRIBUTE_FIELD_NUMBER: _ClassVar[int]
    UTILITIES_FIELD_NUMBER: _ClassVar[int]
    STATED_FIELD_NUMBER: _ClassVar[int]
    attribute: str
    utilities: _containers.RepeatedScalarFieldContainer[float]
    stated: bool
    def __init__(self, attribute: _Optional[str] = ..., utilities: _Optional[_Iterable[float]] = ..., stated: bool = ...) -> None: ...

class DecideResponse(_message.Message):
    __slots__ = ("outcome", "predictions", "prior_version", "absent_voter_ids", "poll_id", "rule", "alternatives", "attributes", "time", "electorate", "decision_id", "recount_of", "confidence", "settled", "voters_to_ask", "out_of_range_ids")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    PREDICTIONS_FIELD_NUMBER: _ClassVar[int]
    PRIOR_VERSION_FIELD_NUMBER: _ClassVar[int]
    ABSENT_VOTER_IDS_FIELD_NUMBER: _ClassVar[int]
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    ELECTORATE_FIELD_NUMBER: _ClassVar[int]
    DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    RECOUNT_OF_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    SETTLED_FIELD_NUMBER: _ClassVar[int]
    VOTERS_TO_ASK_FIELD_NUMBER: _ClassVar[int]
    OUT_OF_RANGE_IDS_FIELD_NUMBER: _ClassVar[int]
    outcome: Outcome
    predictions: _containers.RepeatedCompositeFieldContainer[Prediction]
    prior_version: int
    absent_voter_ids: _containers.RepeatedScalarFieldContainer[str]
    poll_id: str
    rule: _target_pb2.Rule
    alternatives: _containers.RepeatedCompositeFieldContainer[_ballot_pb2.Alternative]
    attributes: _containers.RepeatedCompositeFieldContainer[_poll_pb2.Attribute]
    time: _timestamp_pb2.Timestamp
    electorate: Electorate
    decision_id: str
    recount_of: str
    confidence: float
    settled: bool
    voters_to_ask: _containers.RepeatedScalarFieldContainer[str]
    out_of_range_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, outcome: _Optional[_Union[Outcome, _Mapping]] = ..., predictions: _Optional[_Iterable[_Union[Prediction, _Mapping]]] = ..., prior_version: _Optional[int] = ..., absent_voter_ids: _Optional[_Iterable[str]] = ..., poll_id: _Optional[str] = ..., rule: _Optional[_Union[_target_pb2.Rule, str]] = ..., alternatives: _Optional[_Iterable[_Union[_ballot_pb2.Alternative, _Mapping]]] = ..., attributes: _Optional[_Iterable[_Union[_poll_pb2.Attribute, _Mapping]]] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., electorate: _Optional[_Union[Electorate, _Mapping]] = ..., decision_id: _Optional[str] = ..., recount_of: _Optional[str] = ..., confidence: _Optional[float] = ..., settled: bool = ..., voters_to_ask: _Optional[_Iterable[str]] = ..., out_of_range_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class GetDecisionRequest(_message.Message):
    __slots__ = ("poll_id", "decision_id", "recount", "keep_as")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    DECISION_ID_FIELD_NUMBER: _ClassVar[int]
    RECOUNT_FIELD_NUMBER: _ClassVar[int]
    KEEP_AS_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    decision_id: str
    recount: bool
    keep_as: str
    def __init__(self, poll_id: _Optional[str] = ..., decision_id: _Optional[str] = ..., recount: bool = ..., keep_as: _Optional[str] = ...) -> None: ...

class GetDecisionResponse(_message.Message):
    __slots__ = ("decision",)
    DECISION_FIELD_NUMBER: _ClassVar[int]
    decision: DecideResponse
    def __init__(self, decision: _Optional[_Union[DecideResponse, _Mapping]] = ...) -> None: ...

class ListDecisionsRequest(_message.Message):
    __slots__ = ("poll_id", "page_size", "page_token")
    POLL_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    poll_id: str
    page_size: int
    page_token: str
    def __init__(self, poll_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDecisionsResponse(_message.Message):
    __slots__ = ("decisions", "next_page_token")
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    decisions: _containers.RepeatedCompositeFieldContainer[DecideResponse]
    next_page_token: str
    def __init__(self, decisions: _Optional[_Iterable[_Union[DecideResponse, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...
