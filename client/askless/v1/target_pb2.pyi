from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from typing import ClassVar as _ClassVar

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
