from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Unranked(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    UNRANKED_UNSPECIFIED: _ClassVar[Unranked]
    UNRANKED_WORSE: _ClassVar[Unranked]
    UNRANKED_UNKNOWN: _ClassVar[Unranked]
UNRANKED_UNSPECIFIED: Unranked
UNRANKED_WORSE: Unranked
UNRANKED_UNKNOWN: Unranked

class Alternative(_message.Message):
    __slots__ = ("id", "label", "numbers", "categories", "metadata")
    class NumbersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class CategoriesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    CATEGORIES_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    id: str
    label: str
    numbers: _containers.ScalarMap[str, float]
    categories: _containers.ScalarMap[str, str]
    metadata: _containers.ScalarMap[str, str]
    def __init__(self, id: _Optional[str] = ..., label: _Optional[str] = ..., numbers: _Optional[_Mapping[str, float]] = ..., categories: _Optional[_Mapping[str, str]] = ..., metadata: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Ranking(_message.Message):
    __slots__ = ("alternative_ids", "ranks", "unranked", "offered_ids", "offered_all_but")
    ALTERNATIVE_IDS_FIELD_NUMBER: _ClassVar[int]
    RANKS_FIELD_NUMBER: _ClassVar[int]
    UNRANKED_FIELD_NUMBER: _ClassVar[int]
    OFFERED_IDS_FIELD_NUMBER: _ClassVar[int]
    OFFERED_ALL_BUT_FIELD_NUMBER: _ClassVar[int]
    alternative_ids: _containers.RepeatedScalarFieldContainer[str]
    ranks: _containers.RepeatedScalarFieldContainer[int]
    unranked: Unranked
    offered_ids: _containers.RepeatedScalarFieldContainer[str]
    offered_all_but: AllBut
    def __init__(self, alternative_ids: _Optional[_Iterable[str]] = ..., ranks: _Optional[_Iterable[int]] = ..., unranked: _Optional[_Union[Unranked, str]] = ..., offered_ids: _Optional[_Iterable[str]] = ..., offered_all_but: _Optional[_Union[AllBut, _Mapping]] = ...) -> None: ...

class AllBut(_message.Message):
    __slots__ = ("ids",)
    IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Choice(_message.Message):
    __slots__ = ("offered_ids", "chosen_ids")
    OFFERED_IDS_FIELD_NUMBER: _ClassVar[int]
    CHOSEN_IDS_FIELD_NUMBER: _ClassVar[int]
    offered_ids: _containers.RepeatedScalarFieldContainer[str]
    chosen_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, offered_ids: _Optional[_Iterable[str]] = ..., chosen_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Skip(_message.Message):
    __slots__ = ("offered_ids",)
    OFFERED_IDS_FIELD_NUMBER: _ClassVar[int]
    offered_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, offered_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Ballot(_message.Message):
    __slots__ = ("voter_id", "count", "rankings", "choices", "extra_alternatives", "fallible", "reviewed_ranking", "session_id", "consistency", "sequence", "questions", "elicited", "skips", "amends", "tags", "cast_time", "unfinished", "answers")
    class TagsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    VOTER_ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    RANKINGS_FIELD_NUMBER: _ClassVar[int]
    CHOICES_FIELD_NUMBER: _ClassVar[int]
    EXTRA_ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    FALLIBLE_FIELD_NUMBER: _ClassVar[int]
    REVIEWED_RANKING_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_FIELD_NUMBER: _ClassVar[int]
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    QUESTIONS_FIELD_NUMBER: _ClassVar[int]
    ELICITED_FIELD_NUMBER: _ClassVar[int]
    SKIPS_FIELD_NUMBER: _ClassVar[int]
    AMENDS_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    CAST_TIME_FIELD_NUMBER: _ClassVar[int]
    UNFINISHED_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    voter_id: str
    count: int
    rankings: _containers.RepeatedCompositeFieldContainer[Ranking]
    choices: _containers.RepeatedCompositeFieldContainer[Choice]
    extra_alternatives: _containers.RepeatedCompositeFieldContainer[Alternative]
    fallible: bool
    reviewed_ranking: Ranking
    session_id: str
    consistency: float
    sequence: int
    questions: int
    elicited: bool
    skips: _containers.RepeatedCompositeFieldContainer[Skip]
    amends: bool
    tags: _containers.ScalarMap[str, str]
    cast_time: _timestamp_pb2.Timestamp
    unfinished: bool
    answers: _containers.RepeatedCompositeFieldContainer[AnsweredQuery]
    def __init__(self, voter_id: _Optional[str] = ..., count: _Optional[int] = ..., rankings: _Optional[_Iterable[_Union[Ranking, _Mapping]]] = ..., choices: _Optional[_Iterable[_Union[Choice, _Mapping]]] = ..., extra_alternatives: _Optional[_Iterable[_Union[Alternative, _Mapping]]] = ..., fallible: bool = ..., reviewed_ranking: _Optional[_Union[Ranking, _Mapping]] = ..., session_id: _Optional[str] = ..., consistency: _Optional[float] = ..., sequence: _Optional[int] = ..., questions: _Optional[int] = ..., elicited: bool = ..., skips: _Optional[_Iterable[_Union[Skip, _Mapping]]] = ..., amends: bool = ..., tags: _Optional[_Mapping[str, str]] = ..., cast_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., unfinished: bool = ..., answers: _Optional[_Iterable[_Union[AnsweredQuery, _Mapping]]] = ...) -> None: ...

class AnsweredQuery(_message.Message):
    __slots__ = ("shown_ids", "best_id", "tie", "skip", "worst_id", "time")
    SHOWN_IDS_FIELD_NUMBER: _ClassVar[int]
    BEST_ID_FIELD_NUMBER: _ClassVar[int]
    TIE_FIELD_NUMBER: _ClassVar[int]
    SKIP_FIELD_NUMBER: _ClassVar[int]
    WORST_ID_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    shown_ids: _containers.RepeatedScalarFieldContainer[str]
    best_id: str
    tie: bool
    skip: bool
    worst_id: str
    time: _timestamp_pb2.Timestamp
    def __init__(self, shown_ids: _Optional[_Iterable[str]] = ..., best_id: _Optional[str] = ..., tie: bool = ..., skip: bool = ..., worst_id: _Optional[str] = ..., time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
