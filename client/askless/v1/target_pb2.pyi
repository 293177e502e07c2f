from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Rule(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RULE_UNSPECIFIED: _ClassVar[Rule]
    RULE_BORDA: _ClassVar[Rule]
    RULE_PLURALITY: _ClassVar[Rule]
    RULE_COPELAND: _ClassVar[Rule]
    RULE_SCHULZE: _ClassVar[Rule]
    RULE_KEMENY: _ClassVar[Rule]
    RULE_INSTANT_RUNOFF: _ClassVar[Rule]
    RULE_STV: _ClassVar[Rule]

class Scope(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCOPE_UNSPECIFIED: _ClassVar[Scope]
    SCOPE_VOTERS: _ClassVar[Scope]
    SCOPE_POPULATION: _ClassVar[Scope]
RULE_UNSPECIFIED: Rule
RULE_BORDA: Rule
RULE_PLURALITY: Rule
RULE_COPELAND: Rule
RULE_SCHULZE: Rule
RULE_KEMENY: Rule
RULE_INSTANT_RUNOFF: Rule
RULE_STV: Rule
SCOPE_UNSPECIFIED: Scope
SCOPE_VOTERS: Scope
SCOPE_POPULATION: Scope

class Target(_message.Message):
    __slots__ = ("top_k", "rule", "scope", "confidence", "tolerance", "close_when_settled")
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    TOLERANCE_FIELD_NUMBER: _ClassVar[int]
    CLOSE_WHEN_SETTLED_FIELD_NUMBER: _ClassVar[int]
    top_k: int
    rule: Rule
    scope: Scope
    confidence: float
    tolerance: float
    close_when_settled: bool
    def __init__(self, top_k: _Optional[int] = ..., rule: _Optional[_Union[Rule, str]] = ..., scope: _Optional[_Union[Scope, str]] = ..., confidence: _Optional[float] = ..., tolerance: _Optional[float] = ..., close_when_settled: bool = ...) -> None: ...
